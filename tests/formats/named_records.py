"""Writes the records that tests/support/named_records.hpp reads."""

import io
import struct

import numpy as np


def blob(data):
    data = data.encode() if isinstance(data, str) else data
    return struct.pack("<I", len(data)) + data


def npy(array):
    file = io.BytesIO()
    np.save(file, np.array(array, order="C"))
    return file.getvalue()


def tensors(named):
    return struct.pack("<I", len(named)) + b"".join(blob(name) + blob(npy(array)) for name, array in named.items())


def record(name, model, weights, inputs, outputs):
    """Three blobs, each after its length in 4 bytes. Then two lists, each after its count, of names and npy files."""
    return blob(name) + blob(model) + blob(weights) + tensors(inputs) + tensors(outputs)
