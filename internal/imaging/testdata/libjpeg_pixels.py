"""Prints what libjpeg-turbo, through Pillow, makes of each JPEG file that standard input names.

A line has the name, the divisor of the scale, the channels and the CRC-32 of the pixels as stored.
"""

import io
import sys
import zlib
from collections.abc import Iterator

from PIL import Image


def checksums(name: str, file: bytes) -> Iterator[str]:
    for scale in (1, 2, 4, 8):
        for mode in ("RGB", "L"):
            image = Image.open(io.BytesIO(file))
            if min(image.size) < scale or (mode == "L" and image.mode == "CMYK"):
                continue
            image.draft(mode, (image.width // scale, image.height // scale))
            pixels = image.convert("L" if image.mode == "L" else "RGB")
            if mode == "L" or pixels.mode == "RGB":
                yield f"{name}\t{image.decoderconfig[0]}\t{len(pixels.mode)}\t{zlib.crc32(pixels.tobytes())}\n"


if __name__ == "__main__":
    for path in sys.stdin.read().splitlines():
        with open(path, "rb") as source:
            sys.stdout.writelines(checksums(path, source.read()))
