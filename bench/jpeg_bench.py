"""Time the JPEG decoder alone beside libjpeg-turbo, on one thread, from files in memory to pixels at each scale.

libjpeg-turbo is called through simplejpeg, a thin binding of TurboJPEG, with its accurate IDCT and
upsampling, and writes into a buffer that it is lent. Ours is BenchmarkDecodeJPEG in internal/imaging.
They take turns. A cell has cnn's milliseconds an image, and the median of how many times as fast that is.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import image_sets
import simplejpeg
from commands import output

SETS = {  # each with its title, and how many of its files are taken
    "photos-420": ("12 megapixels, 4:2:0", 4),
    "photos-422": ("12 megapixels, 4:2:2", 4),
    "frames": ("1080p frames", 24),
    "jpegs": ("Caltech JPEGs", 640),
    "photos-progressive": ("12 megapixels, progressive", 2),
    "frames-progressive": ("1080p frames, progressive", 12),
}
COLOURS, SCALES = {"rgb": "RGB", "grey": "GRAY"}, (1, 2, 4, 8)


def their_seconds(files: list[bytes], colours: str, scale: int, least: float) -> float:
    """Give the time of one pass over the files."""
    sizes = [(-(-height // scale), -(-width // scale)) for height, width, *_ in map(simplejpeg.decode_jpeg_header, files)]
    buffer = bytearray(3 * max(height * width for height, width in sizes))

    def decode_all() -> list[tuple[int, ...]]:
        return [
            simplejpeg.decode_jpeg(file, colours, min_height=height, min_width=width, buffer=buffer, strict=False).shape[:2]
            for file, (height, width) in zip(files, sizes, strict=True)
        ]

    if decode_all() != sizes:
        sys.exit(f"libjpeg-turbo did not decode at 1/{scale}")
    passes, began = 0, time.perf_counter()
    while not passes or time.perf_counter() - began < least:
        decode_all()
        passes += 1
    return (time.perf_counter() - began) / passes


def our_seconds(test: Path, colours: str, scale: int, least: float) -> float:
    name = f"^BenchmarkDecodeJPEG$/^{colours}$/^{scale}$"
    printed = output(test, "-test.run=^$", f"-test.bench={name}", "-test.cpu=1", f"-test.benchtime={least}s")
    if not (found := re.search(r"([\d.]+) ns/op", printed)):
        sys.exit(f"{name} gave no time:\n{printed}")
    return float(found[1]) / 1e9


def cell(test: Path, files: list[bytes], colours: str, scale: int, args: argparse.Namespace) -> str:
    turns = [
        (our_seconds(test, colours, scale, args.seconds), their_seconds(files, COLOURS[colours], scale, args.seconds))
        for _ in range(args.turns)
    ]
    milliseconds = 1000 * statistics.median(ours for ours, _ in turns) / len(files)
    return f"{milliseconds:.3g}, **{statistics.median(theirs / ours for ours, theirs in turns):.2f}**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    image_sets.add_flags(parser)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.3, help="the least time of a turn")
    args = parser.parse_args()
    inputs = image_sets.make(args, args.sets)
    with tempfile.TemporaryDirectory() as scratch:
        output("go", "test", "-c", "-o", test := Path(scratch, "imaging.test"), "./internal/imaging")
        print("| Images | Pixels | Full size | 1/2 | 1/4 | 1/8 |\n|---|---|--:|--:|--:|--:|")
        for name in args.sets:
            title, count = SETS[name]
            (folder := Path(scratch, name)).mkdir()
            files = [Path(shutil.copy(file, folder)).read_bytes() for file in image_sets.files_of(inputs / name)[:count]]
            os.environ["CNN_BENCH_JPEGS"] = str(folder)
            for colours in COLOURS:
                cells = [cell(test, files, colours, scale, args) for scale in SCALES]
                print(f"| {title} | {colours} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
