#!/usr/bin/env python3
"""Runs small models through ONNX Runtime, or where it lacks something ONNX's reference, for onnx_records_test.cpp.

Needs: pip install numpy onnx onnxruntime

The file is a protobuf message whose field 1 repeats. In each of those, field 1 names the operators that are tested, 2
is the model, 3 repeats the inputs and 4 the outputs, as TensorProtos.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import graph_cases
import layer_cases as layers
import numpy as np
import quantized_cases as quantized
import tensor_cases as tensors
import transformer_cases as transformers
from models import Case, Maker
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

FAMILIES = (
    *(tensors.elementwise, tensors.activations, tensors.shapes, tensors.indexing, tensors.reductions, tensors.signals),
    *(layers.convolutions, layers.pooling, layers.resizing, layers.sampling, layers.matrices, layers.normalization),
    *(layers.recurrent, layers.attention, layers.fused, graph_cases.graphs),
    *(quantized.conversions, quantized.products, quantized.weightless, quantized.graphs),
    *(transformers.block_products, transformers.block_lookups, transformers.dequantized_weights),
    *(transformers.floats_of_8_bits, transformers.grouped_queries, transformers.quantized_layers),
    transformers.rotations,
)


def field(number: int, payload: bytes) -> bytes:
    header, length = bytearray([number << 3 | 2]), len(payload)
    while length >= 128:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length]) + payload


def outputs_of(case: Case) -> list[np.ndarray]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    feed = {value.name: array for value, array in zip(case.model.graph.input, case.inputs, strict=True)}
    if case.by_reference:
        return [np.asarray(output) for output in ReferenceEvaluator(case.model).run(None, feed)]
    return list(onnxruntime.InferenceSession((case.judge or case.model).SerializeToString(), options).run(None, feed))


def records(seeds: int) -> Iterator[bytes]:
    for seed in range(seeds):
        for index, family in enumerate(FAMILIES):
            for case in family(Maker(100 * seed + index)):
                parts = [field(1, case.name.encode()), field(2, case.model.SerializeToString())]
                for number, arrays in ((3, case.inputs), (4, outputs_of(case))):
                    parts += [field(number, numpy_helper.from_array(array).SerializeToString()) for array in arrays]
                yield field(1, b"".join(parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="more seeds make a wider search, too large to commit")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("records.bin"))
    arguments = parser.parse_args()
    arguments.output.write_bytes(b"".join(records(arguments.seeds)))


if __name__ == "__main__":
    main()
