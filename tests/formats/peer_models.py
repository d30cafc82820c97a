"""Small .tflite files with one input, and how the peers are to run each."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples"))
from tflite_writer import Array, Levels, Subgraph, model_file, operator_names


class Model(Subgraph):
    def __init__(self, values: Array, levels: Levels) -> None:
        super().__init__()
        self.input = values
        self.runs_on_micro = values.dtype != np.uint8
        self.runs_on_litert = True
        self.trusts_reference = True  # Otherwise LiteRT runs its optimised kernel.
        self.runs = 1
        self.callees: list[Model] = []
        self.inputs = [0]
        self.last = self.tensor(values.shape, values.dtype, levels)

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
        self.operator(name, inputs, outputs, options, **fields)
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
        """The last tensor, unless `outputs` are set."""
        return self.outputs or ([self.last] if self.inputs else [])

    def all_names(self) -> list[str]:
        return operator_names([self, *self.callees])

    def file(self) -> bytes:
        return model_file(self, *self.callees, versions={"BROADCAST_TO": 2})
