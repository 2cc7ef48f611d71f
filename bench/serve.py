"""Measure `cnn serve` beside a Python consumer, on Apache Kafka, in about two minutes.

    python bench/serve.py --datasets DIR

DIR holds mnist/ and 101_ObjectCategories/. The broker, the servers and this script share the
machine's cores, so run it on a quiet one.
"""

import argparse
import gzip
import io
import itertools
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from commands import ROOT, predict_rate
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from PIL import Image

PARTITIONS = 12
MAX_BYTES = 32 << 20
STICKY_SECONDS = 0.01
WARM_SECONDS = 12  # before latencies count: the broker compiles its code for many small requests meanwhile


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout.strip()


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


def digits(datasets: Path) -> list[bytes]:
    """Return MNIST's test digits as PNG files."""
    path = next((datasets / "mnist").glob("t10k-images*"))
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    files = []
    for pixels in np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 28, 28):
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        files.append(file.getvalue())
    return files


def produce_steadily(brokers: str, topic: str, files: list[bytes], rate: float, seconds: float) -> None:
    """Produce at a fixed rate, with the default linger. Each key is the time at which the client got its image."""
    producer = Producer({"bootstrap.servers": brokers})
    began, sent, images = time.monotonic(), 0, itertools.cycle(files)
    while (elapsed := time.monotonic() - began) < seconds:
        # One partition at a time, as the clients' sticky partitioners do, or each record would be a request.
        now, partition = repr(time.monotonic()), int(elapsed / STICKY_SECONDS) % PARTITIONS
        while sent < elapsed * rate:
            sent += 1
            producer.produce(topic, next(images), now, partition=partition)
        producer.poll(0)
        time.sleep(0.001)
    producer.flush()


@dataclass
class Bench:
    cnn: Path
    brokers: str
    scratch: Path
    seconds: float

    def new_topic(self) -> str:
        name, admin = (f"bench-{uuid.uuid4().hex[:8]}", AdminClient({"bootstrap.servers": self.brokers}))
        admin.create_topics([NewTopic(name, PARTITIONS, config={"max.message.bytes": str(MAX_BYTES)})])[name].result()
        return name

    def backlog(self, files: list[bytes], count: int) -> str:
        topic = self.new_topic()
        producer = Producer(
            {"bootstrap.servers": self.brokers, "queue.buffering.max.messages": 0, "message.max.bytes": MAX_BYTES}
        )
        for i, file in enumerate(itertools.islice(itertools.cycle(files), count)):
            producer.produce(topic, file, str(i), partition=i % PARTITIONS)
        producer.flush()
        return topic

    def ours(self, model: str) -> list[str | Path]:
        return [self.cnn, "serve", "--model", model]

    def peer(self, model: str, batch: int) -> list[str | Path]:
        onnx = self.scratch / f"{Path(model).stem}.onnx"
        about = onnx.with_suffix(".json")
        about.write_text(run(self.cnn, "export", "--json", "--model", model, "--out", onnx))
        return [sys.executable, ROOT / "bench/serve_peer.py", "--model", about, "--batch", str(batch)]

    def throughput(self, server: list[str | Path], topic: str, count: int) -> float:
        """Return images a second from commit to commit, after the first second's warm-up."""
        group = out = self.new_topic()
        watcher = Consumer({"bootstrap.servers": self.brokers, "group.id": group, "isolation.level": "read_uncommitted"})
        partitions = [TopicPartition(topic, i) for i in range(PARTITIONS)]
        commits: list[tuple[float, int]] = []
        with running(*server, "--brokers", self.brokers, "--topic", topic, "--out-topic", out, "--group", group) as process:
            deadline = time.monotonic() + 60
            while time.monotonic() < deadline and process.poll() is None:
                done = sum(max(p.offset, 0) for p in watcher.committed(partitions, timeout=30))
                if done > (commits[-1][1] if commits else 0):
                    commits.append((time.monotonic(), done))
                    deadline = commits[0][0] + 1 + self.seconds
                if done == count:
                    break
                time.sleep(0.05)
        watcher.close()
        warm = [commit for commit in commits if commit[0] >= commits[0][0] + 1]
        if len(warm) < 2:
            sys.exit(f"{server[1]} made too few commits to time: {commits}")
        return (warm[-1][1] - warm[0][1]) / (warm[-1][0] - warm[0][0])

    def latencies(self, model: str, files: list[bytes], rate: float) -> list[float]:
        """Return the seconds from produce to a committed answer that has been read, after a warm-up."""
        topic, out = self.new_topic(), self.new_topic()
        reader = Consumer({"bootstrap.servers": self.brokers, "group.id": "reader", "enable.auto.commit": False})
        reader.assign([TopicPartition(out, i, 0) for i in range(PARTITIONS)])
        load = multiprocessing.get_context("spawn").Process(
            target=produce_steadily, args=(self.brokers, topic, files, rate, WARM_SECONDS + self.seconds)
        )
        times: list[tuple[float, float]] = []
        with running(*self.ours(model), "--brokers", self.brokers, "--topic", topic, "--out-topic", out, "--group", out):
            time.sleep(2)
            load.start()
            heard = time.monotonic()
            while load.is_alive() or time.monotonic() - heard < 2:
                if answers := reader.consume(10_000, timeout=0.001):
                    heard = time.monotonic()
                    times += [(float(answer.key() or b""), heard) for answer in answers]
        reader.close()
        warm = min(times)[0] + WARM_SECONDS
        return [read - sent for sent, read in times if sent > warm]


def measure(bench: Bench, args: argparse.Namespace) -> dict[str, float]:
    files = digits(args.datasets)
    topic = bench.backlog(files, args.digits)
    ours = bench.throughput(bench.ours("zoo/lenet5"), topic, args.digits)
    peer = bench.throughput(bench.peer("zoo/lenet5", 512), topic, args.digits)
    p50, p99 = np.percentile(bench.latencies("zoo/lenet5", files, ours / 3), [50, 99]) * 1000
    figures = {"lenet5 cnn serve, images/s": ours, "lenet5 Python, images/s": peer, "lenet5 cnn serve / Python": ours / peer}
    figures |= {"lenet5 p50 at a third of capacity, ms": p50, "lenet5 p99 at a third of capacity, ms": p99}

    paths = sorted((args.datasets / "101_ObjectCategories").glob("*/*.jpg"))[::6]
    topic = bench.backlog([path.read_bytes() for path in paths], count := 4 * len(paths))
    ours = bench.throughput(bench.ours(args.photo_model), topic, count)
    peer = bench.throughput(bench.peer(args.photo_model, 16), topic, count)
    predict = predict_rate(bench.cnn, args.photo_model, paths)
    name = Path(args.photo_model).stem
    figures |= {f"{name} cnn serve, images/s": ours, f"{name} Python, images/s": peer, f"{name} cnn serve / Python": ours / peer}
    return figures | {f"{name} cnn predict, images/s": predict, f"{name} cnn serve / cnn predict": ours / predict}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--datasets", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--brokers", help="a running cluster; else one is started on loopback")
    parser.add_argument("--cnn", type=lambda text: Path(text).resolve(), help="the binary; else it is built")
    parser.add_argument("--photo-model", default="zoo/resnet18")
    parser.add_argument("--digits", type=int, default=1_000_000, help="size of the backlog for lenet5")
    parser.add_argument("--seconds", type=float, default=12, help="length of each measurement")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not args.cnn:
            run("go", "build", "-o", scratch / "cnn", "./cmd/cnn")
        if not args.brokers:
            stack.callback(run, ROOT / "scripts/kafka.sh", "stop", scratch / "kafka")
            args.brokers = run(ROOT / "scripts/kafka.sh", "start", scratch / "kafka")
        figures = measure(Bench(args.cnn or scratch / "cnn", args.brokers, scratch, args.seconds), args)
    rows = (f"| {name} | {value:,.2f} |" for name, value in figures.items())
    print(json.dumps(figures) if args.json else "\n".join(["| Figure | Value |", "|---|--:|", *rows]))


if __name__ == "__main__":
    main()
