"""Record what timm computes, for the zoo's tests to compare with.

timm_reference.py random FOLDER NAME...       a repository of random weights, with an input and its outputs
timm_reference.py pretrained FOLDER NAME...   an input and its outputs, from the hub's weights
timm_reference.py classify FOLDER NAME...     the class of each file in FOLDER/files.txt, by timm's own pipeline
timm_reference.py shapes FOLDER NAME...       FOLDER/timm_shapes.txt: a digest of each one's weight names and shapes

NAME@SIDE runs the model on pictures of that side.
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from timm.layers.grn import GlobalResponseNorm
from timm.models._hub import save_for_hf
from torch import nn


def randomise_norms(model: nn.Module, x: torch.Tensor) -> None:
    """Give every norm, layer scale and token values that matter, and that keep the outputs near 1."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d | nn.LayerNorm | GlobalResponseNorm):
            nn.init.uniform_(module.weight, 0.25, 0.75)
            nn.init.normal_(module.bias, 0, 0.2)
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    for name, parameter in model.named_parameters():
        if name.endswith(("gamma", "_token", "pos_embed")):
            nn.init.uniform_(parameter, -1, 1)
    if any(isinstance(module, nn.BatchNorm2d) for module in model.modules()):
        model.train()(x)


def record_outputs(name: str, side: int, folder: Path, pretrained: bool) -> None:
    model: Any = timm.create_model(name, pretrained=pretrained)
    if not pretrained:
        randomise_norms(model, torch.randn(2 if side >= 224 else 8, 3, side, side))
        save_for_hf(model, str(folder / name), safe_serialization=True)
        config = json.loads((folder / name / "config.json").read_text())
        config["pretrained_cfg"]["input_size"] = [3, side, side]
        (folder / name / "config.json").write_text(json.dumps(config))
    if hasattr(model, "pos_embed"):
        model.set_input_size(img_size=(side, side))
    x = torch.randn(2, 3, side, side)
    features = model.eval().forward_features(x)
    record = {"input": x.permute(0, 2, 3, 1), "outputs": model.forward_head(features)}
    if hasattr(model, "pos_embed"):
        record["both"] = torch.cat([features[:, 0], features[:, model.num_prefix_tokens :].mean(1)], 1)
    save_file({key: value.contiguous() for key, value in record.items()}, folder / f"{name}.outputs")


def shapes_digest(name: str) -> str:
    """Dimensions of 1 are left out, since a linear layer may be a 1x1 convolution."""
    with torch.device("meta"):
        weights = timm.create_model(name, num_classes=10).state_dict()
    lines = [
        " ".join([key, *(str(n) for n in tensor.shape if n != 1)])
        for key, tensor in weights.items()
        if not key.endswith("num_batches_tracked")
    ]
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:12]


def record_classes(name: str, folder: Path) -> None:
    model = timm.create_model(name, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    files = (folder / "files.txt").read_text().splitlines()
    classes: list[int] = []
    for start in range(0, len(files), 16):
        batch = torch.stack([transform(Image.open(file).convert("RGB")) for file in files[start : start + 16]])
        classes += model(batch.contiguous(memory_format=torch.channels_last)).argmax(1).tolist()
    (folder / f"{name}.json").write_text(json.dumps(classes))


def main() -> None:
    job, folder, *names = sys.argv[1:]
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    if job == "shapes":
        (Path(folder) / "timm_shapes.txt").write_text("".join(f"{name} {shapes_digest(name)}\n" for name in names))
        return
    for name in names:
        if job == "classify":
            record_classes(name, Path(folder))
        else:
            model, side = name.split("@")
            record_outputs(model, int(side), Path(folder), pretrained=job == "pretrained")


if __name__ == "__main__":
    main()
