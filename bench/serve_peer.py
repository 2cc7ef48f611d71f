"""The Python consumer that `cnn serve` is measured against.

It is what a careful team would write: one process for each core, so that the interpreter's lock
is no limit; Pillow, decoding JPEGs at reduced size; batched ONNX Runtime; and offsets committed
after each batch is written. It delivers at least once, which costs less than transactions.
"""

import argparse
import json
import multiprocessing
import os
import signal
from datetime import UTC, datetime
from pathlib import Path

import onnxruntime as ort
from confluent_kafka import Consumer, Message, Producer
from predict_peer import classify, to_tensor, with_pillow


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
        pre = model["preprocess"]
        best, shares = classify(session, to_tensor([with_pillow(image.value() or b"", pre) for image in images], pre))
        now = datetime.now(UTC).isoformat()
        for image, row, share in zip(images, best, shares, strict=True):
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
