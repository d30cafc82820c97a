"""Graphs that cover each operator, with the attributes and shapes that change its meaning."""

import io
import wave

import numpy as np
import tensorflow as tf
from tensorflow_graphs import collector

CASES = []
case = collector(CASES)
raw = tf.raw_ops


def each(names, **operands):
    return [getattr(raw, name)(**operands) for name in names.split()]


@case
def functions(m):
    x = m.x(2, 5)
    names = "Abs Asinh Atan Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Neg Sigmoid Sign Sin Sinh Square Tanh"
    return each(names, x=x) + each("Elu Relu Selu Softplus Softsign", features=x)


@case
def functions_with_a_domain(m):
    x = m.x(7, low=0.1, high=0.9)
    return [*each("Acos Asin Atanh Inv Log Log1p Reciprocal Rsqrt Sqrt Tan", x=x), raw.Acosh(x=x + 1)]


@case
def activations(m):
    x = m.x(3, 4, low=-8, high=8)
    halves = m.fed(np.float32([-2.5, -0.5, 0.5, 1.5, 2.4]))
    leaky = [raw.LeakyRelu(features=x), raw.LeakyRelu(features=x, alpha=1.5)]
    limits = raw.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=2.0)
    return [raw.Relu6(features=x), *leaky, limits, *each("Softmax LogSoftmax", logits=x), *each("Rint Round", x=halves)]


@case
def special_numbers(m):
    x = m.fed(np.float32([0, np.inf, -np.inf, np.nan, 1]))
    return [*each("IsFinite IsInf IsNan", x=x), raw.DivNoNan(x=m.x(3), y=m.fed(np.float32([0, 2, -0.0])))]


@case
def real_pairs(m):
    x, y = m.x(2, 1, 3), m.x(2, 1, low=0.5)
    names = "Add AddV2 Atan2 Div FloorDiv FloorMod Maximum Minimum Mod Mul RealDiv SquaredDifference Sub"
    return [*each(names, x=x, y=y), raw.Pow(x=y, y=x), tf.pow(x, 2.0), raw.AddN(inputs=[x, x * 2, x])]


@case
def integer_pairs(m):
    x, y = m.fed(np.int32([-7, -6, 0, 3, 7])), m.fed(np.int32([[3], [-2]]))
    names = "AddV2 Div FloorDiv FloorMod TruncateMod Mul Maximum BitwiseAnd BitwiseOr BitwiseXor"
    return [*each(names, x=x, y=y), *each("Abs Neg Invert Round", x=x), raw.Relu6(features=x)]


@case
def comparisons(m):
    x, y = m.fed(np.float32([1, 2, 3])), m.fed(np.float32([[2], [3]]))
    truths = each("Equal NotEqual Less LessEqual Greater GreaterEqual", x=x, y=y)
    return [*truths, *each("LogicalAnd LogicalOr", x=truths[0], y=truths[2]), raw.LogicalNot(x=truths[0])]


@case
def casts_and_choices(m):
    x, y, rows = m.x(2, 2, low=-9, high=9), m.x(2, 2), m.fed([True, False])
    casts = [tf.cast(x, kind) for kind in (tf.int32, tf.int64, tf.float64, tf.float16, tf.bool)]
    choices = [raw.Select(condition=rows, x=x, y=y), raw.SelectV2(condition=rows, t=x, e=y)]
    return [*casts, tf.cast(m.fed(np.uint8([0, 200])), tf.float32), *choices, raw.Select(condition=x > 0, x=x, y=y)]


@case
def reductions(m):
    x = m.x(2, 3, 4)
    kept = each("Max Mean Min Prod Sum", input=x, axis=[0, -1], keep_dims=True)
    integers = raw.Mean(input=m.fed(np.int32([[1, 2], [-3, -4]])), axis=1)
    none = raw.Sum(input=x, axis=np.int32([]))
    return [*kept, *each("Mean Max", input=x, axis=1), *each("All Any", input=x > -1, axis=2), integers, none]


@case
def extremes_and_running_sums(m):
    x = m.x(2, 3, 4)
    places = [raw.ArgMax(input=x, dimension=1), raw.ArgMin(input=x, dimension=-1, output_type=tf.int32)]
    sums = [raw.Cumsum(x=x, axis=1, exclusive=True), raw.Cumprod(x=x, axis=-1, reverse=True)]
    return [*places, *sums, *raw.TopKV2(input=x, k=2)]


@case
def constants(m):
    """A short list repeats its last value, and an empty one is zeros."""
    kinds = [tf.float32, tf.float64, tf.float16, tf.bfloat16, tf.int8, tf.uint8, tf.int16, tf.uint16, tf.int32]
    kinds += [tf.uint32, tf.int64, tf.uint64, tf.bool]
    made = [raw.Cast(x=tf.constant(np.ones((), kind.as_numpy_dtype), kind, [3]), DstT=tf.float32) for kind in kinds]
    x = m.x(3)

    def edit(graph_def):
        tensors = [node.attr["value"].tensor for node in graph_def.node if node.op == "Const"]
        tensors[0].float_val.append(-2.5)
        tensors[1].ClearField("double_val")
        tensors[4].int_val.append(-3)

    m.edit = edit
    return [x * constant for constant in made]


@case
def constants_as_text(m):
    m.as_text = True
    return [*constants(m)[:5], m.x(4) * tf.constant([np.inf, -1e-30, 3e38, 0.1])]


@case
def convolution(m):
    x, w = m.x(2, 6, 7, 3, free=[0]), m.weights(3, 2, 3, 4)
    pads = [0, 0, 2, 0, 1, 3, 0, 0]
    return [
        raw.Conv2D(input=x, filter=w, strides=[1, 2, 3, 1], padding="SAME"),
        raw.Conv2D(input=x, filter=w, strides=[1, 1, 1, 1], padding="VALID", dilations=[1, 2, 3, 1]),
        raw.Conv2D(input=x, filter=w, strides=[1, 3, 3, 1], padding="EXPLICIT", explicit_paddings=pads),
    ]


@case
def grouped_and_computed_filters(m):
    x = m.x(1, 4, 4, 4)
    filters = (m.weights(3, 3, 2, 6), m.x(1, 2, 4, 3), m.weights(3, 3, 1, 4))
    return [raw.Conv2D(input=x, filter=w, strides=[1, 1, 1, 1], padding="SAME") for w in filters]


@case
def separable_block(m):
    y = tf.nn.conv2d(m.x(1, 8, 8, 3), m.weights(3, 3, 3, 8), 2, "SAME")
    for layer, shape in ((tf.nn.depthwise_conv2d, (3, 3, 8, 1)), (tf.nn.conv2d, (1, 1, 8, 4))):
        size = y.shape[-1]
        moments = {"mean": m.weights(size), "variance": m.weights(size, low=0.1)}
        y = raw.FusedBatchNorm(x=y, scale=m.weights(size), offset=m.weights(size), is_training=False, **moments)[0]
        y = layer(tf.identity(tf.nn.relu6(y)), tf.identity(m.weights(*shape)), [1, 1, 1, 1], "SAME")
    return tf.nn.bias_add(y, m.weights(4))


@case
def depthwise(m):
    x, w = m.x(1, 6, 6, 2), m.weights(3, 3, 2, 3)
    return [
        raw.DepthwiseConv2dNative(input=x, filter=w, strides=[1, 2, 2, 1], padding="SAME"),
        raw.DepthwiseConv2dNative(input=x, filter=w[..., :1], strides=[1, 1, 1, 1], padding="VALID"),
    ]


@case
def channels_first(m):
    first = {"data_format": "NCHW"}
    x = m.x(1, 3, 7, 6)
    y = raw.Conv2D(input=x, filter=m.weights(2, 3, 3, 4), strides=[1, 1, 2, 1], padding="SAME", **first)
    y = raw.BiasAdd(value=y, bias=m.weights(4), **first)
    moments = {"mean": m.weights(4), "variance": m.weights(4, low=0.1), "epsilon": 0.01, "is_training": False}
    window = {"ksize": [1, 1, 3, 2], "strides": [1, 1, 1, 2], "padding": "SAME", **first}
    return [
        raw.FusedBatchNormV3(x=y, scale=m.weights(4), offset=m.weights(4), **moments, **first)[0],
        raw.MaxPool(input=y, **window),
        raw.AvgPool(value=y, **window),
    ]


@case
def transposed_convolution(m):
    x, w = m.x(2, 3, 2, 3), m.weights(3, 4, 2, 3)

    def transposed(sizes, **window):
        return raw.Conv2DBackpropInput(input_sizes=sizes, filter=w, out_backprop=x, **window)

    return [
        transposed([2, 6, 4, 2], strides=[1, 2, 2, 1], padding="SAME"),
        transposed([2, 5, 4, 2], strides=[1, 2, 3, 1], padding="SAME"),
        transposed([2, 8, 6, 2], strides=[1, 2, 2, 1], padding="VALID"),
        transposed([2, 4, 3, 2], strides=[1, 2, 1, 1], padding="EXPLICIT", explicit_paddings=[0, 0, 2, 1, 0, 2, 0, 0]),
        transposed([5, 5], strides=[1, 1, 1, 1], padding="VALID"),
    ]


@case
def transposed_convolution_with_channels_first(m):
    window = {"strides": [1, 1, 2, 1], "padding": "SAME", "data_format": "NCHW"}
    operands = {"filter": m.weights(3, 3, 2, 3), "out_backprop": m.x(1, 3, 2, 5)}
    return raw.Conv2DBackpropInput(input_sizes=[1, 2, 4, 5], **operands, **window)


@case
def volumes(m):
    x, w = m.x(1, 3, 4, 4, 2), m.weights(2, 3, 2, 2, 2)
    window = {"strides": [1, 2, 1, 2, 1], "padding": "SAME"}
    y = raw.Conv3D(input=x, filter=w, **window)
    back = raw.Conv3DBackpropInputV2(input_sizes=[1, 3, 4, 4, 2], filter=w, out_backprop=y, **window)
    return [y, back, *each("MaxPool3D AvgPool3D", input=x, ksize=[1, 2, 3, 2, 1], **window)]


@case
def pooling(m):
    x = m.x(1, 6, 5, 2)
    window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 2, 1]}
    results = [raw.AvgPool(value=x, **window, padding=padding) for padding in ("SAME", "VALID")]
    explicit = raw.MaxPool(input=x, **window, padding="EXPLICIT", explicit_paddings=[0, 0, 1, 2, 0, 1, 0, 0])
    return [*results, explicit, *each("MaxPool MaxPoolV2", input=x, **window, padding="SAME")]


@case
def dilation_by_batches(m):
    image = tf.nn.atrous_conv2d(m.x(1, 5, 7, 2), m.weights(3, 3, 2, 2), 2, "SAME")
    line = raw.SpaceToBatchND(input=m.x(2, 5, 3, 2), block_shape=[3], paddings=[[1, 0]])
    volume = raw.BatchToSpaceND(input=m.x(8, 1, 2, 1, 1), block_shape=[2, 1, 2], crops=[[0, 0], [1, 0], [0, 1]])
    return [image, line, volume]


@case
def joined_by_the_optimisers(m):
    x, w = m.x(1, 3, 4, 2), m.weights(3, 3, 2, 2)
    window = {"paddings": [[0, 0], [1, 2], [1, 1], [0, 0]], "filter": w, "strides": [1, 1, 2, 1], "padding": "VALID"}
    y = raw.Conv2D(input=x, filter=w, strides=[1, 1, 1, 1], padding="SAME", name="conv")
    product = raw.MatMul(a=m.x(2, 3), b=m.weights(3, 2), name="product")
    bias = tf.constant([0.5, -0.5], name="bias")

    def edit(graph_def):
        m.judge = type(graph_def).FromString(graph_def.SerializeToString())
        nodes = {node.name: node for node in graph_def.node}
        for layer, activation in (("conv", "Relu6"), ("product", "LeakyRelu")):
            nodes[layer].op = "_Fused" + nodes[layer].op
            nodes[layer].input.append("bias")
            nodes[layer].attr["fused_ops"].list.s.extend([b"BiasAdd", activation.encode()])
            for fused in (f"{layer}_biased", activation):
                nodes[fused].op = "Identity"
                del nodes[fused].input[1:]

    m.edit = edit
    return [
        raw.FusedPadConv2D(input=x, mode="SYMMETRIC", **window),
        raw.FusedResizeAndPadConv2D(input=x, size=[5, 6], mode="REFLECT", resize_align_corners=True, **window),
        raw.Relu6(features=raw.BiasAdd(value=y, bias=bias, name="conv_biased")),
        raw.LeakyRelu(features=raw.BiasAdd(value=product, bias=bias, name="product_biased")),
    ]


@case
def matrices(m):
    x, batch = m.x(3, 3), m.x(2, 3, 2)
    return [
        raw.MatMul(a=x, b=m.weights(3, 2), transpose_a=True),
        raw.BiasAddV1(value=raw.MatMul(a=x, b=m.weights(2, 3), transpose_b=True), bias=m.weights(2)),
        raw.BatchMatMul(x=batch, y=batch, adj_x=True),
        raw.BatchMatMulV2(x=batch, y=m.weights(4, 2), adj_y=True),
        raw.Einsum(inputs=[batch, m.weights(2, 2, 3)], equation="abc,cde->abde"),
        raw.MatMul(a=m.fed(np.int32([[1, -2]])), b=np.int32([[3], [4]])),
    ]


@case
def dense_layer_on_a_sequence(m):
    return tf.tensordot(m.x(2, 3, 4, free=[0, 1]), m.weights(4, 5), 1)


@case
def normalizations(m):
    x = m.x(2, 2, 3, 7)
    own = {"x": x, "scale": m.weights(7), "offset": m.weights(7), "mean": [], "variance": []}
    narrow = raw.LRN(input=x, depth_radius=1, bias=2.0, alpha=0.3, beta=0.75)
    return [*raw.FusedBatchNormV2(**own)[:3], raw.LRN(input=x), narrow]


@case
def inception_of_2015(m):
    x = m.x(1, 2, 2, 3, free=None)
    parts = [m.weights(3), m.weights(3, low=0.1), m.weights(3), m.weights(3)]
    results = [raw.AddN(inputs=[x, *parts], name=name) for name in ("scaled", "plain")]

    def edit(graph_def):
        graph_def.versions.producer = 8
        for node in graph_def.node:
            if node.op == "Placeholder":
                node.attr["shape"].shape.unknown_rank = False
            if node.op == "AddN":
                node.op = "BatchNormWithGlobalNormalization"
                del node.attr["N"]
                node.attr["variance_epsilon"].f = 0.001
                node.attr["scale_after_normalization"].b = node.name == "scaled"

    m.edit = edit
    return [*results, raw.Concat(concat_dim=0, values=results)]


@case
def half_precision(m):
    y = tf.nn.conv2d(m.x(1, 3, 3, 2, dtype=np.float16), m.weights(2, 2, 2, 3, dtype=np.float16), 1, "VALID")
    wide = m.x(2, 2, dtype=np.float64)
    return [tf.nn.relu(y), tf.nn.max_pool2d(y, 2, 1, "VALID"), tf.tanh(tf.matmul(wide, wide))]


@case
def quantization(m):
    x = m.x(12, low=-7, high=7)
    results = [
        raw.FakeQuantWithMinMaxArgs(inputs=x),
        raw.FakeQuantWithMinMaxVars(inputs=x, min=-1.1, max=3.0, num_bits=4, narrow_range=True),
    ]
    for kind, levels in ((tf.quint8, np.uint8([0, 7, 255])), (tf.qint8, np.int8([-128, 7, 127]))):
        stored = tf.constant(levels, kind)
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            results.append(x[:3] + raw.Dequantize(input=stored, min_range=-1.3, max_range=2.1, mode=mode))
    return results


@case
def measures(m):
    x = m.x(2, 1, 3, free=None)
    shape = raw.Shape(input=x)
    facts = [raw.Shape(input=x, out_type=tf.int64), raw.Size(input=x), raw.Rank(input=x), *raw.ShapeN(input=[x, x[0]])]
    filled = [raw.Fill(dims=shape[::2], value=1.5), *each("ZerosLike OnesLike", x=x)]
    return [*facts, *filled, raw.BroadcastArgs(s0=shape, s1=[4, 1]), tf.range(shape[2]), tf.reduce_sum(shape)]


@case
def computed_shapes(m):
    x = m.x(2, 4, 6, 1, free=[0, 1, 2])
    shape = tf.shape(x)
    size = tf.cast(tf.cast(shape[1:3], tf.float32) * 0.5, tf.int32)
    flat = tf.reshape(x, tf.stack([shape[0], -1, shape[2] // 2]))
    return [raw.ResizeBilinear(images=x, size=size), flat, tf.slice(x, [0, 1, 0, 0], shape - [0, 2, 1, 0])]


@case
def ranges(m):
    x = m.x(4)
    spaced = raw.LinSpace(start=1.0, stop=2.5, num=4)
    return [x * tf.range(0.5, 1.6, 0.3), x * spaced, tf.range(m.fed(np.int32(7)), 0, -3)]


@case
def rearrangements(m):
    x = m.x(2, 1, 3, 1)
    return [
        raw.Squeeze(input=x),
        raw.Squeeze(input=x, axis=[-1]),
        raw.ExpandDims(input=x, axis=-1),
        raw.Transpose(x=x, perm=[2, 0, 3, 1]),
        raw.Tile(input=x, multiples=[1, 2, 2, 1]),
        raw.BroadcastTo(input=x, shape=[2, 2, 3, 2]),
        raw.ReverseV2(tensor=x, axis=[0, -2]),
        raw.Reshape(tensor=x[0, 0, 0], shape=np.int32([])),
    ]


@case
def joins_and_splits(m):
    x, y = m.x(2, 4), m.x(2, 4)
    joins = [raw.ConcatV2(values=[x, y, x], axis=-1), raw.Pack(values=[x, y], axis=-1), raw.Pack(values=[x])]
    parts = [raw.Split(axis=1, value=x, num_split=4)[2], *raw.SplitV(value=y, size_splits=[1, -1], axis=1, num_split=2)]
    return [*joins, *parts, *raw.Unpack(value=x, num=2)]


@case
def slices(m):
    x = m.x(3, 4, 2, free=[0])
    masked = raw.StridedSlice(input=x, begin=[1], end=[0], strides=[1], begin_mask=1, shrink_axis_mask=1)
    indexed = [x[-1], x[1:, ::-2], x[..., None, 1], x[None, :-1, 3:0:-1], x[5:], x[-9:9, -2]]
    return [*indexed, masked, raw.Slice(input=x, begin=[1, 1, 0], size=[-1, 2, 1])]


@case
def padding(m):
    x, amounts = m.x(2, 3), [[1, 0], [2, 1]]
    mirrored = [raw.MirrorPad(input=x, paddings=amounts, mode=mode) for mode in ("REFLECT", "SYMMETRIC")]
    return [raw.Pad(input=x, paddings=amounts), raw.PadV2(input=x, paddings=amounts, constant_values=-1.0), *mirrored]


@case
def blocks(m):
    x = m.x(1, 2, 4, 8)
    results = each("DepthToSpace SpaceToDepth", input=x, block_size=2)

    def edit(graph_def):
        m.judge = type(graph_def).FromString(graph_def.SerializeToString())
        nodes = {node.name: node for node in graph_def.node}
        nodes["planar"].attr["data_format"].s = b"NCHW"
        nodes["planar"].input[0], nodes["after"].input[0] = "after", "x0"
        nodes["y2"].input[0] = "planar"

    m.edit = edit  # TensorFlow has no NCHW kernel for a CPU, so it transposes afterwards what Lapwing does before.
    return [*results, tf.transpose(raw.DepthToSpace(input=x, block_size=2, name="planar"), [0, 3, 1, 2], name="after")]


@case
def gathers(m):
    x, places = m.x(2, 3, 2), m.fed(np.int32([[1, 0], [1, 1]]))
    return [
        raw.Gather(params=x, indices=places),
        raw.GatherV2(params=x, indices=places, axis=-1),
        raw.GatherV2(params=x, indices=places, axis=1, batch_dims=1),
        raw.GatherNd(params=x, indices=places),
        raw.ReverseSequence(input=x, seq_lengths=np.int32([2, 3]), seq_dim=1),
    ]


@case
def scatters(m):
    x, places = m.x(3, 2), m.fed(np.int32([[2], [0], [2]]))
    return [
        raw.ScatterNd(indices=places, updates=x, shape=[4, 2]),
        raw.TensorScatterUpdate(tensor=x, indices=places[:2], updates=-x[:2]),
        raw.OneHot(indices=places - 1, depth=2, on_value=2.0, off_value=0.5),
        tf.boolean_mask(x, x[:, 0] > -1),
        *(raw.MatrixBandPart(input=x, num_lower=lower, num_upper=upper) for lower, upper in ((-1, 0), (1, -1), (0, 0))),
    ]


ALIGNMENTS = ({}, {"align_corners": True}, {"half_pixel_centers": True})


@case
def resizing(m):
    x = m.x(1, 4, 3, 1)
    names = "ResizeBilinear ResizeNearestNeighbor ResizeBicubic"
    return [y for alignment in ALIGNMENTS for y in each(names, images=x, size=[3, 7], **alignment)]


@case
def resizing_integers(m):
    x = m.x(1, 3, 5, 1, low=0, high=255, dtype=np.uint8)
    names = "ResizeBilinear ResizeNearestNeighbor"
    return [y for alignment in ALIGNMENTS for y in each(names, images=x, size=[5, 2], **alignment)]


@case
def crops(m):
    x = m.x(2, 4, 5, 2)
    boxes = m.fed(np.float32([[0, 0, 1, 1], [0.8, 0.1, 0.2, 0.7], [-0.3, 0.4, 0.6, 1.2]]))
    return [
        raw.CropAndResize(image=x, boxes=boxes, box_ind=[1, 0, 1], crop_size=[3, 2], extrapolation_value=9),
        raw.CropAndResize(image=x[:1], boxes=boxes, box_ind=[0, 0, 0], crop_size=[1, 4], method="nearest"),
    ]


@case
def suppression(m):
    corners = m.values(12, 2, low=0, high=1)
    boxes = {"boxes": m.fed(np.hstack([corners, corners + 1])), "scores": m.x(12, low=0, high=1)}
    limits = {"max_output_size": 8, "iou_threshold": 0.4}
    return [
        *each("NonMaxSuppression NonMaxSuppressionV2", **boxes, **limits),
        raw.NonMaxSuppressionV3(**boxes, **limits, score_threshold=0.5),
        *raw.NonMaxSuppressionV4(**boxes, **limits, score_threshold=0.2, pad_to_max_output_size=True),
        *raw.NonMaxSuppressionV5(**boxes, **limits, score_threshold=0.2, soft_nms_sigma=0.5),
    ]


def wave_file(m, samples, channels):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, 2, 8000, 0, "NONE", ""))
        # npy drops a string's last zeros.
        writer.writeframes(m.values(samples * channels - 1, low=-3e4, high=3e4, dtype=np.int16).tobytes() + b"\1\1")
    return m.fed(np.bytes_(file.getvalue()))


@case
def waves(m):
    file = wave_file(m, 5, 2)
    changed = [raw.DecodeWav(contents=file, desired_channels=count, desired_samples=2 * count + 1) for count in (1, 3)]
    return [*raw.DecodeWav(contents=file), *(audio for audio, _ in changed)]


@case
def speech_commands(m):
    audio, rate = raw.DecodeWav(contents=wave_file(m, 200, 1), desired_channels=1, desired_samples=200)
    power = raw.AudioSpectrogram(input=audio, window_size=100, stride=48, magnitude_squared=True)
    bands = {"filterbank_channel_count": 10, "dct_coefficient_count": 4, "lower_frequency_limit": 130}
    return [raw.Mfcc(spectrogram=power, sample_rate=rate), raw.Mfcc(spectrogram=power, sample_rate=16000, **bands)]


@case
def spectra(m):
    x = m.x(20, 2)
    bins = raw.RFFT(input=tf.transpose(x), fft_length=[12])
    frames = tf.abs(tf.signal.stft(m.x(40, free=[0]), 12, 8))
    return [raw.AudioSpectrogram(input=x, window_size=8, stride=5), *each("Real Imag", input=bins), frames]
