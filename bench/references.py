"""Check `cnn serve --images-from s3://...` on SeaweedFS: its rate beside inline images, and one answer each through kills.

    python bench/references.py --datasets DIR --weed PATH

DIR holds 101_ObjectCategories/, and PATH is SeaweedFS's program (conda-forge has it as `seaweedfs`). Kafka, the
store, the server and this script share the machine's cores and talk over loopback, so run it on a quiet one.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from commands import ROOT, Word
from confluent_kafka import Consumer, KafkaError, TopicPartition
from serve import PARTITIONS, Bench, run

KEY_ID, SECRET = "bench", "not-a-secret"
WAIT_SECONDS = 300


class Process:
    """A program that can be killed and started again."""

    def __init__(self, log: Path, *command: Word) -> None:
        self.log, self.command = log, command
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.running = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.log.parent)

    def close(self) -> None:
        self.running.kill()
        self.running.wait()

    def until(self, what: str, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while not holds():
            if self.running.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"gave up waiting until {what}; the log ends:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.1)


def put(url: str, content: bytes) -> bool:
    try:
        urllib.request.urlopen(urllib.request.Request(url, content, method="PUT"), timeout=30).close()
    except OSError:
        return False
    return True


@contextmanager
def seaweed(weed: Path, scratch: Path, port: int, objects: dict[str, Path]) -> Iterator[Process]:
    """Run a store that checks signatures, with the objects in s3://shop/photos, and point AWS's settings at it."""
    identity = {"name": "bench", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Read"]}
    (scratch / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (scratch / "store").mkdir()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    flags = (
        "-ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=store -master.peers=none -master.telemetry=false -master.volumeSizeLimitMB=1024"
    )
    flags += f" -master.port={port} -volume.port={port + 1} -filer.port={port + 2} -s3.port={port + 3} -s3.port.iceberg=0"
    flags += " -s3 -s3.config=s3.json -s3.localSocket=s3.sock -filer.localSocket=filer.sock"
    os.environ.update(AWS_ENDPOINT_URL=f"http://127.0.0.1:{port + 3}", AWS_ACCESS_KEY_ID=KEY_ID, AWS_SECRET_ACCESS_KEY=SECRET)
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull)
    with closing(Process(scratch / "store.log", weed, "server", *flags.split())) as store:
        for key, path in objects.items():
            url = f"http://127.0.0.1:{port + 2}/buckets/shop/photos/{quote(key)}"
            store.until(f"the store takes {key}", partial(put, url, path.read_bytes()))
        yield store


def read_all(brokers: str, topic: str) -> list[dict[str, Any]]:
    """Return a topic's committed records."""
    with closing(Consumer({"bootstrap.servers": brokers, "group.id": "reader", "enable.partition.eof": True})) as reader:
        reader.assign([TopicPartition(topic, i, 0) for i in range(PARTITIONS)])
        records, ended = [], set[int | None]()
        while len(ended) < PARTITIONS:
            if (record := reader.poll(60)) is None:
                sys.exit(f"{topic} cannot be read to its end")
            elif (error := record.error()) is None:
                records.append(json.loads(record.value() or b""))
            elif error.code() == KafkaError._PARTITION_EOF:
                ended.add(record.partition())
        return records


def through_kills(bench: Bench, command: list[Word], topic: str, count: int, store: Process, kills: int) -> dict[str, float]:
    """Kill the server and the store in turn, evenly over the backlog, and fail unless each record has one prediction."""
    group = out = bench.new_topic()
    errors, chance = bench.new_topic(), random.Random(1)
    command = [
        *command,
        "--brokers",
        bench.brokers,
        "--topic",
        topic,
        "--out-topic",
        out,
        "--error-topic",
        errors,
        "--group",
        group,
    ]
    watcher = Consumer({"bootstrap.servers": bench.brokers, "group.id": group, "isolation.level": "read_uncommitted"})
    partitions, killed = [TopicPartition(topic, i) for i in range(PARTITIONS)], Counter[str]()

    def committed(least: float) -> bool:
        return sum(max(p.offset, 0) for p in watcher.committed(partitions, timeout=30)) >= least

    with closing(watcher), closing(Process(bench.scratch / "serve.log", *command)) as server:
        for turn in range(kills):
            server.until("the server has gone on", partial(committed, count * (turn + 1) / (kills + 2)))
            time.sleep(chance.uniform(0, 0.3))
            name, victim = ("store", store) if turn % 2 else ("server", server)
            victim.close()
            killed[name] += not committed(count)  # A kill after the end proves nothing.
            time.sleep(2 if victim is store else 0)
            victim.start()
        server.until("all is committed", partial(committed, count))
    answers, failed = Counter(answer["id"] for answer in read_all(bench.brokers, out)), read_all(bench.brokers, errors)
    if failed or answers != Counter(str(i) for i in range(count)):
        sys.exit(
            f"{count} records got {answers.total()} answers, {len(answers)} distinct, and {len(failed)} errors: {failed[:3]}"
        )
    return {"Records with exactly one answer": count} | {f"Kills of the {name}": n for name, n in killed.items()}


def measure(bench: Bench, args: argparse.Namespace) -> dict[str, float]:
    photos = sorted((args.datasets / "101_ObjectCategories").glob("*/*.jpg"))
    photos = random.Random(1).sample(photos, min(args.images, len(photos)))
    objects = {f"{path.parent.name}/{path.name}": path for path in photos}
    inline = bench.backlog([path.read_bytes() for path in photos], args.images)
    by_key = bench.backlog([json.dumps({"key": key}).encode() for key in objects], args.images)
    server = [*bench.ours(args.model), "--images-from", "s3://shop/photos"]
    with seaweed(args.weed, bench.scratch, args.port, objects) as store:
        turns = [[bench.throughput(server, topic, args.images) for topic in (inline, by_key)] for _ in range(args.turns)]
        figures = through_kills(bench, server, by_key, args.images, store, args.kills)
    if turns:
        whole, keyed = (statistics.median(rates) for rates in zip(*turns, strict=True))
        figures |= {"Inline, images/s": whole, "By key, images/s": keyed, "By key / inline": keyed / whole}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--datasets", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--weed", type=lambda text: Path(text).resolve(), default=shutil.which("weed"), help="else on the PATH")
    parser.add_argument("--brokers", help="a running cluster; else Apache Kafka is started on loopback")
    parser.add_argument("--cnn", type=lambda text: Path(text).resolve(), default=str(ROOT / "cnn"))
    parser.add_argument("--model", default="zoo/resnet18")
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=8, help="of the server and the store together")
    parser.add_argument("--turns", type=int, default=3, help="measurements of each rate, of which the median counts")
    parser.add_argument("--seconds", type=float, default=12, help="length of each measurement")
    parser.add_argument("--port", type=int, default=18330, help="the store takes four from here, and four from 10,000 above")
    args = parser.parse_args()
    if not args.weed:
        parser.error("name SeaweedFS's program with --weed")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not args.brokers:
            stack.callback(run, ROOT / "scripts/kafka.sh", "stop", scratch / "kafka")
            args.brokers = run(ROOT / "scripts/kafka.sh", "start", scratch / "kafka")
        figures = measure(Bench(args.cnn, args.brokers, scratch, args.seconds), args)
    print(
        "\n".join(["| Figure | Value |", "|---|--:|", *(f"| {name} | {round(value, 2):,} |" for name, value in figures.items())])
    )


if __name__ == "__main__":
    main()
