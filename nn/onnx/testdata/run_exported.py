"""Checks each FOLDER/NAME.onnx, and runs it in ONNX Runtime on NAME.input to give NAME.output.

python run_exported.py FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

for path in sorted(Path(sys.argv[1]).glob("*.onnx")):
    print(path.name, flush=True)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    metadata = session.get_modelmeta().custom_metadata_map
    size = json.loads(metadata["cnn.preprocess"])
    images = np.fromfile(path.with_suffix(".input"), np.float32)
    images = images.reshape(-1, size["height"], size["width"], size["channels"]).transpose(0, 3, 1, 2)
    (logits,) = session.run(["logits"], {"input": images})
    assert logits.shape == (len(images), len(json.loads(metadata["cnn.labels"])))
    logits.tofile(path.with_suffix(".output"))
