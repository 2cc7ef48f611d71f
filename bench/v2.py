"""Measure /v2 of `cnn serve` beside `cnn predict` and a Python server, in under three minutes on two cores.

    python bench/v2.py --datasets DIR     # DIR holds 101_ObjectCategories/

Each client sends one JPEG a request, as tritonclient would, and its next when all three outputs have come. The clients
share the machine's cores, so their requests are built beforehand. The peer is v2_peer.py, with the fastest of its
decoders and batch sizes. The three then take turns, and each figure is the median of the turns.
"""

import argparse
import asyncio
import json
import statistics
import struct
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from commands import ROOT, Word, exported, output, predict_rate
from paths import await_ready, free_address, started
from predict_peer import CORES, DECODERS


def request_for(model: str, file: bytes) -> bytes:
    data = struct.pack("<I", len(file)) + file
    image = {"name": "image", "shape": [1], "datatype": "BYTES", "parameters": {"binary_data_size": len(data)}}
    text = json.dumps({"inputs": [image], "parameters": {"binary_data_output": True}}).encode()
    head = f"POST /v2/models/{model}/infer HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Content-Length: {len(text) + len(data)}\r\nInference-Header-Content-Length: {len(text)}\r\n\r\n"
    return head.encode() + text + data


@dataclass
class Answer:
    label: str
    seconds: float


async def call(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: bytes) -> Answer:
    began = time.perf_counter()
    writer.write(request)
    status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().strip().splitlines()
    headers = dict(line.split(": ", 1) for line in lines)
    body = await reader.readexactly(int(headers["content-length"]))
    if " 200 " not in status:
        raise ConnectionError(f"{status}: {body!r}")
    data = body[int(headers["inference-header-content-length"]) :]
    return Answer(data[4 : 4 + struct.unpack_from("<I", data)[0]].decode(), time.perf_counter() - began)


async def call_all(address: str, requests: list[bytes], clients: int) -> list[Answer]:
    left, answers = enumerate(requests), {}

    async def client() -> None:
        reader, writer = await asyncio.open_connection(*address.split(":"))
        for i, request in left:
            answers[i] = await call(reader, writer, request)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return [answers[i] for i in range(len(requests))]


@dataclass
class Run:
    rate: float
    answers: list[Answer]
    client_share: float  # of the machine's CPU time


def measure(server: list[Word], requests: list[bytes], clients: int) -> Run:
    address = free_address()
    with started(*server, "--http", address):
        await_ready(address)
        asyncio.run(call_all(address, requests[: 2 * clients], clients))  # to warm it up
        began, cpu = time.perf_counter(), time.process_time()
        answers = asyncio.run(call_all(address, requests, clients))
        seconds = time.perf_counter() - began
        return Run(len(requests) / seconds, answers, (time.process_time() - cpu) / seconds / CORES)


def fastest_peer(model: Path, requests: list[bytes], clients: int) -> list[Word]:
    peers: list[list[Word]] = [
        [sys.executable, ROOT / "bench/v2_peer.py", "--model", model, "--decoder", decoder, "--batch", str(batch)]
        for decoder, batch in product(DECODERS, {1, max(clients // CORES, 1)})
    ]
    return max(peers, key=lambda peer: measure(peer, requests, clients).rate)


def row(name: str, runs: list[Run], labels: list[str]) -> str:
    answers = [answer for run in runs for answer in run.answers]
    latency = statistics.quantiles([1000 * answer.seconds for answer in answers], n=100)
    same = statistics.mean(answer.label == label for answer, label in zip(answers, labels * len(runs), strict=True))
    rate, share = statistics.median(run.rate for run in runs), statistics.median(run.client_share for run in runs)
    return f"| {name} | {rate:,.1f} | {latency[49]:.0f}, {latency[98]:.0f} | {same:.1%} | {share:.1%} |"


def ratio(name: str, ours: list[Run], others: list[float]) -> str:
    ratios = [run.rate / other for run, other in zip(ours, others, strict=True)]
    return f"/v2 against {name}: **{statistics.median(ratios):.2f}** ({min(ratios):.2f}-{max(ratios):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--datasets", type=Path, required=True)
    parser.add_argument("--cnn", type=Path, default="cnn", help="the program (default: ./cnn)")
    parser.add_argument("--model", default="zoo/resnet18")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--images", type=int, default=800)
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    cnn, paths = args.cnn.resolve(), sorted((args.datasets.resolve() / "101_ObjectCategories").glob("*/*.jpg"))
    paths = paths[:: max(len(paths) // args.images, 1)][: args.images]
    requests = [request_for(Path(args.model).stem, path.read_bytes()) for path in paths]
    labels = [json.loads(line)["label"] for line in output(cnn, "predict", "--json", "--model", args.model, *paths).splitlines()]
    ours, theirs, predict = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        peer = fastest_peer(exported(cnn, args.model, Path(scratch)), requests[: len(requests) // 4], args.clients)
        for _ in range(args.turns):
            ours.append(measure([cnn, "serve", "--no-kafka", "--model", args.model], requests, args.clients))
            predict.append(predict_rate(cnn, args.model, paths))
            theirs.append(measure(peer, requests, args.clients))
    print("| Way | Images a second | Latency, ms: median, 99th percentile | Same label as `cnn predict` | Clients' CPU |")
    print("|---|--:|--:|--:|--:|")
    print(row("`cnn serve`, /v2", ours, labels), row(f"Python, {peer[-3]}, batch {peer[-1]}", theirs, labels), sep="\n")
    print(f"| `cnn predict` | {statistics.median(predict):,.1f} | | | |\n")
    print(ratio("`cnn predict`", ours, predict), ratio("Python", ours, [run.rate for run in theirs]), sep="\n")


if __name__ == "__main__":
    main()
