"""Writes the onnx package's own test cases for the given operators, as models with one input.

    python operator_cases.py FOLDER OPERATOR...

A case feeds every operand at run time, where a network has one input. So each is written twice:
NAME.image.onnx takes the first operand as its input, and NAME.constant.onnx holds them all as
constants. NAME.image.input and NAME.output are float32, and NAME.shape is the output's shape.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases


def with_constants(model: onnx.ModelProto, operands: list[Any], inputs: int) -> onnx.ModelProto:
    """Keeps that many inputs, and makes the other operands constants."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for info, operand in zip(model.graph.input[inputs:], operands[inputs:], strict=True):
        copy.graph.initializer.append(numpy_helper.from_array(np.asarray(operand), info.name))
    del copy.graph.input[inputs:]
    if model.graph.node[0].op_type == "Split":  # A network has one output too.
        del copy.graph.output[1:]
    return copy


def with_stacked_input(model: onnx.ModelProto, operands: list[Any]) -> tuple[onnx.ModelProto, Any]:
    """Stacks two operands into one input, from which a convolution picks each out again."""
    copy = with_constants(model, operands, 2)
    shape = np.array(operands[0].shape, np.int64)
    stacked = np.concatenate([x.reshape(len(x), shape[1:2].prod(), 1, -1) for x in operands], axis=1)
    copy.graph.initializer.append(numpy_helper.from_array(shape, "shape"))
    for info, rows in zip(model.graph.input, np.split(np.eye(stacked.shape[1], dtype=np.float32), 2), strict=True):
        copy.graph.initializer.append(numpy_helper.from_array(rows[:, :, None, None], f"{info.name}.rows"))
        copy.graph.node.insert(0, helper.make_node("Reshape", [f"{info.name}.picked", "shape"], [info.name]))
        copy.graph.node.insert(0, helper.make_node("Conv", ["both", f"{info.name}.rows"], [f"{info.name}.picked"]))
    del copy.graph.input[:]
    copy.graph.input.append(helper.make_tensor_value_info("both", onnx.TensorProto.FLOAT, stacked.shape))
    return copy, stacked


def write(folder: Path, operators: list[str]) -> None:
    for case in collect_testcases():
        assert case.model is not None and case.data_sets is not None
        nodes, name = case.model.graph.node, case.name.removeprefix("test_")
        if len(nodes) != 1 or nodes[0].op_type not in operators or name.endswith("_expanded"):
            continue
        if not all(info.type.HasField("tensor_type") for info in case.model.graph.input):
            continue  # Identity of sequences and optionals, which cannot be constants.
        if nodes[0].op_type == "LayerNormalization":
            del case.model.graph.output[1:]  # Every case also asks for the statistics, as only training does.
        operands, outputs = (
            [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in tensors]
            for tensors in case.data_sets[0]
        )
        (folder / f"{name}.shape").write_text(json.dumps(outputs[0].shape))
        outputs[0].astype(np.float32).tofile(folder / f"{name}.output")
        onnx.save(with_constants(case.model, operands, 0), folder / f"{name}.constant.onnx")
        if not operands:
            continue
        model, image = with_constants(case.model, operands, 1), operands[0]
        joins = nodes[0].op_type in ("Add", "Sub", "Mul", "Concat")
        if joins and image.dtype == np.float32 and image.shape == operands[1].shape:
            model, image = with_stacked_input(case.model, operands)
        onnx.save(model, folder / f"{name}.image.onnx")
        if "float" in image.dtype.name:
            image.astype(np.float32).tofile(folder / f"{name}.image.input")


if __name__ == "__main__":
    write(Path(sys.argv[1]), sys.argv[2:])
