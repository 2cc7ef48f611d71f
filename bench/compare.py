#!/usr/bin/env python3
"""Time cnn beside the best of PyTorch, ONNX Runtime and OpenVINO, and print a table of ratios.

For each row every mode of every peer is tried once. The fastest then takes turns with cnn, and the
ratio is the median over the turns. A peer's fp32 counts in a narrower row where it is faster.

    bench/run                                         # the whole table
    bench/run --networks lenet5,cnn14 --jobs train --precisions fp32
    bench/run --networks resnet34 --size 150x190 --batch 7
    bench/run --avx2                                  # everyone held to AVX2
"""

import argparse
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

TRAINING_BATCH = {"lenet5": 64, "cnn14": 50}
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


def fastest_peers(work: Work, precisions: list[str], args: argparse.Namespace) -> dict[str, Peer]:
    best: dict[str, Peer] = {}
    for precision in dict.fromkeys(["fp32", *precisions]):
        if "fp32" in best:
            best[precision] = best["fp32"]
        for mode in args.modes.split(","):
            loser = Peer(work, mode, precision, args.seconds)
            if precision not in best:
                best[precision] = loser
                continue
            if loser.rate > best[precision].rate:
                best[precision], loser = loser, best[precision]
            if loser not in best.values():
                loser.close()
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


@dataclass
class Row:
    ours: list[tuple[float, float]] = field(default_factory=list)  # images a second and megabytes, by turn
    theirs: list[tuple[float, float]] = field(default_factory=list)

    def ratios(self) -> list[float]:
        return [ours[0] / theirs[0] for ours, theirs in zip(self.ours, self.theirs, strict=True)]


def compare(work: Work, args: argparse.Namespace) -> dict[str, float]:
    precisions = [name for name in args.precisions.split(",") if (work.job, name) != ("train", "int8")]
    peers, rows = fastest_peers(work, precisions, args), {precision: Row() for precision in precisions}
    for _ in range(args.turns):
        for precision, row in rows.items():
            row.ours.append(time_cnn(work, precision, args))
            row.theirs.append(peers[precision].time(args.seconds))
    for precision, row in rows.items():
        ours, theirs = (statistics.median(rate for rate, _ in turns) for turns in (row.ours, row.theirs))
        ratios = row.ratios()
        print(f"| {work.job} | `{work.network}` | {work.batch} | {precision} | {ours:,.1f} | {theirs:,.1f} "
              f"| {peers[precision].name} | **{statistics.median(ratios):.2f}** | {min(ratios):.2f}-{max(ratios):.2f} "
              f"| {row.ours[-1][1]:,.0f} / {row.theirs[-1][1]:,.0f} |", flush=True)
    for peer in peers.values():
        peer.close()
    return {precision: statistics.median(row.ratios()) for precision, row in rows.items()}


def main() -> None:
    cpu = Path("/proc/cpuinfo").read_text()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cnn", default="cnn", help="the binary to time")
    parser.add_argument("--networks", default="lenet5,cnn14,resnet18,resnet50,mobilenetv3")
    parser.add_argument("--jobs", default="train,infer")
    parser.add_argument("--precisions", help="any of fp32, bf16, int8 (default: those that the processor has)")
    parser.add_argument("--modes", default="eager,nchw,compile,ort,openvino", help="the peers' modes to try")
    parser.add_argument("--batch", type=int, help="one batch for every job")
    parser.add_argument("--size", help="HxW, for networks that take any")
    parser.add_argument("--seconds", type=float, default=1, help="for each timing")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--avx2", action="store_true")
    args = parser.parse_args()
    if args.avx2:
        os.environ.update(CNN_ISA="avx2", ONEDNN_MAX_CPU_ISA="AVX2", ATEN_CPU_CAPABILITY="avx2", MKL_ENABLE_INSTRUCTIONS="AVX2")
        args.modes = args.modes.replace(",ort", "")  # ONNX Runtime has no such switch
    narrow = [name for name, flag in [("bf16", "avx512_bf16"), ("int8", "avx512_vnni")] if flag in cpu and not args.avx2]
    args.precisions = args.precisions or ",".join(["fp32", *narrow])
    PROCESSES.set_forkserver_preload(["torch", "timm"])

    name = dict(re.findall(r"(model name|cpu family|model)\s*: (.*)", cpu))
    print(f"{name.get('model name')} (family {name.get('cpu family')}, model {name.get('model')}), "
          f"{len(os.sched_getaffinity(0))} cores. Images a second.\n")
    print("| Job | Network | Batch | Precision | cnn | Best peer | Its mode | Ratio | Spread | Peak MB, cnn / peer |")
    print("|---|---|--:|---|--:|--:|---|--:|--:|--:|")
    groups = defaultdict(list)
    for job in args.jobs.split(","):
        for network in args.networks.split(","):
            usual = [TRAINING_BATCH.get(network, 32)] if job == "train" else [1, 32]
            for batch in [args.batch] if args.batch else usual:
                for precision, ratio in compare(Work(job, network, batch, args.size), args).items():
                    groups[job].append(ratio)
                    groups[f"{job} {precision}"].append(ratio)
    means = (f"{group} {statistics.geometric_mean(ratios):.2f}" for group, ratios in sorted(groups.items()))
    print(f"\nGeometric means: {', '.join(means)}.")


if __name__ == "__main__":
    main()
