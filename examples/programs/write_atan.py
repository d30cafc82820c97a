"""Writes atan.tflite, the model of custom_operator.cpp. It needs LiteRT's schema: pip install ai-edge-litert."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tflite_writer import Subgraph, model_file

graph = Subgraph()
x = graph.tensor([5], np.float32, name="x")
one = graph.constant(np.ones(1, np.float32), name="one")
total = graph.tensor([5], np.float32, name="sum")
y = graph.tensor([5], np.float32, name="y")
graph.operator("ADD", [x, one], [total])
graph.operator("Atan", [total], [y])
graph.inputs, graph.outputs = [x], [y]
Path(__file__).with_name("atan.tflite").write_bytes(model_file(graph))
