"""Small ONNX models with their inputs, for record.py."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list[np.ndarray]
    by_reference: bool = False  # ONNX's reference evaluator judges it, since ONNX Runtime lacks something.
    judge: onnx.ModelProto | None = None  # An equal model, which is run in its place.


@dataclass
class Fixed:
    """An operand that exporters make an initializer."""

    array: np.ndarray


class Maker:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def several(self, count: int, low: int, high: int) -> list[int]:
        return [self.between(low, high) for _ in range(count)]

    def reals(self, *shape: int, low: float = -2, high: float = 2, dtype: Any = np.float32) -> np.ndarray:
        return np.asarray(self.rng.uniform(low, high, shape), dtype)

    def whole(self, *shape: int, low: int = -9, high: int = 9, dtype: Any = np.int64) -> np.ndarray:
        return np.asarray(self.rng.integers(low, high + 1, shape), dtype)

    def flags(self, *shape: int) -> np.ndarray:
        return self.whole(*shape, low=0, high=1, dtype=bool)

    def weights(self, *shape: int) -> Fixed:
        return Fixed(self.reals(*shape, low=-1, high=1))

    def maybe(self, operand: Any) -> Any:
        return self.pick(operand, None)

    def node(
        self,
        op: str,
        *operands: Any,
        outputs: int = 1,
        opset: int = 21,
        by_reference: bool = False,
        folds: bool = False,
        **attributes: Any,
    ) -> Case:
        """An array is an input, and None is left out. A number or a list is `Fixed`, and now and then an input too.

        With `folds`, it never is: records cannot hold inputs of all types.
        """
        names, inputs, initializers = [], {}, []
        for name, operand in zip("abcdefghijkl", operands, strict=False):
            names.append("" if operand is None else name)
            if isinstance(operand, int | float | list):
                array = np.array(operand)
                operand = Fixed(array.astype(np.float32 if array.dtype.kind == "f" and array.size else np.int64))
            if isinstance(operand, Fixed) and (folds or self.between(0, 5) > 0):
                initializers.append(numpy_helper.from_array(operand.array, name))
            elif operand is not None:
                inputs[name] = operand.array if isinstance(operand, Fixed) else operand
        domain, _, kind = op.rpartition(".")
        results = [f"y{index}" for index in range(outputs)]
        graph = helper.make_graph(
            [helper.make_node(kind, names, results, domain=domain or None, **attributes)],
            "g",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
                for name, array in inputs.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in results],
            initializers,
        )
        opsets = [helper.make_opsetid("", opset), *([helper.make_opsetid(domain, 1)] if domain else [])]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return Case(op, model, list(inputs.values()), by_reference)


def graph_case(
    name: str, nodes: str, inputs: dict[str, Any], fixed: dict[str, Any], outputs: str = "y", opset: int = 21
) -> Case:
    """From the nodes alone, in ONNX's text syntax. Each output's name is one letter."""
    graph = onnx.parser.parse_graph("g () => () {" + nodes + "}")
    for key, array in inputs.items():
        graph.input.append(
            helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        )
    graph.initializer.extend(numpy_helper.from_array(np.asarray(array), key) for key, array in fixed.items())
    graph.output.extend(helper.make_empty_tensor_value_info(key) for key in outputs)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return Case(name, helper.make_model(graph, opset_imports=opsets, ir_version=10), list(inputs.values()))


def written(name: str, text: str, inputs: Sequence[Any], opset: int = 21) -> Case:
    """From ONNX's text syntax. Local functions are in the domain `local`."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> g '
    return Case(name, onnx.parser.parse_model(header + text), [np.asarray(each) for each in inputs])
