"""Time the paths that a user takes, each beside a peer or a limit, in under six minutes on two cores.

    python bench/paths.py inputs --datasets DIR     # the first run makes the inputs from DIR/101_ObjectCategories
    python bench/paths.py inputs --only scan,stats

A command is timed as a whole process, with its files in the page cache. A ratio under 1 means that cnn
is the faster. "Engine" is `cnn bench`'s time for as many images, already decoded, and "Pillow" is a script
that decodes them on every core.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import image_sets
from commands import ROOT, Word, exported, output, seconds, timed
from confluent_kafka import Consumer, Producer, TopicPartition
from predict_peer import with_pillow
from serve import PARTITIONS

Row = tuple[str, float, str, float]  # the path, our seconds, what they are set against, and its seconds
PHOTO_MODEL, DIGIT_MODEL = "zoo/resnet18", "zoo/lenet5"
CLIENTS = 16


@contextmanager
def started(*command: Word) -> Iterator[Iterator[str]]:
    """Give a process's lines, and kill it afterwards."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout or iter([])
        finally:
            process.kill()


def first_line(*command: Word) -> None:
    with started(*command) as lines:
        next(lines)


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def call(address: str, path: str, bodies: list[bytes] | list[None]) -> None:
    """Make a request for each body, one after another on one connection."""
    connection = HTTPConnection(address)
    for body in bodies:
        connection.request("POST" if body else "GET", path, body)
        reply = connection.getresponse()
        if (text := reply.read()) and reply.status != 200:
            raise ConnectionError(text)
    connection.close()


def await_ready(address: str, probe: str = "/readyz") -> None:
    for _ in range(600):
        with suppress(ConnectionError):
            return call(address, probe, [None])
        time.sleep(0.05)
    sys.exit(f"no server became ready at {address}")


def decode_all(files: list[bytes], preprocess: dict[str, Any]) -> None:
    for file in files:
        with_pillow(file, preprocess)


def write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def fill_predictions(brokers: str, count: int) -> None:
    """Produce a prediction for each millisecond of some past minutes, and then a later one that closes their windows."""
    producer = Producer({"bootstrap.servers": brokers, "queue.buffering.max.messages": 0, "log_level": 0})
    top = [{"label": str(label), "probability": 0.123456} for label in range(5)]
    for i in range(count + 1):
        at = datetime.fromtimestamp(1.7e9 + i / 1000 + 3600 * (i == count), UTC).isoformat()
        value = {"id": f"{i}.png", "model": "m", "label": str(i % 10), "confidence": i % 997 / 997, "top": top, "time": at}
        producer.produce("predictions", json.dumps(value), partition=i % PARTITIONS)
    if producer.flush(60):
        sys.exit(f"the broker at {brokers} did not take the predictions")


def parse_predictions(brokers: str, count: int) -> None:
    brisk = {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 10, "enable.auto.commit": False, "log_level": 0}
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "peer", **brisk})
    consumer.assign([TopicPartition("predictions", partition, 0) for partition in range(PARTITIONS)])
    while count > 0:
        count -= len([json.loads(record.value() or b"") for record in consumer.consume(min(count, 1000), 1)])
    consumer.close()


@dataclass
class Bench:
    """Each method that PATHS names yields its rows."""

    cnn: Path
    inputs: Path
    scratch: Path
    shrink: int

    def files(self, name: str) -> list[Path]:
        return image_sets.files_of(self.inputs / name)

    def warm(self, names: list[str]) -> None:
        """Read large inputs into the page cache, or whoever goes first would pay for the disk."""
        for name in names:
            for file in self.files(name) or [self.inputs / name]:
                file.read_bytes()

    def peer(self, model: Word, path: Path, *flags: Word) -> float:
        about = exported(self.cnn, model, self.scratch)
        return seconds(sys.executable, ROOT / "bench/predict_peer.py", path, "--model", about, *flags)

    def engine(self, job: str, model: Word, batch: int, images: float) -> float:
        flags = ["--batch", str(batch), "--seconds", str(1 / self.shrink), "--precision", "fp32" if job == "infer" else "auto"]
        return float(images / json.loads(output(self.cnn, "bench", job, model, "--json", *flags))["images_per_second"])

    def training(self, name: str, *flags: Word) -> float:
        command: list[Word] = [self.cnn, "train", "--data", self.inputs / name, "--epochs", "1"]
        return seconds(*command, "--out", self.scratch / "trained.zip", *flags)

    def library_seconds(self, model: str, files: list[Path]) -> dict[str, float]:
        """Also leaves the model in saved.zip."""
        output("go", "build", "-o", self.scratch / "library", "./bench/library")
        return dict(json.loads(output(self.scratch / "library", model, self.scratch / "saved.zip", *files)))

    def start(self) -> Iterator[Row]:
        for model, name in (DIGIT_MODEL, "few"), (PHOTO_MODEL, "jpegs"):
            file = self.files(name)[0]
            ours = seconds(self.cnn, "predict", "--model", model, file)
            yield f"Start to first prediction, {Path(model).name}", ours, "Pillow, ONNX Runtime", self.peer(model, file)

    def scan(self) -> Iterator[Row]:
        listers: dict[str, list[Word]] = {"": ["find"], ".zip": [sys.executable, "-m", "zipfile", "-l"], ".tar": ["tar", "tf"]}
        idle = seconds(self.cnn, "predict", "--model", DIGIT_MODEL, self.files("few")[0])
        for name in "few", "many":
            count = len(self.files(name))
            for suffix, lister in listers.items():
                source, tool = self.inputs / f"{name}{suffix}", "zipfile" if suffix == ".zip" else lister[0]
                ours = timed(first_line, self.cnn, "predict", "--model", DIGIT_MODEL, source)
                path = f"Scan {count:,} files in a {suffix[1:] or 'folder'}, to the first prediction"
                yield path, ours, f"`{tool}`, plus `predict` on one file", seconds(*lister, source) + idle
        pillow = self.peer(DIGIT_MODEL, self.inputs / "many", "--only-decode", "--batch", "512")
        for suffix in listers:
            ours = seconds(self.cnn, "inspect", self.inputs / f"many{suffix}")
            yield f"`inspect` {count:,} PNGs in a {suffix[1:] or 'folder'}", ours, "Pillow, from the folder", pillow

    def classes(self) -> Iterator[Row]:
        for name in "2-classes", "1000-classes":
            path = f"`train` one epoch, {len(self.files(name)):,} JPEGs in {len(os.listdir(self.inputs / name)):,} classes"
            ours = self.training(name, "--arch", "small", "--size", "64x64", "--augment", "flip,warp=0.12")
            flags = ["--epochs", "1", "--warp", "0.12"]
            peer = json.loads(output(sys.executable, ROOT / "bench/torch_fit.py", "folder", self.inputs / name, *flags))
            yield path, ours, "PyTorch, less its import", peer["seconds"]

    def epoch(self) -> Iterator[Row]:
        for name in "few", "many", "photos-420":
            kind, arch, batch = ("photos of 12 megapixels", "small", 8) if name == "photos-420" else ("PNGs", "lenet5", 512)
            count, ours = len(self.files(name)), self.training(name, "--arch", arch)
            pillow = self.peer(self.scratch / "trained.zip", self.inputs / name, "--only-decode", "--batch", str(batch))
            (self.scratch / "trained.json").unlink()
            limit = pillow + self.engine("train", arch, 64, 0.8 * count)
            yield f"`train` one epoch, {arch}, {count:,} {kind}", ours, "Pillow, plus engine", limit

    def files_of_models(self) -> Iterator[Row]:
        saved, copy, onnx = (self.scratch / name for name in ("saved.zip", "copy", "exported.onnx"))
        for model in DIGIT_MODEL, PHOTO_MODEL:
            ours, name = self.library_seconds(model, []), Path(model).name
            read = timed(lambda: zlib.crc32(saved.read_bytes()))
            write = timed(write_durably, copy, saved.read_bytes())
            yield f"`Model.Save`, {name}", ours["save"], "Write and sync its bytes", write
            yield f"`nn.Load`, {name}", ours["load"], "Read and checksum its bytes", read
            export = seconds(self.cnn, "export", "--model", saved, "--out", onnx)
            limit = seconds(self.cnn, "--version") + read + timed(write_durably, copy, onnx.read_bytes())
            yield f"`export`, {name}", export, "Start, read, write and sync", limit

    def quantize(self) -> Iterator[Row]:
        images = self.inputs / "calibration"
        ours = seconds(self.cnn, "quantize", "--model", PHOTO_MODEL, "--data", images, "--out", self.scratch / "int8.zip")
        peer = self.peer(PHOTO_MODEL, images, "--quantize", self.scratch / "int8.onnx")
        yield f"`quantize`, resnet18, {len(self.files('calibration'))} JPEGs", ours, "ONNX Runtime's `quantize_static`", peer

    def report(self) -> Iterator[Row]:
        if not (model := self.inputs / "tuned.zip").exists():
            flags: list[Word] = ["--data", self.inputs / "each-class", "--epochs", "1", "--freeze", "backbone"]
            output(self.cnn, "finetune", "--from", PHOTO_MODEL, *flags, "--out", model)
        command: list[Word] = [self.cnn, "eval", "--model", model, "--data", self.inputs / "jpegs"]
        path, plain = f"`eval`, resnet18, {len(self.files('jpegs'))} JPEGs", seconds(*command)
        yield path, plain, "Pillow, ONNX Runtime", self.peer(model, self.inputs / "jpegs")
        yield f"{path}, `--report`", seconds(*command, "--report", self.scratch / "report.html"), "`eval` alone", plain

    def http(self) -> Iterator[Row]:
        for model, name, count in (DIGIT_MODEL, "many", 4000), (PHOTO_MODEL, "jpegs", 160):
            bodies, address = [file.read_bytes() for file in self.files(name)[:count]], free_address()
            broker: list[Word] = ["--broker-listen", free_address(), "--broker-dir", self.scratch / f"broker-{name}"]
            with started(self.cnn, "serve", "--model", model, "--http", address, *broker):
                await_ready(address, "/readyz/kafka")  # Joining the group must not be timed.
                for clients in 1, CLIENTS:
                    ours = timed(self.call_together, address, "/v1/predict", bodies, clients)
                    empty = timed(self.call_together, address, "/healthz", [None] * len(bodies), clients)
                    path = f"HTTP, {Path(model).name}, {len(bodies):,} calls, {clients} at a time"
                    yield path, ours, "Empty calls, plus engine", empty + self.engine("infer", model, clients, len(bodies))

    @staticmethod
    def call_together(address: str, path: str, bodies: list[bytes] | list[None], clients: int) -> None:
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(lambda client: call(address, path, bodies[client::clients]), range(clients)))

    def stats(self) -> Iterator[Row]:
        count, brokers = 400_000 // self.shrink, free_address()
        with started(self.cnn, "broker", "--listen", brokers, "--dir", self.scratch / "broker"):
            fill_predictions(brokers, count)
            peer = timed(parse_predictions, brokers, count)  # First, since the broker trims what a group has committed.
            began, left = time.perf_counter(), count
            with started(self.cnn, "stats", "--json", "--brokers", brokers) as lines:
                while left > 0:
                    left -= json.loads(next(lines))["count"]
            yield f"`stats`, {count:,} predictions", time.perf_counter() - began, "confluent-kafka and `json.loads` alone", peer

    def library(self) -> Iterator[Row]:
        for model, name, count, batch in (DIGIT_MODEL, "many", 5000, 256), (PHOTO_MODEL, "jpegs", 256, 32):
            files = self.files(name)[:count]
            ours = self.library_seconds(model, files)
            preprocess = json.loads(exported(self.cnn, model, self.scratch).read_text())["preprocess"]
            pillow = timed(decode_all, [file.read_bytes() for file in files], preprocess)
            for manner, size, cores in ("together", batch, len(os.sched_getaffinity(0))), ("singly", 1, 1):
                path = f"`Predictor`, {Path(model).name}, {len(files):,} files {manner}"
                yield path, ours[manner], "Pillow, plus engine", pillow / cores + self.engine("infer", model, size, len(files))


PATHS = {
    "start": Bench.start,
    "scan": Bench.scan,
    "classes": Bench.classes,
    "epoch": Bench.epoch,
    "files": Bench.files_of_models,
    "quantize": Bench.quantize,
    "report": Bench.report,
    "http": Bench.http,
    "stats": Bench.stats,
    "library": Bench.library,
}


SETS = ["few", "many", "jpegs", "each-class", "calibration", "photos-420", "2-classes", "1000-classes"]
WARMED = {"scan": ["many", "many.zip", "many.tar"], "epoch": ["many", "photos-420"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    image_sets.add_flags(parser)
    parser.add_argument("--cnn", type=Path, default="cnn", help="the program (default: ./cnn)")
    parser.add_argument("--only", default=",".join(PATHS), metavar="NAMES", help="some of %(default)s; or none")
    args = parser.parse_args()
    names = [] if args.only == "none" else args.only.split(",")
    if unknown := set(names) - set(PATHS):
        parser.error(f"there is no path {', '.join(unknown)}; choose from {', '.join(PATHS)}")
    inputs = image_sets.make(args, SETS)
    print("| Path | cnn, s | Against | Its time, s | Ratio |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.cnn.resolve(), inputs, Path(scratch), args.shrink)
        for name in names:
            bench.warm(WARMED.get(name, []))
            for path, ours, against, theirs in PATHS[name](bench):
                print(f"| {path} | {ours:.3g} | {against} | {theirs:.3g} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
