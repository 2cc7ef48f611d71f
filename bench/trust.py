"""Measure, through the command, how well models tell unfamiliar pictures and how well --recall meets its target.

novelty: default fine-tunes on NEU steel and on ten classes of Caltech101, about 2,100 images through the backbone in all.
cost:    inference with and without novelty, in turns.
recall:  random splits of CIFAR-10's cats and dogs, on a small backbone so that there are errors.
"""

import argparse
import json
import math
import random
import statistics
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from commands import ROOT, Word, output
from few_photos import files_by_class, link
from PIL import Image

TRAINED_ON = 30  # images of each class, of which finetune holds out a fifth
STRANGERS = 150
TARGET, CAUGHT, OTHER = 0.95, "cat", "dog"


def answers(cnn: str, model: Path, *arguments: Word) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output(cnn, "predict", "--json", "--model", model, *arguments).splitlines()]


def divide(classes: dict[str, list[Path]], counts: tuple[int, int], folder: Path, chance: random.Random) -> list[Path]:
    """Link so many files of each class into train/ and into new/, and list the new ones."""
    drawn = {label: chance.sample(files, sum(counts)) for label, files in classes.items()}
    link(folder / "train", {label: files[: counts[0]] for label, files in drawn.items()})
    return link(folder / "new", {label: files[counts[0] :] for label, files in drawn.items()})


def frames(folder: Path) -> dict[str, list[Path]]:
    """Make what a covered camera gives, and a failing one."""
    folder.mkdir(exist_ok=True)
    generator = np.random.default_rng(0)
    blank = [np.full((200, 200), level) for level in np.linspace(0, 255, 20)]
    noise = [generator.normal(128, spread, shape) for spread in np.geomspace(4, 100, 10) for shape in [(200, 200), (200, 200, 3)]]
    for kind, pictures in {"blank": blank, "noise": noise}.items():
        for number, values in enumerate(pictures):
            Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(folder / f"{kind}-{number}.png")
    return {"Blank frames": sorted(folder.glob("blank-*")), "Noisy frames": sorted(folder.glob("noise-*"))}


def novelty(args: argparse.Namespace) -> None:
    chance = random.Random(args.seed)
    neu, caltech, cifar = (files_by_class(name, args.datasets, args.work) for name in ["neu", "caltech", "cifar"])
    del caltech["BACKGROUND_Google"]
    # Faces_easy is Faces, cropped, so neither is a stranger to the other.
    ten = chance.sample([label for label, files in caltech.items() if len(files) >= 2 * TRAINED_ON and "Faces" not in label], 10)
    left_out = chance.choice(sorted(neu))
    steel = divide(neu, (TRAINED_ON, 50), args.work / "neu", chance)
    photos = divide({label: caltech[label] for label in ten}, (TRAINED_ON, 30), args.work / "caltech", chance)
    divide({label: files for label, files in neu.items() if label != left_out}, (20, 0), args.work / "neu-but-one", chance)
    others = [file for label, files in caltech.items() if label not in ten for file in chance.sample(files, 2)]
    far = {"CIFAR-10": [file for files in cifar.values() for file in chance.sample(files, STRANGERS // 10)]}
    far |= frames(args.work / "frames")
    rows = {
        "neu": {"Its own, new": steel, "Caltech101": chance.sample(photos, STRANGERS), **far},
        "caltech": {"Its own, new": photos, "NEU steel": chance.sample(steel, STRANGERS), **far, "Other classes": others},
        "neu-but-one": {f"The class left out, {left_out}": chance.sample(neu[left_out], 50)},
    }
    print(f"Caltech101's classes: {', '.join(sorted(ten))}\n")
    print("| Model | Pictures | Count | Unfamiliar | Median novelty |\n|---|---|--:|--:|--:|")
    for name, sets in rows.items():
        model = args.work / name / "model.zip"
        output(args.cnn, "finetune", "--data", model.parent / "train", "--out", model, *args.finetune.split())
        for kind, files in sets.items():
            given = answers(args.cnn, model, *files)
            share, median = statistics.mean(a["unfamiliar"] for a in given), statistics.median(a["novelty"] for a in given)
            print(f"| {name} | {kind} | {len(given)} | {share:.1%} | {median:.2f} |", flush=True)


def without_novelty(model: Path) -> Path:
    plain = model.with_name(f"plain-{model.name}")
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(plain, "w") as copy:
        description = json.loads(source.read("model.json"))
        del description["novelty"]
        copy.writestr("model.json", json.dumps(description))
        copy.writestr("weights.safetensors", source.read("weights.safetensors"))
    return plain


def cost(args: argparse.Namespace) -> None:
    """Time the model of the part novelty too, if that has run."""
    lenet = args.work / "lenet5.zip"
    output(args.cnn, "train", "--data", ROOT / "data/sample/digits", "--arch", "lenet5", "--epochs", "2", "--out", lenet)
    print("| Model | Batch | Images/s without novelty | With | Added |\n|---|--:|--:|--:|--:|")
    for name, model, batch in [("lenet5", lenet, "256"), ("neu", args.work / "neu/model.zip", "4")]:
        if not model.exists():
            continue
        speeds = dict.fromkeys([without_novelty(model), model], 0.0)
        for each in 5 * list(speeds):
            result = output(args.cnn, "bench", "infer", each, "--batch", batch, "--seconds", "0.5", "--json")
            speeds[each] = max(speeds[each], json.loads(result)["images_per_second"])
        plain, scoring = speeds.values()
        print(f"| {name} | {batch} | {plain:.1f} | {scoring:.1f} | {plain / scoring - 1:+.1%} |", flush=True)


def recall_split(args: argparse.Namespace, classes: dict[str, list[Path]], seed: int) -> list[float]:
    """Give the recall and the false alarms of the likeliest class, of the stored threshold and of the best in hindsight."""
    folder = args.work / f"recall-{seed}"
    divide(classes, (250, 250), folder, random.Random(seed))
    flags = ["--from", "zoo/mobilenetv4_small", "--size", "96x96", "--freeze", "backbone", "--recall", f"{CAUGHT}={TARGET}"]
    output(args.cnn, "finetune", "--data", folder / "train", "--out", folder / "model.zip", *flags)
    given = answers(args.cnn, folder / "model.zip", folder / "new")
    truth = np.array([Path(a["id"]).parent.name == CAUGHT for a in given])
    probability = np.array([next(c["probability"] for c in a["top"] if c["label"] == CAUGHT) for a in given])
    best = np.sort(probability[truth])[::-1][math.ceil(TARGET * truth.sum()) - 1]
    rules = [probability > 0.5, np.array([a["label"] == CAUGHT for a in given]), probability >= best]
    return [float(rule[images].mean()) for rule in rules for images in (truth, ~truth)]


def recall(args: argparse.Namespace) -> None:
    cifar = files_by_class("cifar", args.datasets, args.work)
    splits = np.array([recall_split(args, {label: cifar[label] for label in (CAUGHT, OTHER)}, n) for n in range(args.splits)])
    print(f"| Over {args.splits} splits | Caught | Lowest | False alarms |\n|---|--:|--:|--:|")
    for i, rule in enumerate(["The likeliest class", f"`--recall {CAUGHT}={TARGET}`", "The best threshold in hindsight"]):
        caught, alarms = splits[:, 2 * i], splits[:, 2 * i + 1]
        print(f"| {rule} | {caught.mean():.1%} | {caught.min():.1%} | {alarms.mean():.1%} |")


def main() -> None:
    parts = {"novelty": novelty, "cost": cost, "recall": recall}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cnn", default="cnn", help="the binary to measure")
    parser.add_argument("--datasets", type=Path, required=True, help="has 101_ObjectCategories/, neu-steel/ and cifar10.tar.gz")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--finetune", default="", help="more flags for the fine-tunes of the part novelty, as one word")
    parser.add_argument("--seed", type=int, default=1, help="picks the classes and the images of the part novelty")
    parser.add_argument("--splits", type=int, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.work = Path(scratch)
        for part in args.parts:
            parts[part](args)
            print()


if __name__ == "__main__":
    main()
