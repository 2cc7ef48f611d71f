"""The inputs of paths.py, all made from Caltech101. Each set is a folder of class folders."""

import random
import shutil
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import groupby, islice
from pathlib import Path

from PIL import Image
from scale import photo_in_rows, put

Files = Iterator[tuple[str, bytes]]  # each file's path in its set, and its content
CROPS = 10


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


def photos(files: list[Path]) -> Files:
    for number, file in enumerate(files):
        yield f"{number % 2}/{number}.jpg", b"".join(photo_in_rows(file))


def some_of_each(files: list[Path], count: int) -> list[Path]:
    by_class = groupby(sorted(files), lambda file: file.parent)
    return [file for _, alike in by_class for file in islice(alike, count)]


def make(caltech: Path, folder: Path, shrink: int) -> None:
    """Make the sets that are missing, with a `shrink`th of their images."""
    files = sorted(caltech.glob("*/*.jpg"))
    random.Random(1).shuffle(files)
    sets = {
        "few": (partial(thumbnails, files, 2), 20),
        "many": (partial(thumbnails, files), 90_000 // shrink),
        "jpegs": (partial(copies, files), 640 // shrink),
        "each-class": (partial(copies, some_of_each(files[640:], max(10 // shrink, 3))), len(files)),
        "calibration": (partial(copies, files, 2), 256 // shrink),
        "photos": (partial(photos, files), max(96 // shrink, 10)),
        "2-classes": (partial(copies, files, 2), max(3000 // shrink, 120)),
        "1000-classes": (partial(copies, files, max(1000 // shrink, 40)), max(3000 // shrink, 120)),
    }
    for name, (contents, count) in sets.items():
        if (folder / name).exists():
            continue
        if not files:
            raise SystemExit(f"{caltech} has no class folders of JPEG files; give --datasets")
        unfinished = folder / f"{name}.part"
        for path, content in islice(contents(), count):
            put(unfinished / path, content)
        for archive in ("zip", "tar") if name in ("few", "many") else ():
            shutil.make_archive(str(folder / name), archive, unfinished)
        unfinished.rename(folder / name)
