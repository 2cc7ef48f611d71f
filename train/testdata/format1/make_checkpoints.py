"""Writes this folder's files. Its argument is a cnn that writes checkpoints of format 1."""
import json
import os
import random
import signal
import subprocess
import sys
import time
import zipfile

os.chdir(os.path.dirname(os.path.abspath(__file__)))
random.seed(1)
with zipfile.ZipFile("images.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for i in range(40):  # Marks on a black ground, for which that release set light_on_dark unasked.
        pixels = [0] * 144
        for _ in range(14):
            pixels[12 * random.randrange(2, 10) + random.randrange(2, 10)] = 255
        archive.writestr(f"{'ab'[i % 2]}/{i}.pgm", b"P5 12 12 255 " + bytes(pixels))
with zipfile.ZipFile("narrow.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for i in range(40):  # 16-bit values within a few levels of the top byte.
        values = b"".join((30000 + 200 * (i % 2) + 100 * random.randrange(6)).to_bytes(2, "big") for _ in range(144))
        archive.writestr(f"{'ab'[i % 2]}/{i}.pgm", b"P5 12 12 65535 " + values)

runs = {"random": [], "rest": ["--per-class", "9", "--val", "rest"], "per-class": ["--per-class", "15"],
        "narrow": ["--scale", "unit"]}
final = {}
for name, flags in runs.items():
    images = "narrow.zip" if name == "narrow" else "images.zip"
    command = [sys.argv[1], "train", "--data", images, "--arch", "net.yaml", "--precision", "fp32", "--augment", "none",
               "--epochs", "100", "--lr", "0.001", "--out", "run.zip", *flags]
    run = subprocess.Popen(command + ["--checkpoint-every", "1ns"])
    while not os.path.exists("run.zip.ckpt"):
        time.sleep(0.001)
    run.send_signal(signal.SIGINT)
    run.wait()
    os.rename("run.zip.ckpt", name + ".ckpt")
    subprocess.run(command, check=True)
    with zipfile.ZipFile("run.zip") as model:
        final[name] = json.loads(model.read("model.json"))["history"][0]["epochs"][-1]["val_loss"]
    os.remove("run.zip")
with open("val_loss.json", "w") as file:
    json.dump(final, file)
