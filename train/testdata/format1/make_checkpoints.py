"""Writes this folder's files. Its argument is a cnn that writes checkpoints of format 1."""
import json, os, random, signal, subprocess, sys, time, zipfile

os.chdir(os.path.dirname(os.path.abspath(__file__)))
random.seed(1)
with zipfile.ZipFile("images.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for i in range(40):  # Marks on a black ground, for which that release set light_on_dark unasked.
        pixels = [0] * 144
        for _ in range(14):
            pixels[12 * random.randrange(2, 10) + random.randrange(2, 10)] = 255
        archive.writestr(f"{'ab'[i % 2]}/{i}.pgm", b"P5 12 12 255 " + bytes(pixels))

runs = {"random": [], "rest": ["--per-class", "9", "--val", "rest"], "per-class": ["--per-class", "15"]}
final = {}
for name, flags in runs.items():
    command = [sys.argv[1], "train", "--data", "images.zip", "--arch", "net.yaml", "--precision", "fp32", "--augment", "none",
               "--epochs", "100", "--lr", "0.001", "--out", name + ".zip", *flags]
    run = subprocess.Popen(command + ["--checkpoint-every", "1ns"])
    while not os.path.exists(name + ".zip.ckpt"):
        time.sleep(0.001)
    run.send_signal(signal.SIGINT)
    run.wait()
    os.rename(name + ".zip.ckpt", name + ".ckpt")
    subprocess.run(command, check=True)
    with zipfile.ZipFile(name + ".zip") as model:
        final[name] = json.loads(model.read("model.json"))["history"][0]["epochs"][-1]["val_loss"]
    os.remove(name + ".zip")
with open("val_loss.json", "w") as file:
    json.dump(final, file)
