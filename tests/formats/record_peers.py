#!/usr/bin/env python3
"""Runs small models through TFLite Micro and LiteRT's reference kernels, and records them for peers_test.cpp.

Needs: pip install numpy ai-edge-litert tflite-micro

Each record is six blobs, each after its length in 4 bytes: a name, the model, its input, the outputs of TFLite Micro
and of LiteRT, and the shapes of LiteRT's. The last three are empty where a runtime lacks the case. A model with state
is run several times on its input. All outputs of all runs follow each other.
"""

import argparse
import struct
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from peer_cases import all_cases
from peer_edges import edge_cases
from peer_layers import layer_cases
from peer_models import Model
from peer_operators import operator_cases
from peer_transformers import transformer_cases
from tflite_micro.python.tflite_micro import runtime


def run_litert(model: Model, file: bytes) -> tuple[bytes, bytes]:
    kernels = OpResolverType.BUILTIN_REF if model.trusts_reference else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=file, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    outputs = b""
    for _ in range(model.runs):
        interpreter.set_tensor(0, model.input)
        interpreter.invoke()
        outputs += b"".join(interpreter.get_tensor(index).tobytes() for index in model.results())
    shapes = [f"[{'x'.join(map(str, interpreter.get_tensor(index).shape))}]" for index in model.results()]
    return outputs, "".join(shapes).encode()


def run_micro(model: Model, file: bytes) -> bytes:
    interpreter = runtime.Interpreter.from_bytes(file, arena_size=1 << 20)
    outputs = b""
    for _ in range(model.runs):
        interpreter.set_input(model.input, 0)
        interpreter.invoke()
        outputs += b"".join(interpreter.get_output(index).tobytes() for index in range(len(model.results())))
    return outputs


def blobs(seeds: int) -> Iterator[bytes]:
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        families = all_cases, operator_cases, layer_cases, edge_cases, transformer_cases
        for index, model in enumerate(chain.from_iterable(family(rng) for family in families)):
            file = model.file()
            yield f"{' then '.join(model.all_names())}, {model.input.dtype}, case {index} of seed {seed}".encode()
            yield file
            yield model.input.tobytes()
            yield run_micro(model, file) if model.runs_on_micro else b""
            yield from run_litert(model, file) if model.runs_on_litert else (b"", b"")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="more seeds make a wider search, too large to commit")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("peers.bin"))
    arguments = parser.parse_args()
    arguments.output.write_bytes(b"".join(struct.pack("<I", len(blob)) + blob for blob in blobs(arguments.seeds)))


if __name__ == "__main__":
    main()
