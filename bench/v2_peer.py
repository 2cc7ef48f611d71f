"""The Python server that `cnn serve`'s /v2 is measured against.

It is what a careful team would write: aiohttp, JPEGs decoded at reduced size, and a thread for each core that
takes whatever requests are waiting as one batch for ONNX Runtime. The decoders and the network release the
interpreter's lock. It does the least that the benchmark needs: one image a request, in binary, with no checks.
"""

import argparse
import asyncio
import json
import struct
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from aiohttp import web
from numpy.typing import NDArray
from predict_peer import CORES, DECODERS, open_session, probabilities_of, to_tensor

JSON_LENGTH = "Inference-Header-Content-Length"


class Server:
    def __init__(self, model: dict[str, Any], decoder: str, batch: int) -> None:
        self.model, self.decode, self.batch = model, DECODERS[decoder], batch
        self.session = open_session(model["model"], 1)
        self.waiting: asyncio.Queue[tuple[bytes, asyncio.Future[NDArray[np.float32]]]] = asyncio.Queue()

    def predict(self, files: list[bytes]) -> NDArray[np.float32]:
        pre = self.model["preprocess"]
        return probabilities_of(self.session, to_tensor([self.decode(file, pre) for file in files], pre))

    async def work(self) -> None:
        while True:
            taken = [await self.waiting.get()]
            while len(taken) < self.batch and not self.waiting.empty():
                taken.append(self.waiting.get_nowait())
            rows = await asyncio.to_thread(self.predict, [file for file, _ in taken])
            for (_, answer), row in zip(taken, rows, strict=True):
                answer.set_result(row)

    async def infer(self, request: web.Request) -> web.Response:
        body, start = await request.read(), int(request.headers[JSON_LENGTH])
        size = json.loads(body[:start])["inputs"][0]["parameters"]["binary_data_size"]
        answer = asyncio.get_running_loop().create_future()
        self.waiting.put_nowait((body[start + 4 : start + size], answer))
        row = await answer
        label = self.model["classes"][row.argmax()].encode()
        tensors = [
            ("label", "BYTES", [1], struct.pack("<I", len(label)) + label),
            ("confidence", "FP32", [1], row.max().tobytes()),
            ("probabilities", "FP32", [1, len(row)], row.tobytes()),
        ]
        outputs = [
            {"name": name, "datatype": datatype, "shape": shape, "parameters": {"binary_data_size": len(data)}}
            for name, datatype, shape, data in tensors
        ]
        text = json.dumps({"model_name": request.match_info["model"], "outputs": outputs}).encode()
        return web.Response(body=b"".join([text, *(data for *_, data in tensors)]), headers={JSON_LENGTH: str(len(text))})

    async def ready(self, _: web.Request) -> web.Response:
        return web.Response()

    async def serve(self, host: str, port: str) -> None:
        app = web.Application(client_max_size=32 << 20)
        app.add_routes([web.post("/v2/models/{model}/infer", self.infer), web.get("/readyz", self.ready)])
        await (runner := web.AppRunner(app, access_log=None)).setup()
        await web.TCPSite(runner, host, int(port)).start()
        await asyncio.gather(*(self.work() for _ in range(CORES)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="what `cnn export --json` printed")
    parser.add_argument("--http", required=True, metavar="HOST:PORT")
    parser.add_argument("--decoder", choices=DECODERS, required=True)
    parser.add_argument("--batch", type=int, required=True, help="the most images that one thread takes")
    args = parser.parse_args()
    cv2.setNumThreads(0)  # Its own threads would compete with the server's.
    asyncio.run(Server(json.loads(args.model.read_text()), args.decoder, args.batch).serve(*args.http.split(":")))


if __name__ == "__main__":
    main()
