"""Graphs with the leftovers of training, and with branches, loops and functions as TensorFlow 1 and 2 write them."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import function
from tensorflow_graphs import collector

CASES = []
case = collector(CASES)
raw = tf.raw_ops
v1 = tf.compat.v1


def trained(m, x, is_training):
    """Batch normalisation and dropout, which both have a branch for training."""
    gain, bias = m.weights(3), m.weights(3)
    moments = m.weights(3), m.weights(3, low=0.1)
    y = tf.cond(
        is_training,
        lambda: v1.nn.fused_batch_norm(x, gain, bias),
        lambda: v1.nn.fused_batch_norm(x, gain, bias, *moments, is_training=False),
    )[0]
    return tf.cond(is_training, lambda: tf.nn.dropout(y, 0.5), lambda: y)


@case
def switch_on_a_default(m):
    is_training = v1.placeholder_with_default(False, [], "is_training")
    y = trained(m, m.x(1, 2, 2, 3), is_training)
    return tf.cond(is_training, lambda: raw.Lgamma(x=y), lambda: y)


@case
def switch_on_an_input(m):
    return trained(m, m.x(1, 2, 2, 3), m.fed(False))


@case
def switch_on_a_constant(m):
    x = m.x(3)
    if_false, if_true = raw.Switch(data=x, pred=True)
    return raw.Merge(inputs=[raw.Lgamma(x=if_false), -if_true])[0]


@case
def dropout_that_keeps_all(m):
    x = m.x(40)
    keep = v1.placeholder_with_default(1.0, [], "keep_prob")
    old = x / keep * tf.floor(keep + tf.random.uniform(tf.shape(x)))
    return [old, tf.nn.dropout(x, m.fed(np.float32(0))), x + 0 * tf.random.normal([40])]


@case
def asserts_and_passing_nodes(m):
    m.is_pruned = False
    x = m.x(2, 3, free=[0])
    tf.constant([1.0], name="unused")
    with tf.control_dependencies([v1.assert_less(x, 5.0), raw.CheckNumerics(tensor=-x, message="")]):
        y = raw.StopGradient(input=raw.Snapshot(input=raw.EnsureShape(input=tf.tanh(x), shape=[None, 3])))
    return raw.IdentityN(input=[raw.PreventGradient(input=y), x])


@case
def nested_branches(m):
    x, bias = m.x(3), m.x(3)

    def inner():
        return tf.cond(x[0] > -9, lambda: (x * 2 + bias, tf.constant(1)), lambda: (bias, tf.constant(2)))

    by_values = [tf.cond(x[1] > limit, inner, lambda: (-x, tf.constant(3))) for limit in (-9.0, 9.0)]
    open_rank = m.x(2, free=None)
    by_rank = tf.cond(tf.equal(tf.rank(open_rank), 2), lambda: open_rank[:, 0], lambda: open_rank + 1)
    return [*by_values[0], *by_values[1], by_rank]


def recurrence(m):
    x, weights = m.x(4, 2, 3, free=[0]), m.weights(3, 3)
    length = tf.shape(x)[0]
    inputs = tf.TensorArray(tf.float32, length).unstack(x)

    def step(time, state, outputs):
        state = tf.tanh(tf.matmul(state, weights) + inputs.read(time))
        return time + 1, state, outputs.write(time, state)

    start = (0, tf.zeros([2, 3]), tf.TensorArray(tf.float32, length))
    _, last, outputs = tf.while_loop(lambda time, *_: time < length, step, start)
    return last, outputs


@case
def loop_over_an_array(m):
    last, outputs = recurrence(m)
    return [last, outputs.stack(), raw.TensorArraySizeV3(handle=outputs.handle, flow_in=outputs.flow)]


@case
def loops_that_depend_on_values(m):
    x, limit = m.x(2, low=0.5, high=1), m.fed(np.float32(20))

    def body(count, y):
        y = tf.while_loop(lambda turn, _: turn < 2, lambda turn, z: (turn + 1, z + x), (0, y))[1]
        return count + 1, tf.cond(count > 1, lambda: y * 2, lambda: y)

    return tf.while_loop(lambda _, y: tf.reduce_sum(y) < limit, body, (0, x))


@case
def loop_in_a_branch(m):
    x = m.x(3, 2)
    return tf.cond(m.fed(True), lambda: tf.map_fn(lambda row: row[::-1] * 2, x), lambda: x)


@case
def loop_as_a_function(m):
    v1.enable_control_flow_v2()
    last, outputs = recurrence(m)
    return [last, outputs.stack()]


@case
def loop_over_a_list(m):
    """As convert_variables_to_constants_v2 leaves it."""
    x = m.x(3, 2)
    items = raw.TensorListFromTensor(tensor=x, element_shape=[2])
    kind = {"element_shape": [2], "element_dtype": tf.float32}

    def step(time, results):
        item = raw.TensorListGetItem(input_handle=items, index=time, **kind)
        return time + 1, raw.TensorListSetItem(input_handle=results, index=2 - time, item=item * 2)

    start = (0, raw.TensorListReserve(num_elements=3, **kind))
    results = tf.while_loop(lambda time, _: time < raw.TensorListLength(input_handle=items), step, start)[1]
    return raw.TensorListStack(input_handle=results, **kind)


@case
def functions_of_the_library(m):
    v1.enable_control_flow_v2()
    m.as_text = True

    @function.Defun(tf.float32, func_name="swish_f32")
    def swish(features):
        return features * tf.sigmoid(features)

    @tf.function(autograph=False)
    def best(scores):
        values, places = tf.math.top_k(scores, 2)
        return places, swish(values)

    x = m.x(4)
    return [*best(x), tf.cond(x[0] > 0, lambda: x + 1, lambda: swish(x))]
