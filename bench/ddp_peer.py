#!/usr/bin/env python3
"""One rank of PyTorch's DistributedDataParallel on Gloo, for mpi_bench.py.

Rank 0 prints a JSON line for each mode. The images are random tensors already in memory.
"""

import argparse
import json
import statistics
import time

import torch
import torch.distributed as dist
import torch_bench
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import bf16_compress_hook
from torch.nn.parallel import DistributedDataParallel


def make_step(network: str, batch: int, mode: str, precision: str) -> torch_bench.Step:
    build, shape, classes = torch_bench.NETWORKS[network]
    model = build().to(memory_format=torch.channels_last)
    shared = DistributedDataParallel(model, forward_sync_buffers=False, gradient_as_bucket_view=True)
    if mode == "compress":
        shared.register_comm_hook(None, bf16_compress_hook)
    return torch_bench.torch_step("train", shared, torch.rand(batch, *shape), classes, mode, precision)


def step_seconds(step: torch_bench.Step, steps: int) -> float:
    """Both ranks must take equally many steps, so a count and not a clock ends this."""
    times = []
    for _ in range(2 + steps):  # the buckets are rebuilt in the second
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=torch_bench.NETWORKS)
    parser.add_argument("modes", nargs="+", help="MODE:PRECISION, where MODE is eager, compress or compile")
    parser.add_argument("--batch", type=int, required=True, help="over all ranks")
    parser.add_argument("--steps", type=int, default=3)
    args = parser.parse_args()

    torch_bench.keep_freed_memory()
    torch.set_num_threads(1)
    dist.init_process_group("gloo")
    for name in args.modes:
        step = make_step(args.network, args.batch // dist.get_world_size(), *name.split(":"))
        seconds = step_seconds(step, args.steps)
        if dist.get_rank() == 0:
            print(json.dumps({"mode": name, "step_seconds": seconds}), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
