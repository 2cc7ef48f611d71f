"""Call a server with Triton's and KServe's Python clients, as their users do. TestPythonClients runs this.

The folder holds the pictures, cert.pem, and expected.json with what the Go library makes of them.
"""

import asyncio
import base64
import json
import ssl
import sys
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest import TestCase

import httpx
import kserve
import numpy as np
import tritonclient.http as triton
from numpy.typing import NDArray
from PIL import Image
from tritonclient.utils import InferenceServerException

ADDRESS, FOLDER = sys.argv[1], Path(sys.argv[2])
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
PATHS = sorted(FOLDER.glob("*.png"))
FILES = np.array([path.read_bytes() for path in PATHS], dtype=object)
IN_BASE64 = np.array([base64.b64encode(file) for file in FILES], dtype=object)
TOKEN = {"Authorization": "Bearer secret"}
check = TestCase()


def trusting(**_: object) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=FOLDER / "cert.pem")


def tensor_of(pre: dict[str, Any]) -> NDArray[np.float32]:
    """Return [N,C,H,W]. The pictures have the model's size already."""
    pixels = np.stack([np.asarray(Image.open(path).convert("RGB")) for path in PATHS])
    return np.asarray(((pixels / 255 - pre["mean"]) / pre["std"]).transpose(0, 3, 1, 2), np.float32)


def check_outputs(label: NDArray[Any], confidence: NDArray[Any], probabilities: NDArray[Any]) -> None:
    check.assertEqual([text.decode() if isinstance(text, bytes) else text for text in label], EXPECTED["labels"])
    np.testing.assert_allclose(probabilities, EXPECTED["probabilities"], atol=1e-4)
    np.testing.assert_allclose(confidence, np.max(EXPECTED["probabilities"], axis=1), atol=1e-4)


def with_triton() -> NDArray[np.float32]:
    client = triton.InferenceServerClient(ADDRESS, ssl=True, ssl_context_factory=trusting, concurrency=4)
    check.assertTrue(client.is_server_live() and client.is_server_ready())
    check.assertTrue(client.is_model_ready("my pets", EXPECTED["version"], headers=TOKEN))
    check.assertFalse(client.is_model_ready("fish", headers=TOKEN))
    check.assertIn("binary_tensor_data", client.get_server_metadata(headers=TOKEN)["extensions"])
    metadata = client.get_model_metadata("my pets", headers=TOKEN)
    names = [output["name"] for output in metadata["outputs"]]
    check.assertEqual(names, ["label", "confidence", "probabilities"])
    tensor = tensor_of(metadata["parameters"]["preprocess"])
    check.assertEqual(metadata["inputs"][1]["shape"], [-1, *tensor.shape[1:]])

    def given(name: str, datatype: str, array: NDArray[Any], binary: bool = True) -> list[Any]:
        return [triton.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array, binary)]

    files = given("image", "BYTES", FILES)
    inputs = [files, given("image", "BYTES", FILES[:, None]), given("image", "BYTES", IN_BASE64, False)]
    inputs += [given("tensor", "FP32", tensor), given("tensor", "FP32", tensor, False)]
    forms = (True, True, True), (False, False, False), (True, False, True)
    outputs = [None, *(list(map(triton.InferRequestedOutput, names[::-1], form)) for form in forms)]
    for each, asked, compression in product(inputs, outputs, (None, "gzip", "deflate")):
        options = {"request_compression_algorithm": compression, "response_compression_algorithm": compression}
        result = client.infer("my pets", each, outputs=asked, request_id="café", headers=dict(TOKEN), **options)
        check_outputs(*map(result.as_numpy, names))
        check.assertEqual((result.get_response()["id"], result.get_response()["model_version"]), ("café", EXPECTED["version"]))
    for pending in [client.async_infer("my pets", files, EXPECTED["version"], headers=dict(TOKEN)) for _ in range(8)]:
        check_outputs(*map(pending.get_result().as_numpy, names))

    infer = partial(client.infer, model_name="my pets", inputs=files, headers=dict(TOKEN))
    for message, call in {
        "401.*token": partial(infer, headers={}),
        "404.*my pets": partial(infer, model_name="fish"),
        "404.*no version": partial(infer, model_version="7"),
        "404.*no model": partial(client.get_model_metadata, "fish", headers=TOKEN),
        "404.*no call": partial(client.get_model_config, "my pets", headers=TOKEN),
        "400.*no such input": partial(infer, inputs=given("photo", "BYTES", FILES)),
        "400.*exactly one": partial(infer, inputs=files + given("tensor", "FP32", tensor)),
        "400.*must be FP32": partial(infer, inputs=given("tensor", "FP64", tensor.astype(np.float64))),
        "400.*shape": partial(infer, inputs=given("tensor", "FP32", tensor.transpose(0, 2, 3, 1))),
        "400.*finite": partial(infer, inputs=given("tensor", "FP32", tensor * np.nan)),
        "400.*image 1": partial(infer, inputs=given("image", "BYTES", np.array([FILES[0], b"garbage"], dtype=object))),
        "400.*no output": partial(infer, outputs=[triton.InferRequestedOutput("logits")]),
        "400.*classification": partial(infer, outputs=[triton.InferRequestedOutput("probabilities", class_count=2)]),
    }.items():
        check.assertRaisesRegex(InferenceServerException, message, call)
    check_outputs(*map(infer().as_numpy, names))
    client.close()
    return tensor


async def with_kserve(tensor: NDArray[np.float32]) -> None:
    url = f"https://{ADDRESS}"
    async with kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2", verify=trusting())) as client:
        check.assertTrue(await client.is_server_live(url) and await client.is_server_ready(url))
        check.assertTrue(await client.is_model_ready(url, "my pets", headers=TOKEN))
        check.assertFalse(await client.is_model_ready(url, "fish", headers=TOKEN))

        async def infer(name: str, datatype: str, array: NDArray[Any], binary: bool, model: str = "my pets", **more: bool) -> Any:
            given = kserve.InferInput(name, list(array.shape), datatype)
            given.set_data_from_numpy(array, binary)
            return await client.infer(url, kserve.InferRequest(model, [given], "7", parameters=more), model, dict(TOKEN))

        inputs = [("image", "BYTES", FILES, True), ("image", "BYTES", IN_BASE64, False)]
        others = [("tensor", "FP32", tensor, True), ("tensor", "FP32", tensor, False)]
        for each, binary in product([*inputs, *others], (False, True)):
            response = await infer(*each, binary_data_output=binary)
            check_outputs(*(output.as_numpy() for output in response.outputs))
            check.assertEqual((response.id, response.model_name), ("7", "my pets"))
        with check.assertRaisesRegex(httpx.HTTPStatusError, "no model.*404"):
            await infer("image", "BYTES", FILES, True, "fish")
        with check.assertRaisesRegex(httpx.HTTPStatusError, "image 0.*400"):
            await infer("image", "BYTES", np.array([b"garbage"], dtype=object), True)


asyncio.run(with_kserve(with_triton()))
