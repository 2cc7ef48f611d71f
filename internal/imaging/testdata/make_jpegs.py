"""Writes jpegs.zip: small JPEG files of every kind, by cjpeg and Pillow, and libjpeg.tsv with their checksums.

usage: make_jpegs.py [COUNT]
"""

import io
import random
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from libjpeg_pixels import checksums
from PIL import Image

SAMPLING = ["1x1", "2x2", "2x1", "1x2", "4x1", "3x1", "4x2", "1x4", "2x3", "2x2,2x1,1x2", "1x1,2x2,2x2"]
CODING = [[], ["-optimize"], ["-progressive"], ["-arithmetic"], ["-arithmetic", "-progressive"], ["-scans"], ["-rgb"]]


def picture(rng: random.Random, mode: str) -> Image.Image:
    """Smooth colours with a patch of noise, so that some blocks are empty and some full."""
    size = rng.choice([(rng.randint(1, 40), rng.randint(1, 40)), (rng.randint(260, 300), rng.randint(9, 20))])
    image = Image.frombytes(mode, (4, 3), rng.randbytes(12 * len(mode))).resize(size, Image.Resampling.BICUBIC)
    image.paste(Image.frombytes(mode, (11, 9), rng.randbytes(99 * len(mode))), (size[0] // 3, size[1] // 3))
    return image


def by_cjpeg(rng: random.Random, number: int) -> tuple[str, bytes]:
    options = ["-sample", SAMPLING[number % len(SAMPLING)], "-quality", rng.choice(["8", "50", "90", "100"])]
    options += rng.choice([[], [], ["-restart", "1"], ["-restart", "3B"]])
    options += CODING[number % len(CODING)]
    source, mode = io.BytesIO(), rng.choice(["RGB"] * 7 + ["L"])
    picture(rng, "RGB" if "-rgb" in options else mode).save(source, "PPM")
    with tempfile.NamedTemporaryFile("w") as script:  # a sequential scan for each component
        script.write("0;" if mode == "L" else "0; 1; 2;")
        script.flush()
        command = ["cjpeg", *options, *([script.name] if "-scans" in options else [])]
        file = subprocess.run(command, input=source.getvalue(), capture_output=True, check=True).stdout
    return f"{number:02}{''.join(options)}.jpg", file


def with_inks(rng: random.Random, ycck: bool, progressive: bool) -> tuple[str, bytes]:
    out = io.BytesIO()
    picture(rng, "CMYK").save(out, "JPEG", progressive=progressive, subsampling=2 * progressive)
    file = bytearray(out.getvalue())
    file[file.index(b"Adobe") + 11] = 2 * ycck
    return f"{'ycck' if ycck else 'cmyk'}{'-progressive' * progressive}.jpg", bytes(file)


def main() -> None:
    rng = random.Random(1)
    count = int(sys.argv[1]) if len(sys.argv) > 1 else len(SAMPLING) * len(CODING)
    files = [by_cjpeg(rng, number) for number in range(count)]
    files += [with_inks(rng, ycck, progressive) for ycck in (False, True) for progressive in (False, True)]
    table = "".join(line for name, file in files for line in checksums(name, file))
    with zipfile.ZipFile(Path(__file__).with_name("jpegs.zip"), "w") as archive:
        for name, content in [*files, ("libjpeg.tsv", table.encode())]:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
