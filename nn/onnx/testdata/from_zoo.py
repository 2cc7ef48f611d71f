"""Writes networks as the ONNX model zoo spells them, with ONNX Runtime's answers.

python from_zoo.py found           the small ones that are committed, and NAME.output for each NAME.onnx there
python from_zoo.py FOLDER NAME...  the zoo's own graphs, which the onnx package ships, with random weights:
                                   bvlc_alexnet, inception_v1, inception_v2, squeezenet, shufflenet, densenet121...

The input, with its channels last, is sin(0), sin(1), sin(2) and so on, so no file holds it.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def draw(random: np.random.Generator, *shape: int) -> Any:
    """Filters that keep the size of their input; or values near 1, which suit a bias, a scale or a variance."""
    inputs = np.prod(shape[1:]) if shape[0] > 1 else shape[-1]
    values = random.normal(0, (1.5 / inputs) ** 0.5, shape) if len(shape) > 1 else random.uniform(0.5, 1.2, shape)
    return values.astype(np.float32)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []
        self.weights = partial(draw, np.random.default_rng(1))

    def __call__(self, operator: str, *operands: Any, outputs: int = 1, **attributes: Any) -> str:
        """Adds a node, whose operands are names or values, and gives the name of its first output."""
        name = f"{operator}{len(self.nodes)}"
        inputs = [x if isinstance(x, str) else f"{name}_{i}" for i, x in enumerate(operands)]
        for x, given in zip(operands, inputs, strict=True):
            if not isinstance(x, str):
                self.tensors.append(numpy_helper.from_array(np.asarray(x), given))
        self.nodes.append(helper.make_node(operator, inputs, [name + "'" * i for i in range(outputs)], **attributes))
        return name

    def save(self, path: Path, opset: int) -> None:
        """As in the zoo, the weights are inputs too."""
        inputs = [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in self.tensors]
        inputs.append(helper.make_tensor_value_info("data", TensorProto.FLOAT, [1, 3, 12, 12]))
        output = helper.make_tensor_value_info(self.nodes[-1].output[0], TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, path.stem, inputs, [output], self.tensors)
        onnx.save(helper.make_model(graph, ir_version=3, opset_imports=[helper.make_opsetid("", opset)]), path)


def caffe(opset: int) -> Graph:
    """What AlexNet, GoogLeNet, DenseNet and ShuffleNet took over from Caffe. Each set has the same weights."""
    g = Graph()
    weights = g.weights

    def legacy(**attributes: Any) -> dict[str, Any]:
        return attributes if opset < 7 else {}

    def reshape(x: Any, *shape: int) -> str:
        return g("Reshape", x, shape=shape) if opset < 5 else g("Reshape", x, np.array(shape))

    def per_channel(operator: str, x: str, k: Any) -> str:
        return g(operator, x, k, broadcast=1, axis=1) if opset < 7 else g(operator, x, g("Unsqueeze", k, axes=[1, 2]))

    x = g("LRN", g("Relu", g("Conv", "data", weights(6, 3, 3, 3), weights(6))), size=5, alpha=0.5, beta=0.75, bias=2.0)
    x = g("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[0, 0, 1, 1])
    y = g("Conv", x, weights(6, 3, 1, 1), group=2)
    y = g("BatchNormalization", y, *(weights(6) for _ in range(4)), **legacy(is_test=1, consumed_inputs=[0, 0, 0, 1, 1]))
    y = g("Relu", per_channel("Add", per_channel("Mul", y, weights(6)), weights(6)))
    y = reshape(g("Transpose", reshape(y, 1, 2, 3, 5, 5), perm=[0, 2, 1, 3, 4]), 1, 6, 5, 5)
    x = g("Concat", g("Sum", x, y, g("Conv", y, weights(6, 1, 3, 3), group=6, pads=[1] * 4)), x, axis=1)
    x = g("AveragePool", x, kernel_shape=[6, 6], pads=[0, 0, 1, 1])
    x = reshape(g("Dropout", x, outputs=2, ratio=0.4, **legacy(is_test=1)), 1, 12)
    g("Gemm", x, reshape(weights(1, 1, 5, 12), 5, 12), weights(5), transB=1, **legacy(broadcast=1))
    return g


def cast_to_half() -> Graph:
    """As the converters to float16 leave a file, with float32 at both ends."""
    g = Graph()
    weights = g.weights
    x = g("Conv", g("Cast", "data", to=TensorProto.FLOAT16), weights(6, 3, 3, 3).astype(np.float16))
    x = g("Flatten", g("GlobalMaxPool", g("Mul", x, g("Cast", np.float32(0.3), to=TensorProto.FLOAT16))))
    g("Cast", g("Gemm", x, weights(6, 5).astype(np.float16), weights(5).astype(np.float16)), to=TensorProto.FLOAT)
    last = g.tensors[-1]  # Some tools write a list of bits, and not bytes.
    last.CopyFrom(helper.make_tensor(last.name, last.data_type, last.dims, numpy_helper.to_array(last)))
    return g


def with_random_weights(name: str) -> onnx.ModelProto:
    """The package has a ConstantOfShape in place of each weight."""
    model = onnx.load(Path(onnx.__file__).parent / f"backend/test/data/light/light_{name}.onnx")
    shapes = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    weights = Graph().weights
    for node in [node for node in model.graph.node if node.op_type == "ConstantOfShape"]:
        model.graph.initializer.append(numpy_helper.from_array(weights(*shapes[node.input[0]]), node.output[0]))
        model.graph.node.remove(node)
    model.ir_version = 4  # From here on, a weight need not be an input.
    return model


def answer(path: Path) -> None:
    """Runs a model without its last softmax, which would hide most errors. An open size is 12x12."""
    model = onnx.load(path)
    if (last := model.graph.node[-1]).op_type == "Softmax":
        last.CopyFrom(helper.make_node("Identity", last.input, last.output))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (image,) = session.get_inputs()
    height, width = (size if isinstance(size, int) else 12 for size in image.shape[2:])
    x = np.sin(np.arange(height * width * 3)).reshape(1, height, width, 3).transpose(0, 3, 1, 2)
    (y,) = session.run(None, {image.name: x.astype(np.float16 if "16" in image.type else np.float32)})
    y.astype(np.float32).tofile(path.with_suffix(".output"))


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(3)
    out = Path(sys.argv[1])
    for architecture in sys.argv[2:]:
        onnx.save(with_random_weights(architecture), out / f"{architecture}.onnx")
        answer(out / f"{architecture}.onnx")
    if not sys.argv[2:]:
        cast_to_half().save(out / "half-inside.onnx", 13)
        caffe(9).save(out / "caffe.onnx", 9)
        caffe(3).save(out / "caffe.set3.onnx", 3)  # ONNX Runtime starts at set 7, so the other answers for it.
        for file in out.glob("*.onnx"):
            if "." not in file.stem:
                answer(file)
