"""Writes two tiny vision transformers of timm's, as from_torch.py does: python from_vit.py FOLDER."""

import sys
from pathlib import Path

import torch
from from_torch import write
from timm.layers.config import set_fused_attn
from timm.models.vision_transformer import VisionTransformer

if __name__ == "__main__":
    torch.manual_seed(1)
    for name, plain in ("vit", True), ("registers", False):
        set_fused_attn(plain)
        net = VisionTransformer(
            (12, 16), 4, num_classes=3, embed_dim=16, depth=1, num_heads=2, mlp_ratio=1, init_values=None if plain else 0.5,
            reg_tokens=0 if plain else 2, no_embed_class=not plain, global_pool="token" if plain else "avg",
        )  # fmt: skip
        for weights in net.parameters():
            weights.data += 0.3 * torch.randn_like(weights)
        write(Path(sys.argv[1]), name, net, 12, 16, oldest=14)
