"""The Python consumer that `cnn serve` is measured against.

It is what a careful team would write: one process for each core, so that the interpreter's lock
is no limit; Pillow, decoding JPEGs at reduced size; batched ONNX Runtime; and offsets committed
after each batch is written. It delivers at least once, which costs less than transactions.
"""

import argparse
import io
import json
import multiprocessing
import os
import signal
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from confluent_kafka import Consumer, Message, Producer
from numpy.typing import NDArray
from PIL import Image

TOP = 5


def decode(file: bytes, pre: dict[str, Any]) -> NDArray[np.uint8]:
    """Return the picture at the network's size, [H,W] or [H,W,3]."""
    size, mode = (pre["width"], pre["height"]), "L" if pre["channels"] == 1 else "RGB"
    image: Image.Image = Image.open(io.BytesIO(file))
    image.draft(mode, size)
    if image.mode != mode:
        image = image.convert(mode)
    if image.size != size:
        width, height = image.size
        box = (0.0, 0.0, float(width), float(height))
        if pre.get("fit") == "crop":
            scale = min(width / size[0], height / size[1]) * pre.get("crop_fraction", 1)
            left, top = (width - size[0] * scale) / 2, (height - size[1] * scale) / 2
            box = (left, top, width - left, height - top)
        image = image.resize(size, Image.Resampling[pre.get("filter", "bilinear").upper()], box)
    return np.asarray(image)


def classify(session: ort.InferenceSession, pre: dict[str, Any], files: list[bytes]) -> NDArray[np.float32]:
    """Return probabilities, [N,classes]."""
    pixels = np.stack([decode(file, pre) for file in files]).reshape(len(files), pre["height"], pre["width"], -1)
    x = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), dtype=np.float32)
    x *= pre.get("range", 1) / 255
    x -= np.float32(pre.get("mean", 0)).reshape(-1, 1, 1)
    x /= np.float32(pre.get("std", 1)).reshape(-1, 1, 1)
    logits = session.run(None, {"input": x})[0]
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: NDArray[np.float32] = weights / weights.sum(axis=1, keepdims=True)
    return probabilities


def answer(image: Message, labels: list[str], best: list[int], shares: list[float], now: str) -> str:
    return json.dumps(
        {
            "id": (image.key() or b"").decode(),
            "model": "peer",
            "version": "0",
            "label": labels[best[0]],
            "confidence": shares[0],
            "top": [{"label": labels[i], "probability": p} for i, p in zip(best, shares, strict=True)],
            "time": now,
            "source": {"topic": image.topic(), "partition": image.partition(), "offset": image.offset()},
        }
    )


def work(args: argparse.Namespace) -> None:
    model = json.loads(Path(args.model).read_text())  # what `cnn export --json` printed
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model["model"], options)
    cluster = {"bootstrap.servers": args.brokers}
    consumer = Consumer(
        cluster
        | {
            "group.id": args.group,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "heartbeat.interval.ms": 200,  # The workers share out the partitions at once.
            "fetch.queue.backoff.ms": 10,  # The default idles for a second when the queue has been full.
        }
    )
    producer = Producer(cluster | {"linger.ms": 5, "compression.type": "lz4"})
    consumer.subscribe([args.topic])
    while True:
        if not (images := consumer.consume(args.batch, timeout=0.05)):
            continue
        probabilities = classify(session, model["preprocess"], [image.value() or b"" for image in images])
        best = np.argsort(-probabilities, axis=1)[:, :TOP]
        shares = np.take_along_axis(probabilities, best, axis=1)
        now = datetime.now(UTC).isoformat()
        for image, row, share in zip(images, best.tolist(), shares.tolist(), strict=True):
            value = answer(image, model["classes"], row, share, now)
            producer.produce(args.out_topic, value, image.key(), partition=image.partition() or 0)
        producer.flush()
        consumer.commit(asynchronous=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("brokers", "topic", "out-topic", "group", "model"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--batch", type=int, required=True)
    args = parser.parse_args()
    for _ in os.sched_getaffinity(0):
        multiprocessing.Process(target=work, args=(args,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.pause()  # Returning ends the workers.


if __name__ == "__main__":
    main()
