#!/usr/bin/env python3
"""Train with cnn on several seeds, run the tuned PyTorch script beside it, and print the table.

cnn's time is the whole process's. PyTorch's leaves out its import, and is of one seed.
It computes in bf16 where the processor has it.

    $(scripts/python.sh) bench/accuracy.py --datasets DIR --rows mnist,caltech
"""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any

import parts

# Each row has cnn's arguments, and the peer's script with its own if it has one. {half} is half of the peer's time.
ROWS = {
    "lenet5": ("train --data {mnist} --arch lenet5 --epochs 2 --augment none", "torch_fit.py mnist {mnist} --epochs 2"),
    "mnist": ("train --data {mnist}", "torch_fit.py mnist {mnist} --epochs 10 --warp 0.12"),
    "fashion": ("train --data {fashion}", ""),
    "cifar": ("train --data {cifar}", "torch_speedrun.py {cifar}"),
    "cifar-half": ("train --data {cifar} --time {half}s", "torch_speedrun.py {cifar}"),
    "caltech": ("train --data {caltech}", "torch_fit.py folder {caltech} --epochs 25 --warp 0.15"),
    "caltech-short": ("train --data {caltech} --epochs 16", ""),
    "caltech-30": ("train --data {caltech} --per-class 30 --val rest", ""),
    "finetune": ("finetune --from zoo/resnet18 --data {caltech}", "torch_fit.py finetune {caltech} --epochs 3"),
    "finetune-short": ("finetune --from zoo/resnet18 --data {caltech} --epochs 1", ""),
    "finetune-default": ("finetune --data {caltech}", ""),
    "flaws": ("finetune --data {parts}/seen", ""),
}


def last_line(command: list[str]) -> Any:
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


@functools.cache
def run_peer(script: str, *words: str) -> Any:
    flags = Path("/proc/cpuinfo").read_text()
    precision = "bf16" if "avx512_bf16" in flags or "amx_bf16" in flags else "fp32"
    return last_line([sys.executable, str(Path(__file__).with_name(script)), *words, "--precision", precision])


def train(name: str, seed: int, paths: dict[str, Path], peer_seconds: float, args: argparse.Namespace) -> dict[str, float]:
    model = str(args.work / f"{name}-{seed}.zip")
    words = [word.format(**paths, half=round(peer_seconds / 2)) for word in ROWS[name][0].split()]
    start = time.perf_counter()
    result = last_line([args.cnn, *words, "--seed", str(seed), "--out", model, "--json"])
    figures = {"accuracy": result["accuracy"], "per class": result["mean_class_accuracy"], "seconds": time.perf_counter() - start}
    if name == "flaws":  # The held-out fifth has too few of them, so they are counted on new parts.
        flawed = last_line([args.cnn, "eval", "--model", model, "--data", str(paths["parts"] / "new"), "--json"])["per_class"][0]
        figures |= {"recall": flawed["recall"], "precision": flawed["precision"]}
    print(f"{name}, seed {seed}: {figures}", file=sys.stderr)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cnn", default="cnn", help="the binary to time")
    parser.add_argument("--datasets", type=Path, required=True, help="has mnist/, 101_ObjectCategories/ and cifar10.tar.gz")
    parser.add_argument("--fashion", type=Path, default="/usr/share/datasets/fashion-mnist", help="as Debian installs it")
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--seeds", default="1,2,3")
    parser.add_argument("--work", type=Path, help="keep the models and the drawn parts here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.work = args.work or Path(scratch)
        paths = {"mnist": args.datasets / "mnist", "caltech": args.datasets / "101_ObjectCategories",
                 "fashion": args.fashion, "cifar": args.work / "cifar10", "parts": args.work / "parts"}
        print("| Row | Accuracy | Mean per class | Seconds | PyTorch: accuracy, per class, seconds | Also |")
        print("|---|--:|--:|--:|--:|---|")
        for name in args.rows.split(","):
            if name == "flaws" and not paths["parts"].exists():
                parts.draw(paths["parts"] / "seen", seed=1)
                parts.draw(paths["parts"] / "new", seed=2)
            if name.startswith("cifar") and not paths["cifar"].exists():
                with tarfile.open(args.datasets / "cifar10.tar.gz") as archive:
                    archive.extractall(args.work, filter="data")
            peer, peer_seconds = "", 0.0
            if words := [word.format(**paths) for word in ROWS[name][1].split()]:
                theirs = run_peer(*words)
                peer_seconds = theirs["seconds"]
                peer = f"{theirs['accuracy']:.2%}, {theirs['mean_class_accuracy']:.2%}, {peer_seconds}"
                print(f"{name}, PyTorch: {peer}", file=sys.stderr)
            runs = [train(name, int(seed), paths, peer_seconds, args) for seed in args.seeds.split(",")]
            mean = {key: statistics.mean(run[key] for run in runs) for key in runs[0]}
            also = ", ".join(f"{key} {mean[key]:.1%}" for key in ("recall", "precision") if key in mean)
            ours = f"{mean['accuracy']:.2%} | {mean['per class']:.2%} | {mean['seconds']:.1f}"
            print(f"| {name} | {ours} | {peer} | {also} |", flush=True)


if __name__ == "__main__":
    main()
