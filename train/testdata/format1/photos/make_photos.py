"""Writes this folder's files. Its argument is a cnn that writes checkpoints of format 1."""

import io
import os
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
from PIL import Image

os.chdir(os.path.dirname(os.path.abspath(__file__)))
random = np.random.default_rng(3)


def scene(size: tuple[int, int]) -> Image.Image:
    return Image.fromarray(random.integers(40, 216, (5, 5, 3), dtype=np.uint8)).resize(size, Image.Resampling.BILINEAR)


def jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=40, optimize=True)
    return file.getvalue()


def thumbnail(file: bytes) -> np.ndarray:
    picture = Image.open(io.BytesIO(file))
    picture.draft("L", picture.size)
    return np.asarray(picture.resize((16, 16), Image.Resampling.BILINEAR), dtype=float)


def next_frame(picture: Image.Image) -> bytes:
    """Blend in another scene until the two only just count as frames of one, or only just do not."""
    other, first, low, high = scene(picture.size), thumbnail(jpeg(picture)), 0.0, 1.0
    for _ in range(14):
        file = jpeg(Image.blend(picture, other, share := (low + high) / 2))
        second = thumbnail(file)
        low, high = (share, high) if (first - second).var() <= 0.04 * (first.var() + second.var()) else (low, share)
    return file


with (
    zipfile.ZipFile("photos.zip", "w", zipfile.ZIP_DEFLATED) as photos,
    zipfile.ZipFile("some.zip", "w", zipfile.ZIP_DEFLATED) as some,
):
    for i in range(20):
        picture = scene((1024, 768) if i < 3 else (192, 144))
        files = [jpeg(picture)]
        if i < 10:
            files.append(next_frame(picture))
        elif i < 13:
            files.append(jpeg(picture.resize((96, 72))))
        for k, file in enumerate(files):
            for archive in (photos, some) if i >= 12 else (photos,):
                archive.writestr(f"{'ab'[i % 2]}/{i:02}-{k}.jpg", file)

common = ["--precision", "fp32", "--augment", "none", "--lr", "0.001"]
scratch = ["train", "--arch", "../net.yaml"]
flags = ["--data", "some.zip", "--epochs", "1", "--val", "0", "--out", "source.zip"]
subprocess.run([sys.argv[1], *scratch, *common, *flags], check=True)
os.remove("some.zip")
runs = {"hashes": scratch, "no-hashes": [*scratch, "--hashes", "false"], "fine-tune": ["finetune", "--from", "source.zip"]}
for name, words in runs.items():
    flags = ["--data", "photos.zip", "--epochs", "100", "--out", "run.zip", "--checkpoint-every", "1ns"]
    run = subprocess.Popen([sys.argv[1], *words, *common, *flags])
    while not os.path.exists("run.zip.ckpt"):
        time.sleep(0.001)
    run.send_signal(signal.SIGINT)
    run.wait()
    os.rename("run.zip.ckpt", name + ".ckpt")
