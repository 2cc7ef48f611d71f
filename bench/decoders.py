"""Compare the answers of the builds with and without OpenCV, whose JPEG decoders differ.

    go build -o cnn ./cmd/cnn
    go build -o cnn-opencv -tags opencv,gocv_specific_modules,gocv_videoio ./cmd/cnn
    python bench/decoders.py ./cnn ./cnn-opencv --model caltech.zip --data 101_ObjectCategories

Agreement is over every image. Accuracy is `cnn eval`'s, so over those that the model did not train on.
The exit status is 1 if top-1 agrees on under 99%, or the accuracies are more than 0.3 points apart.
"""

import argparse
import json
import subprocess
import sys
from typing import Any

LEAST_AGREEMENT, WIDEST_GAP = 0.99, 0.003


def results(*command: str) -> list[dict[str, Any]]:
    done = subprocess.run([*command, "--json"], check=True, stdout=subprocess.PIPE, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plain", help="the program, built with Go alone")
    parser.add_argument("opencv", help="the program, built with OpenCV")
    parser.add_argument("--model", required=True, help="a model of the data's classes")
    parser.add_argument("--data", required=True)
    args = parser.parse_args()
    builds = args.plain, args.opencv
    plain, opencv = (results(cnn, "predict", "--model", args.model, args.data) for cnn in builds)
    agreement = sum(a["label"] == b["label"] for a, b in zip(plain, opencv, strict=True)) / len(plain)
    before, after = (results(cnn, "eval", "--model", args.model, "--data", args.data)[-1] for cnn in builds)
    print("| Images | Top-1 agrees | Scored | Accuracy, Go alone | With OpenCV |\n|--:|--:|--:|--:|--:|")
    print(f"| {len(plain):,} | {agreement:.2%} | {before['images']:,} | {before['accuracy']:.2%} | {after['accuracy']:.2%} |")
    sys.exit(agreement < LEAST_AGREEMENT or abs(before["accuracy"] - after["accuracy"]) > WIDEST_GAP)


if __name__ == "__main__":
    main()
