"""Print Grad-CAM by PyTorch's autograd, as JSON: a map for each class of a model zip.

    PYTHONPATH=../../../testdata/format1 python gradcam.py model.zip picture.png LAYER > maps.json
"""

import json
import sys

import torch
from predict import run_model


def main() -> None:
    model, values = run_model(sys.argv[1], sys.argv[2])
    sequences = [layer for layer in model["layers"] if layer["type"] == "tokens"]
    patches = values[sequences[0]["inputs"][0]][0, 0].numel() if sequences else 0
    features, logits = values[sys.argv[3]], list(values.values())[-1].flatten()
    maps = []
    for logit in logits - logits.mean():
        (gradient,) = torch.autograd.grad(logit, features, retain_graph=True)
        heat = (gradient[..., -patches:].mean((2, 3), keepdim=True) * features[..., -patches:]).sum(1).relu()
        maps.append([round(value, 5) for value in (heat / heat.max().clamp(min=1e-30)).flatten().tolist()])
    print(json.dumps({"layer": sys.argv[3], "maps": maps}))


if __name__ == "__main__":
    main()
