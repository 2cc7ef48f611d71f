"""The Python recipe for a few photos: a frozen backbone from timm, and scikit-learn's cross-validated logistic regression.

It learns from the class folders of TRAIN, and prints its accuracy on those of TEST.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BACKBONES = {"dinov2": "vit_small_patch14_dinov2.lvd142m", "convnext": "convnext_tiny.fb_in22k_ft_in1k"}


@torch.inference_mode()
def features(backbone: str, files: list[Path]) -> Any:
    """One row for each file, by timm's own preprocessing at 224 pixels. DINOv2 gives its class token and mean patch."""
    sized: dict[str, Any] = {"img_size": 224} if backbone == "dinov2" else {}
    model: Any = timm.create_model(BACKBONES[backbone], pretrained=True, num_classes=0, **sized).eval()
    model = model.to(memory_format=torch.channels_last)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | {"input_size": (3, 224, 224)})
    rows = []
    for first in range(0, len(files), 8):
        batch = torch.stack([transform(Image.open(file).convert("RGB")) for file in files[first : first + 8]])
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            x = model.forward_features(batch.to(memory_format=torch.channels_last))
            x = torch.cat([x[:, 0], x[:, 1:].mean(1)], 1) if backbone == "dinov2" else model.forward_head(x)
        rows.append(x.float().numpy())
    return np.concatenate(rows)


def classes_of(files: list[Path]) -> Any:
    return np.array([file.parent.name for file in files])


def accuracy(train: Any, train_classes: Any, test: Any, test_classes: Any) -> float:
    regression = LogisticRegressionCV(max_iter=1000, l1_ratios=(0,), scoring="accuracy", use_legacy_attributes=False)
    return float(make_pipeline(StandardScaler(), regression).fit(train, train_classes).score(test, test_classes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbone", choices=BACKBONES)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    args = parser.parse_args()
    train, test = sorted(args.train.glob("*/*")), sorted(args.test.glob("*/*"))
    x = features(args.backbone, train + test)
    print(accuracy(x[: len(train)], classes_of(train), x[len(train) :], classes_of(test)))


if __name__ == "__main__":
    main()
