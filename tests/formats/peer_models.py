"""Builds small .tflite files with one input."""

import copy
from typing import Any

import flatbuffers
import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

Array = npt.NDArray[Any]
Levels = tuple[Any, int] | None  # One scale or one per channel, and a zero point.


def table(kind: str, **fields: Any) -> Any:
    made = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        assert hasattr(made, name), f"{kind} has no field {name}"
        setattr(made, name, value)
    return made


class Model:
    def __init__(self, values: Array, levels: Levels) -> None:
        self.input = values
        self.runs_on_micro = values.dtype != np.uint8
        self.runs_on_litert = True
        self.trusts_reference = True  # Otherwise LiteRT runs its optimised kernel.
        self.runs = 1
        self.outputs: list[int] = []  # The last tensor, unless these are set.
        self.callees: list[Model] = []
        self.inputs = [0]
        self.names: list[str] = []
        self.operators: list[Any] = []
        self.tensors: list[Any] = []
        self.buffers = [table("Buffer")]
        self.last = self.tensor(values.shape, values.dtype, levels)

    def tensor(self, shape: tuple[int, ...], dtype: npt.DTypeLike, levels: Levels, axis: int = 0) -> int:
        name = dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper()
        entry = table("Tensor", shape=list(shape), type=getattr(schema.TensorType, name))
        if levels is not None:
            scales = np.atleast_1d(np.asarray(levels[0], np.float32))
            entry.quantization = table(
                "QuantizationParameters", scale=scales, zeroPoint=[levels[1]] * len(scales), quantizedDimension=axis
            )
        self.tensors.append(entry)
        return len(self.tensors) - 1

    def constant(self, values: Array, levels: Levels = None, axis: int = 0) -> int:
        index = self.tensor(values.shape, values.dtype, levels, axis)
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(table("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def integers(self, values: npt.ArrayLike) -> int:
        return self.constant(np.asarray(values, np.int32))

    def stored(self, shape: tuple[int, ...], kind: str, data: bytes, levels: Levels = None) -> int:
        """A constant that is no plain array."""
        index = self.constant(np.frombuffer(data, np.uint8), levels)
        self.tensors[index].shape, self.tensors[index].type = list(shape), getattr(schema.TensorType, kind)
        return index

    def variable(self, shape: tuple[int, ...], dtype: npt.DTypeLike, levels: Levels = None) -> int:
        index = self.tensor(shape, dtype, levels)
        self.tensors[index].isVariable = True
        self.runs = 3
        return index

    def call(self, name: str, inputs: list[int], outputs: list[int], options: str = "", **fields: Any) -> "Model":
        """A name with small letters is a custom operator's, and its options are `fields["custom"]`."""
        operator = table("Operator", inputs=inputs, outputs=outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = table(f"{options}Options", **fields)
        elif fields:
            operator.customOptions = np.frombuffer(fields["custom"], np.uint8)
        self.operators.append(operator)
        self.names.append(name)
        return self

    def then(
        self,
        name: str,
        inputs: list[int],
        shape: tuple[int, ...],
        levels: Levels,
        options: str = "",
        dtype: npt.DTypeLike | None = None,
        **fields: Any,
    ) -> "Model":
        self.last = self.tensor(shape, dtype or self.input.dtype, levels)
        return self.call(name, inputs, [self.last], options, **fields)

    def only_litert(self) -> "Model":
        self.runs_on_micro = False
        return self

    def only_micro(self) -> "Model":
        self.runs_on_litert = False
        return self

    def results(self) -> list[int]:
        return self.outputs or ([self.last] if self.inputs else [])

    def all_names(self) -> list[str]:
        return list(dict.fromkeys(name for part in (self, *self.callees) for name in part.names))

    def file(self) -> bytes:
        names, graphs, buffers = self.all_names(), [], []
        for part in copy.deepcopy((self, *self.callees)):
            for operator, name in zip(part.operators, part.names, strict=True):
                operator.opcodeIndex = names.index(name)
            for tensor in part.tensors:
                tensor.buffer += len(buffers) if tensor.buffer else 0
            buffers += part.buffers
            graphs.append(
                table(
                    "SubGraph",
                    tensors=part.tensors,
                    inputs=part.inputs,
                    outputs=part.results(),
                    operators=part.operators,
                )
            )
        codes = []
        for name in names:
            code = getattr(schema.BuiltinOperator, name if name.isupper() else "CUSTOM")
            custom = None if name.isupper() else name
            codes.append(
                table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127), customCode=custom)
            )
            codes[-1].version = 2 if name == "BROADCAST_TO" else 1
        builder = flatbuffers.Builder()
        model = table("Model", version=3, operatorCodes=codes, subgraphs=graphs, buffers=buffers)
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
