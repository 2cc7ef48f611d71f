#!/usr/bin/env python3
"""Time cnn beside the best of PyTorch, ONNX Runtime and OpenVINO, and print a table of ratios.

For each row every mode of every peer is tried once. The fastest few then take turns with cnn, and the
ratio is the median over the turns, against the one that did best. A peer's fp32 counts in a narrower row where it is faster.

    bench/run                                         # every job, network and precision
    bench/run --networks lenet5,cnn14 --jobs train --precisions fp32
    bench/run --networks resnet34 --size 150x190 --batch 7
    bench/run --avx2                                  # everyone held to AVX2
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

NETWORKS = ["lenet5", "cnn14", "resnet18", "resnet50", "mobilenetv3",
            "mobilenetv4_small", "efficientnetv2_s", "convnext_tiny", "dinov2_small"]
TRAINING_BATCH = {"lenet5": 64, "cnn14": 50}
HOPELESS = 0.6  # of the fastest mode's rate
PROCESSES = multiprocessing.get_context("forkserver")


@dataclass(frozen=True)
class Work:
    job: str
    network: str
    batch: int
    size: str | None


def serve_timings(pipe: Connection, work: Work, mode: str, precision: str) -> None:
    """Answer each number of seconds with images a second and the peak megabytes so far."""
    import torch_bench

    os.dup2(2, 1)  # standard output is for the table
    if not torch_bench.supports(work.job, mode, precision):
        pipe.send(False)
        return
    size = [int(side) for side in work.size.split("x")] if work.size else None
    step = torch_bench.make_step(work.job, work.network, work.batch, mode, precision, size)
    step()
    pipe.send(True)
    while seconds := pipe.recv():
        rate = work.batch / torch_bench.median_seconds(step, seconds, warm_up=1)
        pipe.send((rate, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024))


class Peer:
    """One mode of one peer, kept ready in a process of its own."""

    def __init__(self, work: Work, mode: str, precision: str, seconds: float) -> None:
        self.name, self.precision = f"{mode} {precision}", precision
        self.pipe, theirs = PROCESSES.Pipe()
        self.process = PROCESSES.Process(target=serve_timings, args=(theirs, work, mode, precision), daemon=True)
        self.process.start()
        theirs.close()
        self.rate = self.time(seconds)[0] if self.pipe.recv() else 0.0
        if self.rate:
            print(f"{work.job} {work.network} {work.batch}: {self.name}: {self.rate:.1f}", file=sys.stderr)

    def time(self, seconds: float) -> tuple[float, float]:
        self.pipe.send(seconds)
        rate, megabytes = self.pipe.recv()
        return rate, megabytes

    def close(self) -> None:
        self.process.terminate()
        self.process.join()


def finalists(work: Work, precisions: list[str], args: argparse.Namespace) -> dict[str, list[Peer]]:
    """Keep the fastest few for each precision, since one timing on a noisy machine may rank them wrongly."""
    best: dict[str, list[Peer]] = {}
    for precision in dict.fromkeys(["fp32", *precisions]):
        best[precision] = best.get("fp32", [])
        for mode in args.modes.split(","):
            tried = sorted([*best[precision], Peer(work, mode, precision, args.seconds)], key=lambda peer: -peer.rate)
            best[precision] = [peer for peer in tried[: args.finalists] if peer.rate >= HOPELESS * tried[0].rate]
            for peer in tried:
                if not any(peer in kept for kept in best.values()):
                    peer.close()
    return best


def time_cnn(work: Work, precision: str, args: argparse.Namespace) -> tuple[float, float]:
    command = [args.cnn, "bench", work.job, work.network, "--batch", str(work.batch), "--precision", precision,
               "--seconds", str(args.seconds), "--json", *(["--size", work.size] if work.size else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return json.loads(output.splitlines()[-1])["images_per_second"], usage.ru_maxrss / 1024


Turns = list[tuple[float, float]]  # images a second and megabytes


def median_rate(turns: Turns) -> float:
    return statistics.median(rate for rate, _ in turns)


def print_row(work: Work, precision: str, ours: Turns, peers: dict[str, Turns]) -> float:
    name, theirs = max(peers.items(), key=lambda peer: median_rate(peer[1]))
    ratios = [mine[0] / other[0] for mine, other in zip(ours, theirs, strict=True)]
    print(f"| {work.job} | `{work.network}` | {work.batch} | {precision} | {median_rate(ours):,.1f} | {median_rate(theirs):,.1f} "
          f"| {name} | **{statistics.median(ratios):.2f}** | {min(ratios):.2f}-{max(ratios):.2f} "
          f"| {ours[-1][1]:,.0f} / {theirs[-1][1]:,.0f} |", flush=True)
    return statistics.median(ratios)


def compare(work: Work, args: argparse.Namespace) -> dict[str, float]:
    precisions = [name for name in args.precisions.split(",") if (work.job, name) != ("train", "int8")]
    peers = finalists(work, precisions, args)
    ours: dict[str, Turns] = defaultdict(list)
    theirs: dict[str, dict[str, Turns]] = {precision: defaultdict(list) for precision in precisions}
    for _ in range(args.turns):
        for precision in precisions:
            ours[precision].append(time_cnn(work, precision, args))
            for peer in peers[precision]:
                theirs[precision][peer.name].append(peer.time(args.seconds))
    for kept in peers.values():
        for peer in kept:
            peer.close()
    return {precision: print_row(work, precision, ours[precision], theirs[precision]) for precision in precisions}


def main() -> None:
    cpu = Path("/proc/cpuinfo").read_text()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cnn", default="cnn", help="the binary to time")
    parser.add_argument("--networks", default=",".join(NETWORKS))
    parser.add_argument("--jobs", default="train,infer")
    parser.add_argument("--precisions", help="any of fp32, bf16, int8 (default: those that the processor has)")
    parser.add_argument("--modes", default="eager,nchw,compile,ort,openvino", help="the peers' modes to try")
    parser.add_argument("--batch", type=int, help="one batch for every job")
    parser.add_argument("--size", help="HxW, for networks that take any")
    parser.add_argument("--seconds", type=float, default=1, help="for each timing")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--finalists", type=int, default=3, help="the most modes that take turns")
    parser.add_argument("--avx2", action="store_true")
    args = parser.parse_args()
    if args.avx2:
        os.environ.update(CNN_ISA="avx2", ONEDNN_MAX_CPU_ISA="AVX2", ATEN_CPU_CAPABILITY="avx2", MKL_ENABLE_INSTRUCTIONS="AVX2")
        args.modes = args.modes.replace(",ort", "")  # ONNX Runtime has no such switch
    args.precisions = args.precisions or ("fp32,bf16,int8" if "avx512_bf16" in cpu and not args.avx2 else "fp32,int8")
    PROCESSES.set_forkserver_preload(["torch", "timm"])

    print("| Job | Network | Batch | Precision | cnn | Best peer | Its mode | Ratio | Spread | Peak MB, cnn / peer |")
    print("|---|---|--:|---|--:|--:|---|--:|--:|--:|")
    groups = defaultdict(list)
    for job in args.jobs.split(","):
        for network in args.networks.split(","):
            usual = [TRAINING_BATCH.get(network, 32)] if job == "train" else [1, 13, 32]
            for batch in [args.batch] if args.batch else usual:
                for precision, ratio in compare(Work(job, network, batch, args.size), args).items():
                    groups[job].append(ratio)
                    groups[f"{job} {precision}"].append(ratio)
    means = (f"{group} {statistics.geometric_mean(ratios):.2f}" for group, ratios in sorted(groups.items()))
    print(f"\nGeometric means: {', '.join(means)}.")


if __name__ == "__main__":
    main()
