"""The Python script that `cnn predict` is measured against, and its stand-ins for other commands.

It is what a careful team would write: a process for each core, each with Pillow and batched ONNX
Runtime on one thread. Images that fill only one batch stay in one process, with every thread.
"""

import argparse
import json
import multiprocessing
import os
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from PIL import Image, JpegImagePlugin
from serve_peer import TOP, classify, decode

CORES = len(os.sched_getaffinity(0))


@cache
def open_session(path: str, threads: int) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    return ort.InferenceSession(path, options)


def predict(model: dict[str, Any], threads: int, paths: list[Path]) -> str:
    session = open_session(model["model"], threads)
    probabilities = classify(session, model["preprocess"], [path.read_bytes() for path in paths])
    best = np.argsort(-probabilities, axis=1)[:, :TOP]
    shares = np.take_along_axis(probabilities, best, axis=1)
    lines = []
    for path, row, share in zip(paths, best.tolist(), shares.tolist(), strict=True):
        top = [{"label": model["classes"][i], "probability": p} for i, p in zip(row, share, strict=True)]
        lines.append(json.dumps({"id": str(path), "label": top[0]["label"], "confidence": share[0], "top": top}) + "\n")
    return "".join(lines)


def only_decode(model: dict[str, Any], _threads: int, paths: list[Path]) -> str:
    for path in paths:
        decode(path.read_bytes(), model["preprocess"])
    return ""


def quantize(model: dict[str, Any], batches: list[list[Path]], out: Path) -> None:
    from onnxruntime.quantization import CalibrationDataReader, quantize_static

    pre = model["preprocess"]

    class Reader(CalibrationDataReader):
        def get_next(self) -> dict[str, Any] | None:
            if not batches:
                return None
            pixels = np.stack([decode(path.read_bytes(), pre) for path in batches.pop()])  # [N,H,W,3]
            x = (pixels / np.float32(255) - np.float32(pre["mean"])) / np.float32(pre["std"])
            return {"input": np.ascontiguousarray(x.transpose(0, 3, 1, 2))}

    quantize_static(model["model"], out, Reader(), per_channel=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="an image, or a folder of class folders")
    parser.add_argument("--model", type=Path, required=True, help="what `cnn export --json` printed")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--draft", action=argparse.BooleanOptionalAction, default=True, help="decode JPEGs at reduced size")
    parser.add_argument("--only-decode", action="store_true", help="run no network")
    parser.add_argument("--quantize", type=Path, metavar="FILE", help="calibrate on the images, and write an int8 model")
    args = parser.parse_args()
    if not args.draft:  # The base class's method does nothing.
        JpegImagePlugin.JpegImageFile.draft = Image.Image.draft  # type: ignore[method-assign]
    model = json.loads(args.model.read_text())
    paths = sorted(args.path.glob("*/*")) if args.path.is_dir() else [args.path]
    batches = [paths[i : i + args.batch] for i in range(0, len(paths), args.batch)]
    work = partial(only_decode if args.only_decode else predict, model)
    if args.quantize:
        quantize(model, batches, args.quantize)
    elif len(batches) == 1:
        print(work(CORES, paths), end="")
    else:
        with multiprocessing.get_context("fork").Pool(CORES) as pool:  # The workers need not import again.
            for lines in pool.imap(partial(work, 1), batches):
                print(lines, end="")


if __name__ == "__main__":
    main()
