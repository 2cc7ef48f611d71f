#!/usr/bin/env python3
"""Record PyTorch's losses over ten training steps, for pytorch_test.go.

Weights, images and labels come from a formula that the Go test shares, so only the losses are stored.

    python record_losses.py > losses.json
"""

import json
import math
from collections.abc import Callable

import numpy as np
import torch
from timm.layers import LayerNorm2d
from timm.models.convnext import ConvNeXtBlock
from torch import Tensor, nn

STEPS, BATCH, CLASSES = 10, 8, 10


def noise(count: int, salt: int) -> Tensor:
    """Values from 0 to 1, which a float32 holds exactly."""
    h = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(2654435761) + np.uint32(salt * 40503)
    h = (h ^ (h >> 15)) * np.uint32(2246822519)
    return torch.from_numpy(((h ^ (h >> 13)) >> 8) / 2**24)


def lenet5() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, CLASSES)),
    )


def cnn14() -> nn.Module:
    """For 36x52 images, with TensorFlow's "same" padding, and without the dropout."""

    def block(channels: int, stride: int, before: int) -> list[nn.Module]:
        padding = nn.ZeroPad2d((before, 2, before, 2))
        return [padding, nn.Conv2d(channels, 16, 5, stride), nn.BatchNorm2d(16), nn.ReLU()]

    return nn.Sequential(
        *(*block(3, 1, 2), *block(16, 1, 2), nn.AvgPool2d(2)),
        *(*block(16, 2, 1), nn.AvgPool2d(2, ceil_mode=True), nn.Flatten()),
        *(nn.Linear(16 * 5 * 7, 256), nn.Linear(256, CLASSES)),
    )


def convnext() -> nn.Module:
    """A block of each version, for 24x32 images."""
    return nn.Sequential(
        *(nn.Conv2d(3, 12, 4, 4), LayerNorm2d(12), ConvNeXtBlock(12, ls_init_value=0.5)),
        *(LayerNorm2d(12), nn.Conv2d(12, 20, 2, 2), ConvNeXtBlock(20, ls_init_value=None, use_grn=True)),
        *(nn.AdaptiveAvgPool2d(1), LayerNorm2d(20), nn.Flatten(), nn.Linear(20, CLASSES)),
    )


def losses(build: Callable[[], nn.Module], shape: tuple[int, int, int], optimiser_name: str) -> list[float]:
    model = build().double()
    layers = [layer for layer in model.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    for number, layer in enumerate(layers):
        bound = math.sqrt(3 / layer.weight[0].numel())
        for salt, parameter in enumerate(layer.parameters(), 2 * number):
            parameter.data = ((2 * noise(parameter.numel(), salt) - 1) * bound).view_as(parameter)
    optimiser: torch.optim.Optimizer
    if optimiser_name == "sgd":
        optimiser = torch.optim.SGD(model.parameters(), 0.003, 0.9, nesterov=True, weight_decay=0.01)
    else:
        optimiser = torch.optim.AdamW(model.parameters(), 0.0005, weight_decay=0.5)
    result = []
    for step in range(STEPS):
        salt = 100 + step % 3  # Three batches in turn, so that the loss falls.
        images = noise(BATCH * math.prod(shape), salt).view(BATCH, *shape).permute(0, 3, 1, 2)
        labels = (noise(BATCH, salt + 100) * CLASSES).long()
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(images.contiguous()), labels, label_smoothing=0.1)
        torch.autograd.backward(loss)
        optimiser.step()
        result.append(round(loss.item(), 6))
    return result


def main() -> None:
    networks = {"lenet5": (lenet5, (28, 28, 1)), "cnn14": (cnn14, (36, 52, 3)), "convnext": (convnext, (24, 32, 3))}
    recorded = {
        f"{name}/{optimiser}": losses(build, shape, optimiser)
        for name, (build, shape) in networks.items()
        for optimiser in ("sgd", "adamw")
    }
    print(json.dumps(recorded, indent=1))


if __name__ == "__main__":
    main()
