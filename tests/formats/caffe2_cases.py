"""Small seeded nets for every Caffe2 operator that Lapwing imports."""

import numpy as np
from caffe2.python import core


class Net:
    """Adds operators, each of which returns the name of its first output."""

    def __init__(self, rng, order="NCHW", engine=""):
        self.rng, self.order, self.engine = rng, order, engine
        self.init, self.operators, self.inputs, self.outputs = [], [], {}, []

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def reals(self, shape, low=-1.0, high=1.0):
        return self.rng.uniform(low, high, shape).astype(np.float32)

    def laid_out(self, first, channels, extents):
        return [first, channels, *extents] if self.order == "NCHW" else [first, *extents, channels]

    def feed(self, values):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = np.asarray(values)
        return name

    def input(self, *shape, low=-1.0, high=1.0):
        return self.feed(self.reals(shape, low, high))

    def image(self, channels, extents=None):
        extents = extents or [self.between(5, 7), self.between(5, 8)]
        return self.input(*self.laid_out(self.pick(1, 1, 2), channels, extents))

    def fill(self, kind, shape, **arguments):
        name = f"w{len(self.init)}"
        self.init.append(core.CreateOperator(kind, [], [name], shape=list(shape), **arguments))
        return name

    def weights(self, *shape, low=-1.0, high=1.0):
        return self.fill("GivenTensorFill", shape, values=self.reals(shape, low, high).ravel())

    def integers(self, values, kind="GivenTensorIntFill"):
        return self.fill(kind, np.shape(values), values=np.ravel(values).tolist())

    def levels(self, *shape):
        values = self.rng.integers(65, 192, shape, np.uint8).tobytes()
        return self.fill("Int8GivenTensorFill", shape, values=values, Y_scale=1 / 128, Y_zero_point=128)

    def sums(self, count):
        values = self.rng.integers(-2000, 2000, count).tolist()
        return self.fill("Int8GivenIntTensorFill", [count], values=values, Y_scale=0.01 / 128, Y_zero_point=0)

    def quantized(self, x, scale=0.01, zero_point=110):
        return self.op("Int8Quantize", x, Y_scale=scale, Y_zero_point=zero_point)

    def op(self, kind, *inputs, outputs=1, unchecked=0, **arguments):
        names = [f"y{len(self.operators)}_{index}" for index in range(outputs + unchecked)]
        self.operators.append(core.CreateOperator(kind, list(inputs), names, engine=self.engine, **arguments))
        self.outputs = names[:outputs]
        return names[0]

    def ordered(self, kind, *inputs, **arguments):
        return self.op(kind, *inputs, order=self.order, **arguments)

    def window(self, taps, legacy=(0, 0, 1, 2)):
        """Arguments in one of the three spellings."""
        axes = len(taps)
        style = self.pick(*legacy)
        lists = {"kernel": taps, "stride": [self.between(1, 3) for _ in taps]}
        if style in (0, 3):
            lists["pad"] = [self.between(0, size - 1) for size in taps * 2]
        arguments = {"legacy_pad": style} if style else {}
        for key, sizes in lists.items():
            if axes == 2 and len(set(sizes)) == 1:
                arguments[key] = sizes[0]
            elif axes == 2 and self.pick(True, False):
                ends = "tlbr" if key == "pad" else "hw"
                arguments.update({f"{key}_{end}": sizes[place] for place, end in enumerate(ends)})
            else:
                arguments[key + "s"] = sizes
        return arguments


def convolution(n):
    groups, taps = n.pick(1, 1, 2, 3), [n.between(2, 3), n.between(2, 3)]
    per_group, outputs = n.pick(1, 2), groups * n.between(1, 2)
    arguments = n.window(taps)
    if "legacy_pad" not in arguments:
        arguments["dilation"] = n.pick(1, 2)
    bias = [n.weights(outputs)] * n.pick(0, 1, 1)
    weights = n.weights(*n.laid_out(outputs, per_group, taps))
    n.ordered(n.pick("Conv", "Conv2D"), n.image(groups * per_group), weights, *bias, group=groups, **arguments)


def convolution_of_rank(axes):
    def build(n):
        taps = [2] * axes
        weights = n.weights(*n.laid_out(3, 2, taps))
        n.ordered(f"Conv{axes}D", n.image(2, [4] * axes), weights, n.weights(3), **n.window(taps, (0,)))

    return build


def deconvolution(n):
    groups, taps = n.pick(1, 2), [n.between(2, 3), n.between(2, 4)]
    arguments = n.window(taps, (0, 0, 2))
    strides = arguments.get("strides") or [arguments.get(f"stride_{end}", arguments.get("stride")) for end in "hw"]
    extra = [n.between(0, stride - 1) for stride in strides]
    weights = n.weights(*n.laid_out(2 * groups, 2, taps))
    x = n.image(2 * groups, [3, 4])
    y = n.ordered("ConvTranspose", x, weights, n.weights(2 * groups), group=groups, adjs=extra, **arguments)
    n.ordered("AffineChannel", y, n.weights(2 * groups), n.weights(2 * groups))


def pooling(kind, legacy=(0, 1, 2, 3, 3), **more):
    return lambda n: n.ordered(kind, n.image(2), **n.window([3, n.between(3, 4)], legacy), **more)


def normalized_convolution(n):
    y = n.ordered("Conv", n.image(2), n.weights(*n.laid_out(3, 2, [1, 1])), kernel=1)
    statistics = [n.weights(3), n.weights(3), n.weights(3), n.weights(3, low=0.1)]
    n.op("Relu", n.ordered("SpatialBN", y, *statistics, is_test=1, epsilon=0.01))


IN_BOTH_ORDERS = [
    *[convolution] * 8,
    *[deconvolution] * 3,
    *[pooling("MaxPool"), pooling("AveragePool")] * 4,
    convolution_of_rank(1),
    convolution_of_rank(3),
    normalized_convolution,
    pooling("MaxPool2D"),
    pooling("AveragePool2D", (0, 3), count_include_pad=1),
    pooling("LpPool", (1,), p=3.0),
    lambda n: n.ordered(
        "Conv", n.image(2, [8, 7]), n.weights(*n.laid_out(2, 2, [2, 2])), kernel=2, stride=4, legacy_pad=2
    ),
    lambda n: n.ordered("MaxPool1D", n.image(2, [7]), **n.window([3], (0, 3))),
    lambda n: n.ordered("AveragePool1D", n.image(2, [7]), **n.window([3], (0, 3))),
    lambda n: n.ordered("MaxPool3D", n.image(2, [3, 4, 4]), **n.window([2, 2, 3], (0,))),
    lambda n: n.ordered("AveragePool3D", n.image(2, [3, 4, 4]), **n.window([2, 2, 3], (0,))),
    lambda n: n.ordered("MaxPool", n.image(3), global_pooling=1),
    lambda n: n.ordered("AveragePool", n.image(3), global_pooling=1),
    lambda n: n.ordered("PadImage", n.image(1), mode="reflect", pads=[1, 2, 3, 0]),
    lambda n: n.ordered("PadImage", n.image(1), mode="edge", pad=1),
    lambda n: n.ordered("PadImage", n.image(1), value=0.5, pad_t=1, pad_l=0, pad_b=-1, pad_r=2),
    lambda n: n.ordered("ChannelShuffle", n.image(6, [2, 3]), group=n.pick(2, 3)),
    lambda n: n.ordered("ResizeNearest", n.image(2, [2, 3]), height_scale=2.0, width_scale=3.0),
    lambda n: n.ordered("ResizeNearest", n.image(1), height_scale=0.7, width_scale=1.3),
    lambda n: n.ordered("LRN", n.image(6, [2, 3]), outputs=2, size=5, alpha=0.3, beta=0.75, bias=1.5),
    lambda n: n.ordered("InstanceNorm", n.image(2), n.weights(2), n.weights(2), epsilon=0.01),
    lambda n: n.ordered("GroupNorm", n.image(6, [3, 2]), n.weights(6), n.weights(6), outputs=3, group=2),
    lambda n: n.ordered("PRelu", n.image(3, [2, 2]), n.weights(n.pick(1, 3, 3))),
    lambda n: n.ordered("Mul", n.image(3, [2, 2]), n.weights(3), broadcast=1, axis_str="C"),
    lambda n: n.ordered("Concat", n.input(*n.laid_out(1, 2, [2, 3])), n.input(*n.laid_out(1, 3, [2, 3])), outputs=2),
    lambda n: n.ordered("DepthConcat", n.input(1, 2, 2, 2), n.input(1, 2, 2, 2), outputs=2),
    lambda n: n.ordered("Split", n.image(4, [2, 2]), outputs=2),
    lambda n: n.ordered("DepthSplit", n.image(4, [2, 2]), outputs=2, split=[1, 3]),
    lambda n: n.ordered(
        "RoIAlign",
        n.image(2),
        rois(n, 4),
        spatial_scale=0.25,
        pooled_h=2,
        pooled_w=3,
        sampling_ratio=n.pick(0, 2),
        aligned=n.pick(0, 1),
    ),
]


def boxes(n, count, size=30):
    corners = n.reals((count, 2), -2, size * 0.7)
    return np.hstack([corners, corners + n.reals((count, 2), 1, size * 0.6)])


def rois(n, count, size=30, images=1):
    owners = np.sort(n.rng.integers(images, size=(count, 1)), 0).astype(np.float32)
    return n.feed(np.hstack([owners, boxes(n, count, size)]))


def image_facts(n, count):
    return n.feed(np.float32([[60, 70, 1.5], [55.5, 64, 0.8]][:count]))


def proposals(n, kind="GenerateProposals", images=2):
    anchors = n.fill("GivenTensorFill", [2, 4], values=np.float32([-8, -4, 23, 19, -3, -12, 18, 27]))
    maps = n.input(images, 2, 4, 5), n.input(images, 8, 4, 5, low=-0.4, high=0.4)
    options = {"pre_nms_topN": 30, "post_nms_topN": 12, "nms_thresh": 0.4, "min_size": 9.0}
    return n.op(kind, *maps, image_facts(n, images), anchors, outputs=2, legacy_plus_one=n.pick(0, 1), **options)


def detector(n):
    found = proposals(n, images=1)
    features = n.op("RoIAlign", n.input(1, 2, 4, 5), found, spatial_scale=1 / 16, pooled_h=2, pooled_w=2)
    features = n.op("Relu", n.op("Conv", features, n.weights(3, 2, 2, 2), n.weights(3), kernel=2))
    scores = n.op("Softmax", n.op("FC", features, n.weights(3, 3), n.weights(3)))
    deltas = n.op("FC", features, n.weights(12, 3), n.weights(12))
    moved = n.op("BBoxTransform", found, deltas, image_facts(n, 1), weights=[10.0, 10.0, 5.0, 5.0], apply_scale=0)
    # At times nothing is found, and the rest runs on empty tensors.
    n.op("BoxWithNMSLimit", scores, moved, outputs=3, score_thresh=n.pick(0.3, 0.999), detections_per_im=5)
    results = n.outputs
    crops = n.op("RoIAlign", n.input(1, 2, 4, 5), results[1], spatial_scale=1 / 16, pooled_h=2, pooled_w=2)
    n.op("Sigmoid", n.op("Conv", crops, n.weights(1, 2, 1, 1), kernel=1))
    n.outputs += results


def limited_boxes(columns=3, **arguments):
    def build(n):
        all_boxes = n.feed(np.hstack([boxes(n, 12) for _ in range(columns)]))
        splits = n.feed(np.float32([5, 7]))
        n.op("BoxWithNMSLimit", n.input(12, 3, low=0), all_boxes, splits, outputs=6, score_thresh=0.2, **arguments)

    return build


def pyramid(kind, outputs):
    levels = {"rpn_min_level": 2, "rpn_max_level": 3, "rpn_post_nms_topN": 9, "roi_max_level": 4}
    return lambda n: n.op(kind, rois(n, 6, 400), rois(n, 5, 200), n.input(6), n.input(5), outputs=outputs, **levels)


DETECTION = [
    *[proposals, detector] * 3,
    lambda n: proposals(n, "GenerateProposalsCPP"),
    lambda n: n.op(
        "BBoxTransform", rois(n, 5, 60, 2), n.input(5, 8), image_facts(n, 2), outputs=2, weights=[2.0, 3.0, 1.0, 0.2]
    ),
    limited_boxes(),
    limited_boxes(detections_per_im=4, legacy_plus_one=0, output_classes_include_bg_cls=0),
    limited_boxes(1, cls_agnostic_bbox_reg=1),
    limited_boxes(2, input_boxes_include_bg_cls=0),
    limited_boxes(soft_nms_enabled=1, soft_nms_method="gaussian", soft_nms_min_score_thres=0.15),
    pyramid("CollectAndDistributeFpnRpnProposals", 5),
    pyramid("CollectRpnProposals", 1),
    lambda n: n.op("DistributeFpnProposals", rois(n, 8, 600), outputs=5),
    lambda n: n.op("BatchPermutation", n.input(3, 2, 1, 2), n.feed(np.int32([2, 0, 1]))),
    lambda n: n.op("RoIPool", n.image(2), rois(n, 4), is_test=1, spatial_scale=0.25, pooled_h=2, pooled_w=3),
    lambda n: n.op(
        "HeatmapMaxKeypoint", n.input(2, 3, 4, 4), n.feed(boxes(n, 2)), should_output_softmax=n.pick(1, 1, 0)
    ),
]


def unary(kind, low=-2.0, **arguments):
    return lambda n: n.op(kind, n.input(2, 3, 2, low=low, high=2), **arguments)


def binary(kind):
    def build(n):
        shape, arguments = n.pick(([3, 1], {}), ([2], {"broadcast": 1, "axis": 0}), ([3, 4], {"broadcast": 1}))
        n.op(kind, n.input(2, 3, 4, low=0.5, high=2), n.input(*shape, low=0.5, high=2), **arguments)

    return build


def logic(n):
    x, y = (n.op("Cast", n.input(8, low=0, high=3), to="int32") for _ in range(2))
    both = n.op("And", n.op("GE", x, y), n.op("Not", n.op("EQ", x, y)))
    either = n.op("Or", both, n.op("And", n.op("NE", x, y), n.op("LE", x, n.integers([0]))))
    n.op("Where", either, n.input(8), n.input(8))


def stylizer(n):
    mean = n.weights(3, low=90, high=130)
    x = n.feed(n.rng.integers(256, size=(1, 3, 4, 4), dtype=np.uint8))
    planes = n.op("PackedInt8BGRANHWCToNCHWCStylizerPreprocess", x, mean, noise_std=1e-20)
    n.op("BRGNCHWCToPackedInt8BGRAStylizerDeprocess", n.op("Scale", planes, scale=1.37), mean)


def named_alias(n):
    n.op("AliasWithName", n.input(3))
    n.operators[-1].arg.add(name="name", s=b"other")


def fills(n):
    x = n.op("Add", n.input(2), n.fill("ConstantFill", [2], value=0.5))
    n.op("ConstantFill", x, value=7, dtype=core.DataType.INT32, extra_shape=[3])
    given = [
        n.fill("GivenTensorDoubleFill", [2], values=[0.5, -3.0]),
        n.fill("GivenTensorByteStringToUInt8Fill", [3], values=[b"a\x00\xff"]),
        *(n.integers([1, 0], f"GivenTensor{kind}Fill") for kind in ("Bool", "Int16", "Int64")),
    ]
    n.outputs += [x, *given]


REDUCTIONS = [f"Reduce{end}{kind}" for end in ("Front", "Back") for kind in ("Max", "Mean", "Sum")]
PLAIN = "Abs Alias Ceil Copy Cos EnsureCPUOutput CopyFromCPUInput Erf Exp FlattenToVec Floor Negative Normalize"
SMOOTH = "Reciprocal StopGradient Relu Selu Sigmoid Sign Sin Softplus Sqr Swish Tanh Transpose Shape Gelu"

OTHERS = [
    *map(unary, PLAIN.split() + SMOOTH.split() + ["HardSigmoid", "Flatten"]),
    *(unary(kind, 0.1) for kind in ("Log", "Rsqrt", "Sqrt")),
    *map(binary, ["Add", "Sub", "Mul", "Div", "LT", "GT"] * 2),
    *(unary(kind, num_reduce_dim=2) for kind in REDUCTIONS),
    *(unary(f"Reduce{kind}", axes=[0, 2], keepdims=len(kind) % 2) for kind in ("Max", "Mean", "Min", "Sum")),
    *(
        lambda n, kind=kind: n.op(kind, n.input(2, 3), n.input(2, 3), n.input(2, 3))
        for kind in ("Sum", "Max", "Min", "Mean")
    ),
    named_alias,
    unary("ArgMax", axis=1),
    unary("ArgMin", keepdims=0),
    unary("Cast", to=core.DataType.INT64),
    unary("Clip", min=-0.5, max=1.0),
    unary("Dropout", is_test=1),
    unary("Elu", alpha=0.5),
    unary("ExpandDims", dims=[0, 3]),
    unary("Flatten", axis=2),
    unary("Gelu", fast_gelu=1),
    unary("LayerNorm", outputs=3, axis=1),
    unary("LeakyRelu"),
    unary("Pow", 0.1, exponent=1.7),
    unary("ReluN", n=1.0),
    unary("Reshape", outputs=2, shape=[0, -1, 3]),
    unary("Slice", starts=[0, -3, 0], ends=[-1, -1, -1]),
    unary("Softmax"),
    unary("Softmax", axis=2),
    unary("Split", outputs=3, axis=1, add_axis=1),
    unary("Tile", tiles=2, axis=1),
    unary("TopK", outputs=2, k=2, axis=1),
    unary("Transpose", axes=[1, 2, 0]),
    logic,
    stylizer,
    fills,
    lambda n: n.op("HalfToFloat", n.op("FloatToHalf", n.input(5))),
    lambda n: n.op("Pow", n.input(2, 3, low=0.1), n.input(2, 3)),
    lambda n: n.op("Concat", n.input(2, 3), n.input(2, 3), outputs=2, axis=1, add_axis=1),
    lambda n: n.op("Squeeze", n.input(1, 3, 1), dims=[2]),
    lambda n: n.op("ResizeLike", n.input(2, 3), n.input(6, 1)),
    lambda n: n.op("Reshape", n.input(2, 3), n.integers([3, 2]), outputs=2),
    lambda n: n.op("Slice", n.input(4, 3), n.integers([1, 0]), n.integers([3, -1])),
    lambda n: n.op("Gather", n.weights(4, 2), n.feed(np.int32([[3, 0], [1, 1]]))),
    lambda n: n.op("BatchGather", n.input(2, 4), n.integers([3, 0])),
    lambda n: n.op("NHWC2NCHW", n.op("Sqr", n.op("NCHW2NHWC", n.image(2, [2, 3])))),
    lambda n: n.op("UpsampleBilinear", n.image(2, [2, 3]), height_scale=2.0, width_scale=1.7),
    lambda n: n.op("NormalizePlanarYUV", n.image(3, [2, 2]), n.weights(1, 3), n.weights(1, 3, low=0.5)),
    lambda n: n.op("ElementwiseLinear", n.input(2, 3), n.weights(3), n.weights(3)),
    lambda n: n.op("LayerNorm", n.input(2, 6), n.weights(6), n.weights(6), outputs=3, elementwise_affine=1),
    lambda n: n.op("FC", n.input(2, 3, 2), n.weights(4, 3, 2), n.weights(4)),
    lambda n: n.op("FC", n.input(2, 3, 2), n.weights(2, 2, 2), n.weights(4), axis=2, axis_w=2),
    lambda n: n.op("FCTransposed", n.input(2, 3), n.weights(3, 4), n.weights(4)),
    lambda n: n.op("MatMul", n.input(3, 2), n.input(4, 3), trans_a=1, trans_b=1),
    lambda n: n.op("BatchMatMul", n.input(2, 2, 3), n.input(2, 3, 4)),
    lambda n: n.op("SumRelu", n.input(2, 3), n.input(2, 3)),
    lambda n: n.op("ConvRelu", n.image(2), n.weights(2, 2, 3, 3), n.weights(2), kernel=3),
]

SAME_LEVELS = {"Y_scale": 0.01, "Y_zero_point": 110}
OTHER_LEVELS = {"Y_scale": 0.017, "Y_zero_point": 100}
PROBABILITIES = {"Y_scale": 1 / 256, "Y_zero_point": 0}


def int8_convolution(n):
    groups, per_group = n.pick((1, 3), (4, 1), (2, 2))
    operands = n.quantized(n.image(groups * per_group)), n.levels(*n.laid_out(4, per_group, [3, 3])), n.sums(4)
    n.ordered(n.pick("Int8Conv", "Int8ConvRelu"), *operands, group=groups, **n.window([3, 3], (0,)), **OTHER_LEVELS)


def int8_pool(kind, levels):
    return lambda n: n.ordered(kind, n.quantized(n.image(3)), kernel=3, stride=2, pad=n.pick(0, 1), **levels)


def int8_unary(kind, levels=SAME_LEVELS, **arguments):
    return lambda n: n.op(kind, n.quantized(n.input(2, 3, 2, 4)), **levels, **arguments)


def int8_binary(kind):
    return lambda n: n.op(kind, n.quantized(n.input(3, 9)), n.quantized(n.input(3, 9), 0.013, 90), **OTHER_LEVELS)


def int8_fc(kind):
    return lambda n: n.op(kind, n.quantized(n.input(2, 3, 4)), n.levels(5, 12), n.sums(5), **OTHER_LEVELS)


IN_BOTH_ENGINES = [
    *[int8_convolution] * 4,
    *[int8_pool("Int8AveragePool", SAME_LEVELS), int8_pool("Int8AveragePool", OTHER_LEVELS)] * 2,
    int8_pool("Int8MaxPool", SAME_LEVELS),
    int8_fc("Int8FC"),
    *map(int8_binary, ["Int8Add", "Int8Sum", "Int8SumRelu"]),
    int8_unary("Int8Relu"),
    int8_unary("Int8ChannelShuffle", order="NHWC", group=2, kernel=1),
    int8_unary("Int8AveragePool", OTHER_LEVELS, order="NHWC", global_pooling=1),
    lambda n: n.op(
        "Int8Concat", *(n.quantized(n.input(1, 2, 2, 3)) for _ in range(2)), unchecked=1, order="NHWC", **SAME_LEVELS
    ),
    lambda n: n.op("Int8Dequantize", n.quantized(n.input(9, low=-2, high=2))),
]

QNNPACK = [
    int8_binary("Int8AddRelu"),
    int8_pool("Int8MaxPoolRelu", SAME_LEVELS),
    int8_pool("Int8AveragePoolRelu", OTHER_LEVELS),
    int8_unary("Int8Flatten", axis=2),
    int8_unary("Int8LeakyRelu", OTHER_LEVELS, alpha=0.2),
    int8_unary("Int8Reshape", unchecked=1, shape=[4, -1]),
    int8_unary("Int8ResizeNearest", height_scale=2.0, width_scale=1.5),
    int8_unary("Int8ResizeNearest", output_size=[6, 6]),
    int8_unary("Int8Sigmoid", PROBABILITIES),
    int8_unary("Int8Slice", starts=[0, 1, 0, 0], ends=[-1, 3, -1, -1]),
    int8_unary("Int8Softmax", PROBABILITIES),
    int8_unary("Int8Transpose", axes=[0, 3, 1, 2]),
    lambda n: n.ordered(
        "Int8ConvTranspose",
        n.quantized(n.image(3, [3, 4])),
        n.levels(3, 3, 3, 2),
        n.sums(2),
        kernel=3,
        stride=2,
        pad=1,
        adj=1,
        **OTHER_LEVELS,
    ),
    lambda n: n.ordered(
        "Int8RoIAlign",
        n.quantized(n.image(2)),
        rois(n, 3, 16),
        spatial_scale=0.25,
        pooled_h=2,
        pooled_w=2,
        **OTHER_LEVELS,
    ),
]


def packed_convolution(n):
    weights = n.op("Int8ConvPackWeight", n.levels(4, 1, 1, 3), kernel=1, order="NHWC")
    n.ordered("Int8Conv", n.quantized(n.image(3)), weights, n.sums(4), kernel=1, **OTHER_LEVELS)


def packed_fc(n):
    weights = n.op("Int8FCPackWeight", n.levels(5, 12))
    n.op("Int8FC", n.quantized(n.input(2, 12)), weights, n.sums(5), **OTHER_LEVELS)


def int8_batch_norm(kind):
    def build(n):
        statistics = [n.weights(3), n.weights(3), n.weights(3), n.weights(3, low=0.5)]
        n.ordered(kind, n.quantized(n.image(3)), *statistics, is_test=1, **OTHER_LEVELS)

    return build


DNNLOWP = [
    packed_convolution,
    packed_fc,
    int8_fc("Int8FCRelu"),
    int8_binary("Int8Mul"),
    int8_binary("Sum"),
    int8_batch_norm("Int8SpatialBN"),
    int8_batch_norm("Int8SpatialBNRelu"),
    lambda n: n.ordered(
        "Int8GroupNorm", n.quantized(n.image(4)), n.weights(4), n.weights(4), group=2, is_test=1, **OTHER_LEVELS
    ),
    lambda n: n.op("Dequantize", n.op("Quantize", n.input(9), **OTHER_LEVELS)),
]


def all_cases(rng):
    groups = [
        (IN_BOTH_ORDERS + OTHERS + DETECTION, {}),
        (IN_BOTH_ORDERS, {"order": "NHWC"}),
        (IN_BOTH_ENGINES + QNNPACK, {"order": "NHWC"}),
        (IN_BOTH_ENGINES + DNNLOWP, {"order": "NHWC", "engine": "DNNLOWP"}),
        ([int8_convolution], {"engine": "DNNLOWP"}),
    ]
    for builders, settings in groups:
        for build in builders:
            net = Net(rng, **settings)
            build(net)
            yield net
