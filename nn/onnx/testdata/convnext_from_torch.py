"""Writes a small ConvNeXt as from_torch.py writes its networks: python convnext_from_torch.py FOLDER"""

import sys
from pathlib import Path

import torch
from from_torch import write
from timm.layers import LayerNorm2d
from timm.models.convnext import ConvNeXtBlock
from torch import Tensor, nn


class ChannelsFirstNorm(nn.Module):
    """Layer norm as the authors of ConvNeXt wrote it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        mean = x.mean(1, keepdim=True)
        variance = (x - mean).pow(2).mean(1, keepdim=True)
        return self.weight[:, None, None] * ((x - mean) / torch.sqrt(variance + 1e-6)) + self.bias[:, None, None]


if __name__ == "__main__":
    torch.manual_seed(1)
    net = nn.Sequential(
        nn.Conv2d(3, 5, 4, 4),
        LayerNorm2d(5),
        ConvNeXtBlock(5, mlp_ratio=2, drop_path=0.1),
        ChannelsFirstNorm(5),
        nn.Conv2d(5, 6, 2, 2),
        ConvNeXtBlock(6, mlp_ratio=2, use_grn=True, ls_init_value=None),
        ConvNeXtBlock(6, mlp_ratio=2, use_grn=True, conv_mlp=True),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.LayerNorm(6),
        nn.Linear(6, 5),
    )
    for weights in net.parameters():
        if weights.ndim == 1:  # New norms and scales would hide a mistake.
            nn.init.uniform_(weights, 0.3, 1.3)
    write(Path(sys.argv[1]), "convnext", net, 16, 24)
