#!/usr/bin/env python3
"""Time PyTorch, ONNX Runtime and OpenVINO on the networks that cnn ships.

Prints one JSON line per measurement. Inputs are random tensors already in
memory, so decoding and augmentation are left out. A peer's figure is the best
of its modes at one precision.

    torch_bench.py train cnn14 --batch 50 --modes eager,compile --precision fp32,bf16
    torch_bench.py infer resnet18 --batch 1 --modes eager,ort,openvino
"""

import argparse
import contextlib
import ctypes
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import nn

Step = Callable[[], object]
RUNTIMES = ("ort", "openvino")


def lenet5() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(),
        nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10),
    )


def cnn14() -> nn.Module:
    def block(channels_in: int, stride: int) -> list[nn.Module]:
        return [nn.Conv2d(channels_in, 16, 5, stride, padding=2), nn.BatchNorm2d(16), nn.ReLU()]

    return nn.Sequential(
        *block(3, 1), *block(16, 1), nn.AvgPool2d(2), *block(16, 2), nn.AvgPool2d(2, ceil_mode=True),
        nn.Dropout(0.5), nn.Flatten(), nn.Linear(16 * 25 * 38, 256), nn.Linear(256, 101),
    )


def from_timm(name: str, **settings: Any) -> Callable[[], nn.Module]:
    def build() -> nn.Module:
        import timm

        return timm.create_model(name, num_classes=101, **settings)

    return build


NETWORKS = {
    "lenet5": (lenet5, (1, 28, 28), 10),
    "cnn14": (cnn14, (3, 200, 300), 101),
    "resnet18": (from_timm("resnet18"), (3, 224, 224), 101),
    "resnet34": (from_timm("resnet34"), (3, 224, 224), 101),
    "resnet50": (from_timm("resnet50"), (3, 224, 224), 101),
    "mobilenetv3": (from_timm("mobilenetv3_large_100"), (3, 224, 224), 101),
    "efficientnet_b0": (from_timm("efficientnet_b0"), (3, 224, 224), 101),
    "convnext_tiny": (from_timm("convnext_tiny"), (3, 224, 224), 101),
    "dinov2_small": (from_timm("vit_small_patch14_dinov2", img_size=224), (3, 224, 224), 101),
    "mobilenetv4_small": (from_timm("mobilenetv4_conv_small"), (3, 224, 224), 101),
    "efficientnetv2_s": (from_timm("tf_efficientnetv2_s"), (3, 300, 300), 101),
    "vgg16": (from_timm("vgg16"), (3, 224, 224), 101),
}


def torch_step(job: str, model: nn.Module, x: torch.Tensor, classes: int, mode: str, precision: str) -> Step:
    if mode != "nchw":
        model = model.to(memory_format=torch.channels_last)
        x = x.contiguous(memory_format=torch.channels_last)
    model.train(job == "train")
    forward = torch.compile(model, options={"freezing": job == "infer"}) if mode == "compile" else model
    optimiser = torch.optim.SGD(model.parameters(), 0.006, 0.9, nesterov=True, weight_decay=1e-4, fused=True)
    labels = torch.randint(classes, (len(x),))

    def infer() -> torch.Tensor:
        with torch.no_grad(), torch.autocast("cpu", enabled=precision == "bf16"):
            return forward(x)

    def train() -> None:
        optimiser.zero_grad()
        with torch.autocast("cpu", enabled=precision == "bf16"):
            loss = nn.functional.cross_entropy(forward(x), labels)
        loss.backward()
        optimiser.step()

    return train if job == "train" else infer


def ort_step(file: str, x: torch.Tensor, precision: str) -> Step:
    import onnxruntime
    from onnxruntime import quantization

    inputs = {"x": x.numpy()}
    if precision == "int8":
        batches = iter([inputs])
        reader = SimpleNamespace(get_next=lambda: next(batches, None))
        quantization.quant_pre_process(file, file, skip_symbolic_shape=True)
        quantization.quantize_static(file, file, reader, per_channel=True, activation_type=quantization.QuantType.QUInt8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(file, options)
    return lambda: session.run(None, inputs)


def openvino_step(file: str, x: torch.Tensor, precision: str) -> Step:
    os.environ["CI"] = os.environ["NNCF_CI"] = "true"  # turns their telemetry off
    import openvino

    inputs = {"x": x.numpy()}
    model = openvino.Core().read_model(file)
    if precision == "int8":
        import nncf

        with contextlib.redirect_stdout(sys.stderr):
            model = nncf.quantize(model, nncf.Dataset([inputs]), subset_size=1)
    hint = {} if precision == "int8" else {"INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32"}
    request = openvino.compile_model(model, "CPU", hint).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True)


def supports(job: str, mode: str, precision: str) -> bool:
    """The runtimes only infer, int8 is theirs alone, and ONNX Runtime has no bf16 convolution on x86."""
    if mode in RUNTIMES:
        return job == "infer" and (mode, precision) != ("ort", "bf16")
    return precision != "int8"


def make_step(job: str, network: str, batch: int, mode: str, precision: str, size: list[int] | None = None) -> Step:
    keep_freed_memory()
    build, shape, classes = NETWORKS[network]
    x = torch.rand(batch, shape[0], *(size or shape[1:]))
    if mode not in RUNTIMES:
        return torch_step(job, build(), x, classes, mode, precision)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        torch.onnx.export(build().eval(), (x,), file.name, input_names=["x"], dynamo=False)
        return (ort_step if mode == "ort" else openvino_step)(file.name, x, precision)


def keep_freed_memory() -> None:
    """Stop glibc returning activations to the kernel each step, as PyTorch's tuning advice has it."""
    m_trim_threshold, m_mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(m_mmap_max, 0)
    libc.mallopt(m_trim_threshold, 2**31 - 1)


def median_seconds(step: Step, budget: float, warm_up: int = 3) -> float:
    for _ in range(warm_up):
        step()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["train", "infer"])
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--modes", default="eager", help="nchw, eager (channels last), compile, ort, openvino")
    parser.add_argument("--precision", default="fp32", help="any of fp32, bf16, int8")
    parser.add_argument("--seconds", type=float, default=3)
    args = parser.parse_args()

    for precision in args.precision.split(","):
        for mode in args.modes.split(","):
            if not supports(args.job, mode, precision):
                continue
            step = make_step(args.job, args.network, args.batch, mode, precision)
            rate = args.batch / median_seconds(step, args.seconds)
            print(json.dumps({"job": args.job, "network": args.network, "batch": args.batch, "mode": mode,
                              "precision": precision, "images_per_second": round(rate, 1)}), flush=True)


if __name__ == "__main__":
    main()
