"""The Python script that `cnn predict` is measured against, and its stand-ins for other commands.

It is what a careful team would write: JPEGs decoded at reduced size, by Pillow or OpenCV, and batched
ONNX Runtime on every core. It imports only the decoder that it uses, and heeds no EXIF orientation.
"""

import argparse
import io
import json
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from glob import escape, glob
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

CORES, TOP = len(os.sched_getaffinity(0)), 5
Pixels = NDArray[np.uint8]  # at the network's size, [H,W] or [H,W,3]
Decoder = Callable[[bytes, dict[str, Any]], Pixels]


def kept_box(width: int, height: int, pre: dict[str, Any]) -> tuple[float, float, float, float]:
    """Give the left, top, right and bottom of what the network is shown."""
    if pre.get("fit") != "crop":
        return 0, 0, width, height
    scale = min(width / pre["width"], height / pre["height"]) * pre.get("crop_fraction", 1)
    left, top = (width - pre["width"] * scale) / 2, (height - pre["height"] * scale) / 2
    return left, top, width - left, height - top


def with_pillow(file: bytes, pre: dict[str, Any]) -> Pixels:
    import PIL.Image

    size, mode = (pre["width"], pre["height"]), "L" if pre["channels"] == 1 else "RGB"
    image: PIL.Image.Image = PIL.Image.open(io.BytesIO(file))
    image.draft(mode, size)
    if image.mode != mode:
        image = image.convert(mode)
    if image.size != size:
        image = image.resize(size, PIL.Image.Resampling[pre.get("filter", "bilinear").upper()], kept_box(*image.size, pre))
    return np.asarray(image)


def with_opencv(file: bytes, pre: dict[str, Any]) -> Pixels:
    """Resize with no anti-aliasing, which is quickest, and enough after a reduced decoding."""
    import cv2

    flags = cv2.IMREAD_IGNORE_ORIENTATION | (cv2.IMREAD_GRAYSCALE if pre["channels"] == 1 else cv2.IMREAD_COLOR_RGB)
    if file.startswith(b"\xff\xd8"):
        import PIL.Image  # OpenCV cannot read a header alone.

        width, height = PIL.Image.open(io.BytesIO(file)).size
        spare = min(width // pre["width"], height // pre["height"])
        reductions = (8, cv2.IMREAD_REDUCED_GRAYSCALE_8), (4, cv2.IMREAD_REDUCED_GRAYSCALE_4), (2, cv2.IMREAD_REDUCED_GRAYSCALE_2)
        flags |= next((flag for factor, flag in reductions if spare >= factor), 0)  # These bits serve colour too.
    image: Any = cv2.imdecode(np.frombuffer(file, np.uint8), flags)
    if image.shape[:2] != (pre["height"], pre["width"]):
        left, top, right, bottom = map(round, kept_box(image.shape[1], image.shape[0], pre))
        image = cv2.resize(image[top:bottom, left:right], (pre["width"], pre["height"]))
    return np.asarray(image)


DECODERS: dict[str, Decoder] = {"pillow": with_pillow, "opencv": with_opencv}


def to_tensor(images: list[Pixels], pre: dict[str, Any]) -> NDArray[np.float32]:
    """Return [N,C,H,W]."""
    pixels = np.stack(images).reshape(len(images), pre["height"], pre["width"], -1)
    x = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), dtype=np.float32)
    std = np.float32(pre.get("std", 1)).reshape(-1, 1, 1)
    x *= np.float32(pre.get("range", 1) / 255) / std
    x -= np.float32(pre.get("mean", 0)).reshape(-1, 1, 1) / std
    return x


def probabilities_of(session: ort.InferenceSession, x: NDArray[np.float32]) -> NDArray[np.float32]:
    logits = session.run(None, {"input": x})[0]
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def classify(session: ort.InferenceSession, x: NDArray[np.float32]) -> tuple[list[list[int]], list[list[float]]]:
    """Return each image's likeliest classes, and their probabilities."""
    probabilities = probabilities_of(session, x)
    best = np.argsort(-probabilities, axis=1)[:, :TOP]
    return best.tolist(), np.take_along_axis(probabilities, best, axis=1).tolist()


@cache
def open_session(path: str, threads: int) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Between runs, the cores are the decoders'.
    return ort.InferenceSession(path, options)


def load(decode: Decoder, pre: dict[str, Any], paths: list[str]) -> NDArray[np.float32]:
    images = []
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            images.append(decode(file.read(), pre))
    return to_tensor(images, pre)


def answer(model: dict[str, Any], threads: int, paths: list[str], x: NDArray[np.float32]) -> str:
    lines, labels = [], model["classes"]
    for path, best, shares in zip(paths, *classify(open_session(model["model"], threads), x), strict=True):
        top = [{"label": labels[i], "probability": p} for i, p in zip(best, shares, strict=True)]
        lines.append(json.dumps({"id": path, "label": top[0]["label"], "confidence": shares[0], "top": top}) + "\n")
    return "".join(lines)


def predict(model: dict[str, Any], decode: Decoder, paths: list[str]) -> str:
    return answer(model, 1, paths, load(decode, model["preprocess"], paths))


def only_decode(model: dict[str, Any], decode: Decoder, paths: list[str]) -> str:
    load(decode, model["preprocess"], paths)
    return ""


def in_processes(model: dict[str, Any], decode: Decoder, batches: list[list[str]], work: Any = predict) -> Iterator[str]:
    """A process for each core decodes and classifies, on one thread."""
    with multiprocessing.get_context("fork").Pool(CORES) as pool:  # The workers need not import again.
        yield from pool.imap(partial(work, model, decode), batches)


def in_threads(model: dict[str, Any], decode: Decoder, batches: list[list[str]]) -> Iterator[str]:
    """The same in threads, which share one session."""
    open_session(model["model"], 1)
    with ThreadPoolExecutor(CORES) as pool:
        yield from pool.map(partial(predict, model, decode), batches)


def in_pipeline(model: dict[str, Any], decode: Decoder, batches: list[list[str]]) -> Iterator[str]:
    """Threads decode a few batches ahead of one session, which has every core."""
    with ThreadPoolExecutor(CORES) as pool:
        ahead: deque[Future[NDArray[np.float32]]] = deque()
        for number, paths in enumerate(batches):
            while len(ahead) < min(2 * CORES, len(batches) - number):
                ahead.append(pool.submit(load, decode, model["preprocess"], batches[number + len(ahead)]))
            open_session(model["model"], CORES)
            yield answer(model, CORES, paths, ahead.popleft().result())


MANNERS: dict[str, Callable[..., Iterator[str]]] = {"processes": in_processes, "threads": in_threads, "pipeline": in_pipeline}


def quantize(model: dict[str, Any], decode: Decoder, batches: list[list[str]], out: Path) -> None:
    from onnxruntime.quantization import CalibrationDataReader, quantize_static

    class Reader(CalibrationDataReader):
        def get_next(self) -> dict[str, Any] | None:
            return {"input": load(decode, model["preprocess"], batches.pop())} if batches else None

    quantize_static(model["model"], out, Reader(), per_channel=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="an image, or a folder of class folders")
    parser.add_argument("--model", type=Path, required=True, help="what `cnn export --json` printed")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--decoder", choices=DECODERS, default="pillow")
    parser.add_argument("--manner", choices=MANNERS, default="processes", help="how it uses the cores; one batch is a pipeline")
    parser.add_argument("--most", type=int, metavar="N", help="take only the first images")
    parser.add_argument("--only-decode", action="store_true", help="run no network")
    parser.add_argument("--quantize", type=Path, metavar="FILE", help="calibrate on the images, and write an int8 model")
    args = parser.parse_args()
    model, decode = json.loads(args.model.read_text()), DECODERS[args.decoder]
    paths = sorted(glob(f"{escape(args.path)}/*/*"))[: args.most] if os.path.isdir(args.path) else [args.path]
    batches = [paths[i : i + args.batch] for i in range(0, len(paths), args.batch)]
    if args.decoder == "opencv":
        import cv2

        cv2.setNumThreads(0)  # Its own threads would compete with the script's.
    if args.quantize:
        return quantize(model, decode, batches, args.quantize)
    run = partial(in_processes, work=only_decode) if args.only_decode else MANNERS[args.manner if batches[1:] else "pipeline"]
    for lines in run(model, decode, batches):
        print(lines, end="")


if __name__ == "__main__":
    main()
