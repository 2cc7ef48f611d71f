#!/usr/bin/env python3
"""Time cnn train on one and on two one-core ranks, beside DistributedDataParallel on Gloo.

The two ranks talk TCP over a veth pair between two network namespaces. bench/mpi makes the first and
starts this in it. All take the same global batch, with SGD. PyTorch counts at the best of its modes.

    bench/mpi
    bench/mpi --precision fp32 --batch 32
    bench/mpi --gbits 1                     # a slower link
"""

import argparse
import contextlib
import json
import math
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

ADDRESSES = ("192.0.2.1", "192.0.2.2")
LINK = "link0"  # its name in both namespaces
CORES = sorted(os.sched_getaffinity(0))[:2]
CLASSES, EPOCHS = 101, 3


@contextlib.contextmanager
def second_host(gbits: float) -> Iterator[list[str]]:
    """Give the words that run a command in a new namespace, which is linked to this one."""
    if [name for _, name in socket.if_nameindex() if not name.startswith(("lo", "sit", "tunl", "ip6tnl"))]:
        sys.exit("this is not a new network namespace; start the benchmark with bench/mpi")
    holding = ["unshare", "--net", "--uts", "sh", "-c", "hostname second && echo && cat"]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout
        holder.stdout.readline()
        there = ["nsenter", "--target", str(holder.pid), "--net", "--uts"]
        subprocess.run(f"ip link add {LINK} type veth peer name {LINK} netns {holder.pid}".split(), check=True)
        for enter, address in zip(([], there), ADDRESSES, strict=True):
            commands = [f"ip address add {address}/24 dev {LINK}", f"ip link set {LINK} up", "ip link set lo up"]
            if gbits:
                commands.append(f"tc qdisc add dev {LINK} root tbf rate {gbits}gbit burst 1mb latency 100ms")
            for command in commands:
                subprocess.run(enter + command.split(), check=True)
        yield there


def bytes_sent() -> int:
    return int(Path("/proc/net/dev").read_text().split(f"{LINK}:")[1].split()[8])


def pinned(rank: int, command: list[str]) -> list[str]:
    return ["taskset", "--cpu-list", str(CORES[rank]), *command]


def write_images(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    for i in range(count):
        (folder / str(i % CLASSES)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(folder / str(i % CLASSES) / f"{i}.png")


def under_mpirun(command: list[str], there: list[str], folder: Path) -> list[str]:
    agent = folder / "agent"  # stands in for ssh
    agent.write_text(f'#!/bin/sh\nshift\nexec {" ".join(there)} sh -c "$*"\n')
    agent.chmod(0o700)
    return [
        "mpirun", "--allow-run-as-root", "--bind-to", "none", "--mca", "plm_rsh_agent", str(agent),
        "--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", LINK,
        "-n", "1", "--host", ADDRESSES[0], *pinned(0, command), ":", "-n", "1", "--host", ADDRESSES[1], *pinned(1, command),
    ]


def time_cnn(command: list[str], steps: int) -> tuple[list[float], float, str]:
    """Give the seconds a step in each epoch after the first, the bytes sent in a step, and the precision."""
    seconds, sent = [], []
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as job:
        assert job.stdout
        for line in job.stdout:
            if "epoch" in (last := json.loads(line)):
                seconds.append(last["seconds"] / steps)
                sent.append(bytes_sent())
        if job.wait():
            log.seek(0)
            sys.exit(log.read())
    return seconds[1:], (sent[-1] - sent[0]) / (len(sent) - 1) / steps, last["precision"]


def time_ddp(args: argparse.Namespace, precision: str, there: list[str]) -> dict[str, float]:
    modes = [f"{mode}:{precision}" for mode in args.modes.split(",") if (mode, precision) != ("compress", "fp32")]
    modes = list(dict.fromkeys([*modes, "eager:fp32"]))
    command = [sys.executable, str(Path(__file__).with_name("ddp_peer.py")), args.network, *modes, "--batch", str(args.batch)]
    shared = {"MASTER_ADDR": ADDRESSES[0], "MASTER_PORT": "29500", "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": LINK}
    shared |= {**os.environ, "OMP_NUM_THREADS": "1", "TORCH_CPP_LOG_LEVEL": "ERROR"}
    with subprocess.Popen(there + pinned(1, command), env=shared | {"RANK": "1"}) as second:
        try:
            lines = subprocess.check_output(pinned(0, command), env=shared | {"RANK": "0"}, text=True).splitlines()
        finally:
            second.terminate()
    return {result["mode"]: result["step_seconds"] for result in map(json.loads, lines)}


def efficiency(machines: int, compute: float, overhead: float, gradient_bytes: float, gbits: float) -> float:
    """The model in docs/mpi.md: each machine's speed as a share of what it would have alone."""
    latency, buckets = 100e-6, gradient_bytes / 2e6
    traffic = 2 * (machines - 1) / machines
    wire = traffic * gradient_bytes * 8 / (gbits * 1e9) + 2 * math.log2(machines) * buckets * latency
    return compute / (compute + traffic * overhead + max(wire - compute / 2, 0))


def print_estimate(one: float, two: float, gradient_bytes: float, batch: int) -> None:
    compute, overhead = one / 2, max(two - one / 2, 0)
    print(f"\nEstimate, not measured, at {batch // 2} images a machine, from compute {1000 * compute:.0f} ms, "
          f"overhead {1000 * overhead:.0f} ms and {gradient_bytes / 1e6:.1f} MB a step:\n")
    print("| Machine | Link | 8 machines | 64 machines |\n|---|--:|--:|--:|")
    for faster, name in ((1, "One core, as measured"), (8, "8 times as fast")):
        for gbits in (1, 10, 100):
            gains = (f"{n * efficiency(n, compute / faster, overhead, gradient_bytes, gbits):.1f}x" for n in (8, 64))
            print(f"| {name} | {gbits} Gbit/s | {' | '.join(gains)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cnn", required=True, help="a binary built with the tag mpi")
    parser.add_argument("--network", default="resnet18")
    parser.add_argument("--batch", type=int, default=64, help="over all ranks; cnn train's default is 64")
    parser.add_argument("--precision", default="auto", choices=["auto", "fp32", "bf16"])
    parser.add_argument("--modes", default="eager,compress,compile", help="PyTorch's; compress sends gradients in bf16")
    parser.add_argument("--rounds", type=int, default=3, help="in which one rank and two take turns")
    parser.add_argument("--gbits", type=float, default=0, help="limit the link to so many Gbit/s")
    args = parser.parse_args()

    steps = math.ceil(CLASSES / args.batch)
    with tempfile.TemporaryDirectory() as name, second_host(args.gbits) as there:
        folder = Path(name)
        write_images(folder / "images", steps * args.batch)
        train = [
            os.path.abspath(args.cnn), "train", "--json", "--data", f"{folder}/images", "--out", f"{folder}/model.zip",
            *f"--arch {args.network} --batch {args.batch} --precision {args.precision} --epochs {EPOCHS}".split(),
            *"--val 0 --augment none --optimizer sgd --lr 0.006 --checkpoint-every 1h".split(),
        ]
        alone, together = [], []
        for _ in range(args.rounds):
            alone += time_cnn(pinned(0, train), steps)[0]
            seconds, sent, precision = time_cnn(under_mpirun(train, there, folder), steps)
            together += seconds
            print(f"seconds a step: one rank {alone[-1]:.3f}, two {together[-1]:.3f}", file=sys.stderr)
        peers = time_ddp(args, precision, there)

    one, two, ddp = statistics.median(alone), statistics.median(together), min(peers.values())
    print(f"{args.network}, batch {args.batch}, {precision}, one core a rank, TCP between two network namespaces\n")
    print("| Run | Images a second | Step, ms |\n|---|--:|--:|")
    for run, step in {"cnn, one rank": one, "cnn, two ranks": two, **{f"DDP, {mode}": s for mode, s in peers.items()}}.items():
        print(f"| {run} | {args.batch / step:.1f} | {1000 * step:.0f} |")
    print(f"\nTwo ranks are {one / two:.2f}x one rank, and {ddp / two:.2f}x the best of DDP.")
    print_estimate(one, two, sent, args.batch)


if __name__ == "__main__":
    main()
