"""Compare cnn finetune, with no flags, with the Python recipe of probe_peer.py on a few images of each class.

Each seed draws training and test images from one pool for each data set, so that the peer's backbones run
once for all seeds. The peer is credited with whichever backbone turns out better on the row's test images.
The seconds are of whole processes that learn and then score the test images, on the first seed.
"""

import argparse
import json
import random
import statistics
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import probe_peer
from commands import Word, output

# For each class: the images in the pool, the most that are trained on, and those that are tested on.
SETS = {"caltech": (36, 30, 6), "neu": (100, 20, 60), "cifar": (260, 200, 60)}
ROWS = ["caltech-5", "caltech-30", "neu-5", "neu-20", "cifar-20", "cifar-200"]


def files_by_class(name: str, datasets: Path, work: Path) -> dict[str, list[Path]]:
    if name == "cifar" and not (work / "cifar10").exists():
        with tarfile.open(datasets / "cifar10.tar.gz") as archive:
            archive.extractall(work, (m for m in archive if m.name.startswith("cifar10/test/")), filter="data")
    folder = {"caltech": datasets / "101_ObjectCategories", "neu": datasets / "neu-steel/images", "cifar": work / "cifar10/test"}
    classes = defaultdict(list)
    for file in sorted(folder[name].rglob("*.jpg")):
        classes[file.stem.rsplit("_", 1)[0] if name == "neu" else file.parent.name].append(file)
    return classes


def link(folder: Path, classes: dict[str, list[Path]]) -> list[Path]:
    """Make class folders of links, and list them."""
    for label, files in classes.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        for file in files:
            if not (folder / label / file.name).exists():
                (folder / label / file.name).symlink_to(file.resolve())
    return sorted(folder.glob("*/*"))


def pool_of(name: str, datasets: Path, work: Path) -> tuple[dict[str, list[Path]], dict[str, dict[str, Any]]]:
    """Give the pool's files by class, and each backbone's features by class and file name."""
    chance, size = random.Random(0), SETS[name][0]
    pool = {label: chance.sample(files, min(size, len(files))) for label, files in files_by_class(name, datasets, work).items()}
    files, features = link(work / name / "pool", pool), {}
    for backbone in probe_peer.BACKBONES:
        if not (saved := work / name / f"{backbone}.npy").exists():
            np.save(saved, probe_peer.features(backbone, files))
        features[backbone] = dict(zip(map(key, files), np.load(saved), strict=True))
    return pool, features


def key(file: Path) -> str:
    return f"{file.parent.name}/{file.name}"


def draw(row: str, pool: dict[str, list[Path]], seed: int, folder: Path) -> tuple[list[Path], list[Path]]:
    name, count = row.split("-")
    (_, most, tested), chance = SETS[name], random.Random(seed)
    order = {label: chance.sample(files, len(files)) for label, files in pool.items()}
    train = link(folder / "train", {label: files[: int(count)] for label, files in order.items()})
    return train, link(folder / "test", {label: files[most : most + tested] for label, files in order.items()})


def run_cnn(cnn: str, folder: Path) -> float:
    flags: list[Word] = ["--data", folder / "train", "--val", folder / "test", "--out", folder / "model.zip", "--json"]
    result = json.loads(output(cnn, "finetune", *flags).splitlines()[-1])
    print(f"{folder.name}: {result['train_images']} images learnt, {result['val_images']} scored", file=sys.stderr)
    return float(result["accuracy"])


def run_peer(features: dict[str, Any], train: list[Path], test: list[Path]) -> float:
    x, y = (np.stack([features[key(file)] for file in files]) for files in (train, test))
    return probe_peer.accuracy(x, probe_peer.classes_of(train), y, probe_peer.classes_of(test))


def measure(row: str, args: argparse.Namespace) -> str:
    pool, features = pool_of(row.split("-")[0], args.datasets, args.work)
    scores, seconds = defaultdict(list), []
    folders = [args.work / f"{row}-{seed}" for seed in args.seeds]
    for seed, folder in zip(args.seeds, folders, strict=True):
        train, test = draw(row, pool, seed, folder)
        began = time.perf_counter()
        scores["cnn"].append(run_cnn(args.cnn, folder))
        seconds.append(time.perf_counter() - began)
        for backbone in features:
            scores[backbone].append(run_peer(features[backbone], train, test))
    print(row, dict(scores), seconds, file=sys.stderr)
    mean = {name: statistics.mean(each) for name, each in scores.items()}
    best, timing = max(features, key=mean.__getitem__), " | | "
    if row in args.timed.split(","):
        began = time.perf_counter()
        output(sys.executable, probe_peer.__file__, best, folders[0] / "train", folders[0] / "test")
        theirs = time.perf_counter() - began
        timing = f"{seconds[0]:.0f} | {theirs:.0f} | {theirs / seconds[0]:.2f}"
    accuracies = " | ".join(f"{each:.1%}" for each in mean.values())
    return f"| {row} | {len(test)} | {accuracies} | {100 * (mean['cnn'] - mean[best]):+.1f} | {timing} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cnn", default="cnn", help="the binary to time")
    parser.add_argument("--datasets", type=Path, required=True, help="has 101_ObjectCategories/, neu-steel/ and cifar10.tar.gz")
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--timed", default=",".join(ROWS), help="the rows on which to time the peer")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--work", type=Path, help="keep the peer's features and the models here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.work = args.work or Path(scratch)
        print("| Set, images a class | Test images | cnn | DINOv2-S | ConvNeXt-T | Lead | cnn, s | Python, s | Ratio |")
        print("|---" + "|--:" * 8 + "|")
        for row in args.rows.split(","):
            print(measure(row, args), flush=True)


if __name__ == "__main__":
    main()
