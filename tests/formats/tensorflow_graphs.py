"""What a case builds its graph with. A case is a function that takes a Maker, and returns the graph's outputs."""

import numpy as np
import tensorflow as tf


class Maker:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.inputs = {}
        self.as_text = False
        self.is_pruned = True
        self.edit = None  # Changes the GraphDef into one that Python cannot build.
        self.judge = None  # The GraphDef that TensorFlow runs, if it cannot run the edited one.

    def values(self, *shape, low=-2.0, high=2.0, dtype=np.float32):
        return self.random.uniform(low, high, shape).astype(dtype)

    def fed(self, array, free=()):
        """`free` lists the axes that the graph leaves open. With None it leaves the rank open too."""
        array = np.asarray(array)
        name = f"x{len(self.inputs)}"
        self.inputs[name] = array
        shape = None if free is None else [None if axis in free else size for axis, size in enumerate(array.shape)]
        return tf.compat.v1.placeholder(tf.string if array.dtype.kind == "S" else array.dtype, shape, name)

    def x(self, *shape, free=(), **spread):
        return self.fed(self.values(*shape, **spread), free)

    def weights(self, *shape, **spread):
        return tf.constant(self.values(*shape, **{"low": -1.0, "high": 1.0, **spread}))

    def finished(self, graph_def, outputs):
        if self.is_pruned:
            graph_def = tf.compat.v1.graph_util.extract_sub_graph(graph_def, outputs)
        if self.edit:
            self.edit(graph_def)
        return graph_def


def collector(cases):
    """A decorator that adds a case to the list."""

    def add(case):
        cases.append(case)
        return case

    return add
