"""Distil the default fine-tune on ten images a class, with the other training images unlabelled.

Each seed holds out a fifth of each class. The speeds are cnn bench's, at a batch of 32, and the student
and resnet18 take turns. The seconds are those of the whole cnn distill command.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from commands import Word, output
from few_photos import files_by_class, link

LABELLED, TURNS = 10, 3


def last_json(*command: Word) -> Any:
    return json.loads(output(*command, "--json").splitlines()[-1])


def draw(classes: dict[str, list[Path]], seed: int, folder: Path) -> None:
    chance = random.Random(seed)
    order = {label: chance.sample(files, len(files)) for label, files in classes.items()}
    link(folder / "data/train", {label: files[:LABELLED] for label, files in order.items()})
    link(folder / "unlabelled", {label: files[LABELLED : -round(len(files) / 5)] for label, files in order.items()})
    link(folder / "data/val", {label: files[-round(len(files) / 5) :] for label, files in order.items()})


def run(name: str, seed: int, args: argparse.Namespace) -> list[float]:
    folder = args.work / f"{name}-{seed}"
    teacher, student = folder / "teacher.zip", folder / "student.zip"
    common: list[Word] = ["--data", folder / "data", "--seed", str(seed)]
    if not teacher.exists():
        draw(files_by_class(name, args.datasets, args.work), seed, folder)
        output(args.cnn, "finetune", *common, "--out", teacher)
    began = time.perf_counter()
    own: list[Word] = ["--from", teacher, "--unlabelled", folder / "unlabelled", "--out", student]
    result = last_json(args.cnn, "distill", *common, *own, *args.flags)
    seconds = time.perf_counter() - began

    def rate(model: Word) -> float:
        return float(last_json(args.cnn, "bench", "infer", model, "--seconds", "1")["images_per_second"])

    rates = [(rate(student), rate("resnet18")) for _ in range(TURNS)]
    row = [result["teacher_accuracy"], result["accuracy"], result["agreement"], result["unlabelled_images"]]
    row += [statistics.median(own for own, _ in rates), statistics.median(own / other for own, other in rates), seconds]
    print(name, seed, row, file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cnn", default="cnn", help="the binary to time")
    parser.add_argument("--datasets", type=Path, required=True, help="has 101_ObjectCategories/ and neu-steel/")
    parser.add_argument("--rows", default="caltech,neu")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--work", type=Path, help="keep the models here; a teacher that is there already is used again")
    parser.add_argument("flags", nargs="*", help="after --, more flags for cnn distill")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.work = (args.work or Path(scratch)).resolve()
        print("| Set | Teacher | Student | Gap | Agreement | Unlabelled, used | Images a second | Against resnet18 | Seconds |")
        print("|---" + "|--:" * 8 + "|")
        for name in args.rows.split(","):
            rows = [run(name, seed, args) for seed in args.seeds]
            teacher, student, agreement, used, rate, ratio, seconds = map(statistics.mean, zip(*rows, strict=True))
            accuracies = f"{teacher:.1%} | {student:.1%} | {100 * (teacher - student):.1f} | {agreement:.1%}"
            print(f"| {name} | {accuracies} | {used:,.0f} | {rate:,.0f} | {ratio:.1f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
