"""The images that the benchmarks read, all made from Caltech101, and once. Each set is a folder of class folders."""

import argparse
import os
import random
import shutil
from collections.abc import Callable, Iterator
from functools import cache, partial
from io import BytesIO
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scale import put

Files = Iterator[tuple[str, bytes]]  # each file's path in its set, and its content
CROPS = 10
CAMERA, FULL_HD, VGA = (4032, 3024), (1920, 1080), (640, 480)


def copies(files: list[Path], classes: int = 0) -> Files:
    """Keep each file's class, or deal the files out to so many."""
    for number, file in enumerate(files):
        yield f"{number % classes if classes else file.parent.name}/{number}.jpg", file.read_bytes()


def thumbnails(files: list[Path], classes: int = 0) -> Files:
    """Cut grey PNGs of 28 pixels out of each file."""
    for number, file in enumerate(files):
        picture = Image.open(file).convert("L").resize((28 + CROPS, 28 + CROPS))
        for shift in range(CROPS):
            picture.crop((shift, shift, shift + 28, shift + 28)).save(encoded := BytesIO(), "PNG")
            yield f"{number % classes if classes else file.parent.name}/{number}-{shift}.png", encoded.getvalue()


def jpeg(picture: Image.Image, **settings: Any) -> bytes:
    picture.save(encoded := BytesIO(), "JPEG", **settings)
    return encoded.getvalue()


def mosaics(files: list[Path], size: tuple[int, int], **settings: Any) -> Files:
    """Fill each picture with photos at their own resolution, so that it has detail throughout, as a camera's has."""
    choose, tiles = random.Random(1), [Image.open(file).convert("RGB") for file in files[:500]]
    for number in range(len(files)):
        picture, left, top, lowest = Image.new("RGB", size), 0, 0, size[1]
        while top < size[1]:
            picture.paste(tile := choose.choice(tiles), (left, top))
            left, lowest = left + tile.width, min(lowest, tile.height)
            if left >= size[0]:
                left, top, lowest = 0, top + lowest, size[1]
        yield f"{number % 2}/{number}.jpg", jpeg(picture, **settings)


@cache
def sensor_noise() -> NDArray[np.int16]:
    return np.random.default_rng(1).normal(0, 4, (512, 512, 3)).round().astype(np.int16)


def enlargements(files: list[Path], size: tuple[int, int]) -> Files:
    """Give each photo as many pixels as size has, in its own proportions, and a sensor's noise. It keeps its subject."""
    for number, file in enumerate(files):
        picture = Image.open(file).convert("RGB")
        factor = (size[0] * size[1] / picture.width / picture.height) ** 0.5
        width, height = round(factor * picture.width), round(factor * picture.height)
        noise = np.tile(sensor_noise(), (height // 512 + 1, width // 512 + 1, 1))[:height, :width]
        pixels = np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC)) + noise
        yield f"{file.parent.name}/{number}.jpg", jpeg(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), quality=92)


def some_of_each(files: list[Path], start: int, stop: int) -> list[Path]:
    by_class = groupby(sorted(files), lambda file: file.parent)
    return [file for _, alike in by_class for file in islice(alike, start, stop)]


def recipes(files: list[Path], shrink: int) -> dict[str, tuple[Callable[[], Files], int]]:
    """Give each set's contents, and how many of them it takes."""
    classes = sorted({file.parent for file in files})[5::5][: max(20 // shrink, 2)]
    subjects, each = [file for file in files if file.parent in classes], max(10 // shrink, 3)
    return {
        "few": (partial(thumbnails, files, 2), 20),
        "many": (partial(thumbnails, files), 90_000 // shrink),
        "jpegs": (partial(copies, files), 640 // shrink),
        "more-jpegs": (partial(copies, files), 2000 // shrink),
        "each-class": (partial(copies, some_of_each(files[640:], 0, each)), len(files)),
        "calibration": (partial(copies, files, 2), 256 // shrink),
        "2-classes": (partial(copies, files, 2), max(3000 // shrink, 120)),
        "1000-classes": (partial(copies, files, max(1000 // shrink, 40)), max(3000 // shrink, 120)),
        "photos-420": (partial(mosaics, files, CAMERA, quality=90, subsampling="4:2:0"), max(192 // shrink, 10)),
        "photos-422": (partial(mosaics, files, CAMERA, quality=90, subsampling="4:2:2"), max(192 // shrink, 2)),
        "photos-progressive": (partial(mosaics, files, CAMERA, quality=90, progressive=True), max(4 // shrink, 1)),
        "frames": (partial(mosaics, files, FULL_HD, quality=80), 480 // shrink),
        "frames-progressive": (partial(mosaics, files, FULL_HD, quality=80, progressive=True), max(24 // shrink, 1)),
        "subjects-vga": (partial(enlargements, files, VGA), 500 // shrink),
        "subjects-hd": (partial(enlargements, files, FULL_HD), 500 // shrink),
        "subjects-train": (partial(enlargements, some_of_each(subjects, 0, each), CAMERA), len(files)),
        "subjects-test": (partial(enlargements, some_of_each(subjects, each, 2 * each), CAMERA), len(files)),
    }


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, help="the folder in which generated inputs are kept")
    parser.add_argument("--datasets", type=Path, default=os.environ.get("CNN_DATASETS", "."), help="default: $CNN_DATASETS")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="use an Nth of the images, to see that it runs")


def make(args: argparse.Namespace, names: list[str]) -> Path:
    """Make those of the sets that are missing, as the flags say, and give the folder that holds them."""
    caltech = args.datasets / "101_ObjectCategories"
    folder: Path = args.inputs.resolve() / ("full" if args.shrink == 1 else f"shrunk-{args.shrink}")
    for name in names:
        if (folder / name).exists():
            continue
        if not (files := sorted(caltech.glob("*/*.jpg"))):
            raise SystemExit(f"{caltech} has no class folders of JPEG files; give --datasets")
        random.Random(1).shuffle(files)
        contents, count = recipes(files, args.shrink)[name]
        unfinished = folder / f"{name}.part"
        for path, content in islice(contents(), count):
            put(unfinished / path, content)
        for archive in ("zip", "tar") if name in ("few", "many") else ():
            shutil.make_archive(str(folder / name), archive, unfinished)
        unfinished.rename(folder / name)
    return folder


def files_of(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/*"))
