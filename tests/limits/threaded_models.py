"""threaded_models.py FOLDER   writes small models for sessions.cpp: several formats, and every kind of block."""

import sys
from pathlib import Path

import graphs
from writers import constant, onnx

models = {name: model for name, model in graphs.models(6) if "caffe2" not in name}  # Caffe2 states no input shape.
# Large enough for a pool to share it out.
weights = constant("weights", "f", [8, 8, 3, 3], [0.01] * 576)
models["onnx shared out"] = onnx(*graphs.repeated(2, graphs.CONV), weights, [1, 8, 32, 32])
for name, model in models.items():
    (Path(sys.argv[1]) / f"{name.replace(' ', '_')}.model").write_bytes(model)
