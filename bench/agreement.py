"""Show that decoding at reduced size changes few answers.

The first table has the share of images on which zoo/resnet18's top-1 is that of timm's own pipeline, which
decodes every pixel. With --other, that program trains two models on photos of 12 megapixels, and the second
table has their accuracy on others, under that program and under this one.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import image_sets
from commands import ROOT, Word, exported, output

TRAIN, TEST = "subjects-train", "subjects-test"
SETS = {
    "Caltech JPEGs": ["more-jpegs"],
    "Enlarged to 0.3 megapixels": ["subjects-vga"],
    "Enlarged to 2 megapixels": ["subjects-hd"],
    "Enlarged to 12 megapixels": [TRAIN, TEST],
}
RUNS = {"Trained from scratch": ["train"], "Fine-tuned from resnet18": ["finetune", "--from", "zoo/resnet18", "--epochs", "2"]}


def labels_by(cnn: Path, model: Word, files: list[Path]) -> list[str]:
    return [json.loads(line)["label"] for line in output(cnn, "predict", "--json", "--model", model, *files).splitlines()]


def labels_by_timm(cnn: Path, files: list[Path], scratch: Path) -> list[str]:
    names = json.loads(exported(cnn, "zoo/resnet18", scratch).read_text())["classes"]
    (timm := scratch / "timm").mkdir(exist_ok=True)
    (timm / "files.txt").write_text("\n".join(map(str, files)))
    output(sys.executable, ROOT / "zoo/testdata/timm_reference.py", "classify", timm, "resnet18")
    return [names[i] for i in json.loads((timm / "resnet18.json").read_text())]


def share_equal(these: list[str], those: list[str]) -> str:
    return f"{statistics.mean(a == b for a, b in zip(these, those, strict=True)):.1%}"


def compare_with_timm(cnn: Path, sets: dict[str, list[Path]], scratch: Path) -> None:
    print("| Images | Files | Top-1 agrees with timm |\n|---|--:|--:|")
    for title, files in sets.items():
        agreement = share_equal(labels_by(cnn, "zoo/resnet18", files), labels_by_timm(cnn, files, scratch))
        print(f"| {title} | {len(files):,} | {agreement} |", flush=True)


def compare_with_other(cnn: Path, other: Path, inputs: Path, scratch: Path) -> None:
    files, model = image_sets.files_of(inputs / TEST), scratch / "model.zip"
    truth = [file.parent.name for file in files]
    print("\n| The other program's model | Photos | Accuracy there | Here | Top-1 agrees |\n|---|--:|--:|--:|--:|")
    for title, words in RUNS.items():
        output(other, *words, "--data", inputs / TRAIN, "--val", "0", "--out", model)
        there, here = labels_by(other, model, files), labels_by(cnn, model, files)
        shares = share_equal(there, truth), share_equal(here, truth), share_equal(there, here)
        print(f"| {title} | {len(files):,} | {' | '.join(shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    image_sets.add_flags(parser)
    parser.add_argument("--cnn", type=Path, default="cnn", help="the program (default: ./cnn)")
    parser.add_argument("--other", type=Path, metavar="CNN", help="another build or release of the program")
    parser.add_argument("--photos", type=Path, metavar="DIR", help="also compare with timm on the .jpg files below this folder")
    args = parser.parse_args()
    inputs = image_sets.make(args, [name for names in SETS.values() for name in names])
    sets = {title: [file for name in names for file in image_sets.files_of(inputs / name)] for title, names in SETS.items()}
    if args.photos:
        sets["Real photos"] = sorted(args.photos.resolve().rglob("*.[jJ][pP][gG]"))
        if not sets["Real photos"]:
            parser.error(f"there is no .jpg file below {args.photos}")
    with tempfile.TemporaryDirectory() as scratch:
        compare_with_timm(args.cnn.resolve(), sets, Path(scratch))
        if args.other:
            compare_with_other(args.cnn.resolve(), args.other.resolve(), inputs, Path(scratch))


if __name__ == "__main__":
    main()
