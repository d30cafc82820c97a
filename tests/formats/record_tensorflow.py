#!/usr/bin/env python3
"""Runs small graphs through TensorFlow, and records them for tensorflow_test.cpp.

Needs: pip install tensorflow-cpu

Most graphs leave out the attributes that have their defaults, and some are text.
"""

import argparse
import os
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # For NCHW on a CPU.
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"

import named_records
import numpy as np
import tensorflow as tf
import tensorflow_cases
import tensorflow_flow_cases
from tensorflow.python.framework import op_def_registry
from tensorflow_graphs import Maker

CASES = [*tensorflow_cases.CASES, *tensorflow_flow_cases.CASES]


def outputs_of(graph_def, inputs, names):
    """Without the optimiser, so that each operator's own kernel runs."""
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        tf.import_graph_def(graph_def, name="")
        feeds = {f"{name}:0": array.item() if array.dtype.kind == "S" else array for name, array in inputs.items()}
        return {name: np.asarray(session.run(f"{name}:0", feeds)) for name in names}


def strip_defaults(graph_def):
    for node in graph_def.node:
        definition = op_def_registry.get(node.op)
        for attribute in definition.attr if definition else []:
            if attribute.HasField("default_value") and node.attr.get(attribute.name) == attribute.default_value:
                del node.attr[attribute.name]


def record(index, case, seed):
    maker = Maker(1000 * seed + index)
    tf.compat.v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        results = case(maker)
        results = results if isinstance(results, list | tuple) else [results]
        names = [tf.identity(result, name=f"y{place}").op.name for place, result in enumerate(results)]
    graph_def = maker.finished(graph.as_graph_def(), names)
    outputs = outputs_of(maker.judge or graph_def, maker.inputs, names)
    if index % 4 != 3:
        strip_defaults(graph_def)
    file = (
        str(graph_def).encode()
        if maker.as_text or index % 16 == 15
        else graph_def.SerializeToString(deterministic=True)
    )
    return named_records.record(case.__name__, file, b"", maker.inputs, outputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=1, help="more seeds make a wider search, too large to commit")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("tensorflow.bin"))
    args = parser.parse_args()
    records = (record(index, case, seed) for seed in range(args.seeds) for index, case in enumerate(CASES))
    args.output.write_bytes(b"".join(records))


if __name__ == "__main__":
    main()
