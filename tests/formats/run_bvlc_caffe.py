"""run_bvlc_caffe.py FOLDER...   runs under Caffe's own Python, 3.6, for record_caffe.py.

Each folder has net.prototxt and inputs.npz. It gets seeded weights in net.caffemodel, and outputs.npz.
"""

import sys
from pathlib import Path

import caffe
import numpy as np

for seed, folder in enumerate(map(Path, sys.argv[1:])):
    random = np.random.RandomState(seed)
    net = caffe.Net(str(folder / "net.prototxt"), caffe.TEST)
    for layer in net.layers:
        for index, blob in enumerate(layer.blobs):
            is_positive = layer.type == "BatchNorm" and index > 0
            blob.data[...] = random.uniform(0.5 if is_positive else -1, 1, blob.data.shape)
    net.save(str(folder / "net.caffemodel"))
    for name, values in np.load(str(folder / "inputs.npz")).items():
        net.blobs[name].data[...] = values
    np.savez(str(folder / "outputs.npz"), **net.forward())
