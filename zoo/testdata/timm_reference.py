"""Record what timm computes, for the zoo's tests to compare with.

timm_reference.py random FOLDER NAME...       weights, an input and its logits, from random weights
timm_reference.py pretrained FOLDER NAME...   an input and its logits, from the hub's weights
timm_reference.py classify FOLDER NAME...     the class of each file in FOLDER/files.txt, by timm's own pipeline
"""

import json
import sys
from pathlib import Path

import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn


def randomise_norms(model: nn.Module, x: torch.Tensor) -> None:
    """Give every norm a scale, a shift and statistics that matter, and that keep the logits near 1."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.uniform_(module.weight, 0.25, 0.75)
            nn.init.normal_(module.bias, 0, 0.2)
            module.momentum = None
    model.train()(x)


def record_logits(name: str, folder: Path, pretrained: bool) -> None:
    model = timm.create_model(name, pretrained=pretrained)
    x = torch.randn(2, 3, 224, 224)
    if not pretrained:
        randomise_norms(model, x)
        save_file(model.state_dict(), folder / f"{name}.weights")
    save_file({"input": x.permute(0, 2, 3, 1).contiguous(), "logits": model.eval()(x)}, folder / f"{name}.logits")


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
    for name in names:
        if job == "classify":
            record_classes(name, Path(folder))
        else:
            record_logits(name, Path(folder), pretrained=job == "pretrained")


if __name__ == "__main__":
    main()
