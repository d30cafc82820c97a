"""Writes .tflite files, for the examples, the tests' records and the race. It needs: pip install ai-edge-litert"""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

Array = npt.NDArray[Any]
Levels = tuple[Any, int] | None  # One scale or one per channel, and a zero point.


class Subgraph:
    """Tensors are known by their numbers. An operator's name is the schema's, or with small letters, a custom one."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self.tensors: list[Any] = []
        self.buffers = [schema.BufferT()]
        self.operators: list[Any] = []
        self.operator_names: list[str] = []

    def tensor(
        self, shape: Sequence[int], dtype: npt.DTypeLike, levels: Levels = None, axis: int = 0, name: str | None = None
    ) -> int:
        """`dtype` is NumPy's, or the schema's name of a type."""
        kind = dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper()
        entry = schema.TensorT(name=name, shape=list(shape), type=getattr(schema.TensorType, kind))
        if levels is not None:
            scales = np.atleast_1d(np.asarray(levels[0], np.float32))
            entry.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[levels[1]] * len(scales), quantizedDimension=axis
            )
        self.tensors.append(entry)
        return len(self.tensors) - 1

    def constant(self, values: Array, levels: Levels = None, axis: int = 0, name: str | None = None) -> int:
        index = self.tensor(values.shape, values.dtype, levels, axis, name)
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def operator(self, name: str, inputs: list[int], outputs: list[int], options: str = "", **fields: Any) -> None:
        """`fields` fill the schema's table of `options`, such as "Conv2D". A custom operator's bytes are `custom`."""
        entry = schema.OperatorT(inputs=inputs, outputs=outputs)
        if options:
            entry.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            entry.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        elif fields:
            entry.customOptions = np.frombuffer(fields["custom"], np.uint8)
        self.operators.append(entry)
        self.operator_names.append(name)

    def results(self) -> list[int]:
        return self.outputs


def operator_names(subgraphs: Sequence[Subgraph]) -> list[str]:
    """Each once."""
    return list(dict.fromkeys(name for subgraph in subgraphs for name in subgraph.operator_names))


def operator_code(name: str, version: int) -> Any:
    code = getattr(schema.BuiltinOperator, name if name.isupper() else "CUSTOM")
    custom = None if name.isupper() else name
    return schema.OperatorCodeT(
        builtinCode=code, deprecatedBuiltinCode=min(code, 127), customCode=custom, version=version
    )


def model_file(*subgraphs: Subgraph, versions: Mapping[str, int] | None = None) -> bytes:
    """`versions` has the operators whose version is not 1."""
    names, tables = operator_names(subgraphs), []
    buffers: list[Any] = []
    for part in copy.deepcopy(subgraphs):
        for operator, name in zip(part.operators, part.operator_names, strict=True):
            operator.opcodeIndex = names.index(name)
        for tensor in part.tensors:
            tensor.buffer += len(buffers) if tensor.buffer else 0
        buffers += part.buffers
        tables.append(
            schema.SubGraphT(
                name=part.name,
                tensors=part.tensors,
                inputs=part.inputs,
                outputs=part.results(),
                operators=part.operators,
            )
        )
    codes = [operator_code(name, (versions or {}).get(name, 1)) for name in names]
    builder = flatbuffers.Builder()
    model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=tables, buffers=buffers)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
