"""Run a model zip in PyTorch, with nothing of ours, and print its probabilities as JSON.

    python predict.py model.zip picture.png > expected.json

It covers every built-in layer, and colour pictures that are squashed to size.
"""

import json
import sys
import zipfile
from typing import Any

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional


def pad(x: Tensor, settings: dict[str, Any], stride: list[int], value: float = 0) -> Tensor:
    if settings["padding"] == "same":
        axes = zip(x.shape[2:], settings["kernel"], stride, settings.get("dilation", [1, 1]), strict=True)
        rows, columns = (max((-(-n // s) - 1) * s + (k - 1) * d + 1 - n, 0) for n, k, s, d in axes)
        top, left, bottom, right = rows // 2, columns // 2, rows - rows // 2, columns - columns // 2
    else:
        top, left, bottom, right = settings["padding"]
    return functional.pad(x, (left, right, top, bottom), value=value)


def tokens(x: Tensor, settings: dict[str, Any], weights: dict[str, Tensor]) -> Tensor:
    rows, columns = settings["grid"]
    embedded, grid = weights["pos_embed"].tensor_split([-rows * columns], 1)
    grid = functional.interpolate(grid.mT.unflatten(2, (rows, columns)), x.shape[2:], mode="bicubic", antialias=True)
    leading = [weights[name] for name in ("cls_token", "reg_token") if name in weights]
    sequence = torch.cat([*leading, (x + grid).flatten(2).mT], 1)
    sequence[:, : embedded.shape[1]] += embedded
    return sequence.mT[:, :, None]


def run_layer(kind: str, settings: dict[str, Any], weights: dict[str, Tensor], inputs: list[Tensor]) -> Tensor:
    x, ceil = inputs[0], settings.get("ceil", False)
    stride = settings.get("stride", [1, 1] if kind == "conv" else settings.get("kernel", []))
    match kind:
        case "conv":
            dilation, groups = settings.get("dilation", 1), settings.get("groups", 1)
            x = pad(x, settings, stride)
            return functional.conv2d(x, weights["weight"], weights.get("bias"), stride, 0, dilation, groups)
        case "dense":
            return functional.linear(x.flatten(1), weights["weight"], weights.get("bias"))[..., None, None]
        case "batchnorm":
            return functional.batch_norm(x, **weights, eps=settings["epsilon"])  # type: ignore[arg-type]
        case "maxpool":
            return functional.max_pool2d(pad(x, settings, stride, -torch.inf), settings["kernel"], stride, ceil_mode=ceil)
        case "avgpool":
            counted = pad(torch.ones_like(x), settings, stride, float(settings.get("count_padding", False)))
            both = torch.cat([pad(x, settings, stride), counted])
            sums, counts = functional.avg_pool2d(both, settings["kernel"], stride, ceil_mode=ceil).chunk(2)
            return sums / counts
        case "globalavgpool":
            return x.mean((2, 3), keepdim=True)
        case "tokens":
            return tokens(x, settings, weights)
        case "attention":
            query, key, value = x[:, :, 0].unflatten(1, (3, settings["heads"], -1)).mT.unbind(1)
            return functional.scaled_dot_product_attention(query, key, value).mT.flatten(1, 2)[:, :, None]
        case "tokenpool":
            first, mean = x[..., :1], x[..., settings["prefix"] :].mean(3, keepdim=True)
            return torch.cat({"class": [first], "mean": [mean], "both": [first, mean]}[settings["pooling"]], 1)
        case "flatten":
            return x.flatten(1)[..., None, None]
        case "add":
            return x + inputs[1]
        case "multiply":
            return x * inputs[1]
        case "concat":
            return torch.cat(inputs, 1)
        case "dropout" | "identity":
            return x
    activated: Tensor = getattr(functional, kind)(x)
    return activated


def run_model(model_path: str, picture_path: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Give model.json, and each layer's result in order."""
    with zipfile.ZipFile(model_path) as archive:
        model = json.loads(archive.read("model.json"))
        state = safetensors.torch.load(archive.read("weights.safetensors"))
    pre = model["preprocess"]
    picture = Image.open(picture_path).convert("RGB").resize((pre["width"], pre["height"]), Image.Resampling.BILINEAR)
    pixels = (np.asarray(picture) / 255 - pre.get("mean", 0)) / pre.get("std", 1)
    x = torch.from_numpy(pixels).float().permute(2, 0, 1)[None]
    values = {"input": x.requires_grad_()}
    for layer in model["layers"]:
        weights = {key.rpartition(".")[2]: w for key, w in state.items() if key.rpartition(".")[0] == layer["name"]}
        x = run_layer(layer["type"], layer.get("settings", {}), weights, [values[name] for name in layer["inputs"]])
        values[layer["name"]] = x
    return model, values


def main() -> None:
    model, values = run_model(sys.argv[1], sys.argv[2])
    probabilities = (list(values.values())[-1].flatten() / model.get("temperature", 1)).softmax(0)
    print(json.dumps(dict(zip(model["labels"], probabilities.tolist(), strict=True))))


if __name__ == "__main__":
    main()
