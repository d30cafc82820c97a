"""The nets of record_caffe.py."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

IMAGE = (2, 4, 5, 6)


class Case(NamedTuple):
    name: str
    text: str
    inputs: dict
    blobs: dict | None = None  # By layer, for the forks' nets.
    formula: Callable | None = None  # Gives the outputs, where OpenCV cannot run the net as it is.
    peer: str = "OpenCV"


def layer(kind, bottoms="x", tops="y", settings="", name=None):
    ends = [f'bottom: "{each}"' for each in bottoms.split()] + [f'top: "{each}"' for each in tops.split()]
    return f'layer {{ name: "{name or tops.split()[0]}" type: "{kind}" {" ".join(ends)} {settings} }}\n'


def dims(shape):
    return " ".join(f"dim: {extent}" for extent in shape)


def net(name, layers, inputs, **others):
    inputs = {key: np.asarray(values, np.float32) for key, values in inputs.items()}
    shapes = " ".join(f"shape {{ {dims(values.shape)} }}" for values in inputs.values())
    return Case(name, layer("Input", "", " ".join(inputs), f"input_param {{ {shapes} }}") + layers, inputs, **others)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def blob_proto(array):
    """Float16 is written as NVIDIA's fork writes it."""
    shape = field(7, field(1, b"".join(map(varint, array.shape))))
    if array.dtype == np.float16:
        return shape + b"\x50\x02" + field(12, array.tobytes())
    return shape + field(5, array.astype(np.float32).tobytes())


def caffemodel(blobs):
    def weights(name, arrays):
        return field(1, name.encode()) + field(2, b"Any") + b"".join(field(7, blob_proto(each)) for each in arrays)

    return b"".join(field(100, weights(*entry)) for entry in (blobs or {}).items())


def run_opencv(text, weights, inputs, outputs):
    """The layer that writes an output last must have its name."""
    model = cv2.dnn.readNetFromCaffe(np.frombuffer(text.encode(), np.uint8), np.frombuffer(weights, np.uint8))
    for name, values in inputs.items():
        model.setInput(np.asarray(values, np.float32), name)
    return {name: model.forward(name) for name in outputs}


# A layer, its settings, and the shape of its bottom if that is not IMAGE.
ONE_BOTTOM = [
    ("AbsVal", ""),
    ("ArgMax", "argmax_param { axis: 1 }"),
    ("ArgMax", "argmax_param { axis: -1 top_k: 2 out_max_val: true }"),
    ("ArgMax", "argmax_param { top_k: 3 out_max_val: true }"),
    ("ArgMax", "", (3, 7)),
    ("BatchNorm", "batch_norm_param { eps: 0.01 }"),
    ("BatchNorm", "", (3, 5)),
    ("BatchNorm", "batch_norm_param { use_global_stats: false }"),
    ("Bias", ""),
    ("Bias", "bias_param { axis: 2 num_axes: -1 }"),
    ("BNLL", ""),
    ("Convolution", "convolution_param { num_output: 6 kernel_size: 3 pad: 1 stride: 2 group: 2 }"),
    ("Convolution", "convolution_param { num_output: 3 kernel_h: 1 kernel_w: 3 pad_h: 0 pad_w: 2 bias_term: false }"),
    ("Convolution", "convolution_param { num_output: 4 kernel_size: [2, 3] stride_h: 2 stride_w: 1 group: 4 }"),
    ("Convolution", "convolution_param { num_output: 2 kernel_size: 2 dilation: 3 pad: 1 }"),
    ("Convolution", "convolution_param { num_output: 3 kernel_size: 3 stride: 2 }", (2, 2, 9)),
    ("Convolution", "convolution_param { num_output: 2 kernel_size: 2 pad: [1, 0, 1] }", (1, 2, 3, 4, 3)),
    ("Deconvolution", "convolution_param { num_output: 2 kernel_size: 4 stride: 2 pad: 1 group: 2 }", (1, 4, 3, 4)),
    ("Deconvolution", "convolution_param { num_output: 3 kernel_size: 2 dilation: 2 bias_term: false }", (1, 2, 3, 4)),
    ("Deconvolution", "convolution_param { num_output: 2 kernel_size: 3 stride: 2 pad: 1 group: 2 }", (2, 4, 5)),
    ("Deconvolution", "convolution_param { num_output: 2 kernel_size: 2 stride: 2 }", (1, 2, 2, 3, 2)),
    ("Dropout", "dropout_param { dropout_ratio: 0.3 }"),
    ("ELU", "elu_param { alpha: 0.5 }"),
    ("Exp", ""),
    ("Exp", "exp_param { base: 2 scale: 0.5 shift: -1 }"),
    ("Flatten", ""),
    ("Flatten", "flatten_param { axis: 0 end_axis: -2 }"),
    ("Im2col", "convolution_param { kernel_h: 2 kernel_w: 3 stride: 2 pad: 1 dilation: [2, 1] }", (1, 2, 5, 6)),
    ("InnerProduct", "inner_product_param { num_output: 3 }"),
    ("InnerProduct", "inner_product_param { num_output: 4 axis: 2 transpose: true bias_term: false }"),
    ("Log", "log_param { base: 10 scale: -0.5 shift: 9 }"),
    ("LRN", "lrn_param { local_size: 3 alpha: 0.4 beta: 0.6 }"),
    ("LRN", "lrn_param { k: 2 }"),
    ("LRN", "lrn_param { local_size: 3 alpha: 2 norm_region: WITHIN_CHANNEL k: 3 }"),
    ("MVN", "mvn_param { eps: 0.1 }"),
    ("MVN", "mvn_param { across_channels: true normalize_variance: false }"),
    ("Pooling", "pooling_param { kernel_size: 2 stride: 2 }"),
    ("Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }"),
    ("Pooling", "pooling_param { pool: AVE kernel_size: 2 stride: 2 pad: 1 }"),
    ("Pooling", "pooling_param { pool: AVE kernel_h: 4 kernel_w: 3 stride_h: 3 stride_w: 2 }"),
    ("Pooling", "pooling_param { kernel_size: 3 stride: 3 pad_h: 2 pad_w: 0 }"),
    ("Pooling", "pooling_param { kernel_size: 3 stride: 2 }", (1, 3, 2, 2)),
    ("Pooling", "pooling_param { pool: AVE global_pooling: true }"),
    ("Pooling", "pooling_param { global_pooling: true }"),
    ("Power", "power_param { power: 2 scale: 0.5 shift: 1 }"),
    ("Power", "power_param { power: -0.5 shift: 8 }"),
    ("Power", "power_param { power: -1 shift: 8 }"),
    ("Power", "power_param { power: 1.3 scale: -1 shift: 8 }"),
    ("Power", "power_param { scale: -2 }"),
    ("PReLU", ""),
    ("PReLU", "prelu_param { channel_shared: true }", (3, 5)),
    ("Reduction", "reduction_param { axis: 2 coeff: 0.5 }"),
    ("Reduction", "reduction_param { operation: ASUM axis: -1 }"),
    ("Reduction", "reduction_param { operation: SUMSQ axis: 1 }"),
    ("Reduction", "reduction_param { operation: MEAN }"),
    ("ReLU", ""),
    ("ReLU", "relu_param { negative_slope: 0.1 engine: CAFFE }"),
    ("Reshape", "reshape_param { shape { dim: 0 dim: -1 dim: 3 } }"),
    ("Reshape", "reshape_param { shape { dim: 2 dim: 2 dim: 0 } axis: 1 num_axes: 3 }", (2, 2, 2, 3, 3)),
    ("Reshape", "reshape_param { shape { dim: 1 } axis: -1 num_axes: 0 }", (2, 3)),
    ("Scale", "scale_param { bias_term: true }"),
    ("Scale", "scale_param { axis: 0 num_axes: 2 }"),
    ("Scale", "scale_param { num_axes: 0 bias_term: true }"),
    ("Sigmoid", ""),
    ("Softmax", ""),
    ("Softmax", "softmax_param { axis: -1 }"),
    ("SPP", "spp_param { pyramid_height: 3 }", (2, 2, 7, 8)),
    ("SPP", "spp_param { pyramid_height: 2 pool: AVE }"),
    ("SPP", "spp_param { pyramid_height: 1 }"),
    ("TanH", ""),
    ("Threshold", "threshold_param { threshold: 0.3 }"),
    ("Tile", "tile_param { axis: 2 tiles: 3 }", (2, 2, 3, 2)),
]

SMALL = (2, 3, 2, 2)
MARKS = [[0, 0], [1, 1], [1, 0], [1, 1]]

# A layer, its settings, its tops, and its bottoms as shapes or as values.
MANY_BOTTOMS = [
    ("BatchReindex", "", "y", [SMALL, [1, 1, 0]]),
    ("Bias", "bias_param { axis: 0 }", "y", [SMALL, (2, 3)]),
    ("Concat", "", "y", [SMALL, (2, 1, 2, 2), SMALL]),
    ("Concat", "concat_param { concat_dim: 3 }", "y", [SMALL, (2, 3, 2, 1)]),
    ("Convolution", "convolution_param { num_output: 2 kernel_size: 1 }", "y z", [SMALL, SMALL]),
    ("Crop", "crop_param { offset: 1 }", "y", [IMAGE, (1, 1, 3, 4)]),
    ("Crop", "crop_param { axis: 1 offset: [2, 0, 3] }", "y", [IMAGE, (1, 2, 3, 3)]),
    ("Eltwise", "eltwise_param { coeff: [1, -2, 0.5] }", "y", [SMALL] * 3),
    ("Eltwise", "eltwise_param { operation: PROD }", "y", [SMALL] * 2),
    ("Eltwise", "eltwise_param { operation: MAX }", "y", [SMALL] * 3),
    ("Embed", "embed_param { num_output: 3 input_dim: 5 }", "y", [[[4, 0], [2, 2]]]),
    ("Filter", "", "y z", [(3, 2, 2), (3,), [[1], [0], [2]]]),
    ("LSTM", "recurrent_param { num_output: 3 }", "y", [(4, 2, 2, 2), MARKS]),
    ("LSTM", "recurrent_param { num_output: 3 }", "y", [(4, 2, 2), MARKS, (2, 5)]),
    (
        "LSTM",
        "recurrent_param { num_output: 3 expose_hidden: true }",
        "y h c",
        [(2, 2, 4), MARKS[1:3], *[(1, 2, 3)] * 2],
    ),
    ("RNN", "recurrent_param { num_output: 3 }", "y", [(4, 2, 2), MARKS, (2, 5)]),
    ("RNN", "recurrent_param { num_output: 3 expose_hidden: true }", "y h", [(2, 2, 4), MARKS[1:3], (1, 2, 3)]),
    ("Pooling", "pooling_param { kernel_size: 3 stride: 2 pad: 1 }", "y places", [IMAGE]),
    ("Scale", "scale_param { axis: 0 bias_term: true }", "y", [SMALL, (2, 3)]),
    ("Slice", "slice_param { axis: 3 slice_point: [1, 4] }", "y z w", [IMAGE]),
    ("Slice", "slice_param { slice_dim: 0 }", "y z", [SMALL]),
    ("Split", "", "y z", [SMALL]),
    ("ArgMax", "argmax_param { axis: 1 }", "y", [[[1, 2, 2, 0], [0, 0, 0, 0]]]),
]

# In place, with a blob that two layers read, and one that is silenced.
BLOCK = (
    layer("Convolution", "x", "a", "convolution_param { num_output: 4 kernel_size: 3 pad: 1 bias_term: false }")
    + layer("BatchNorm", "a", "a", name="norm")
    + layer("Scale", "a", "a", "scale_param { bias_term: true }", "gain")
    + layer("Dropout", "a", "a", name="drop")
    + layer("ReLU", "a", "a", name="relu")
    + layer("Eltwise", "a x", "y")
    + layer("TanH", "a", "unused")
    + layer("Silence", "unused", "", name="quiet")
)

V1_NET = """input: "x" input_dim: [2, 4, 5, 6]
layers { name: "a" type: CONVOLUTION bottom: "x" top: "a" blobs_lr: 1
         convolution_param { num_output: 4 kernel_size: 2 } }
layers { name: "relu" type: RELU bottom: "a" top: "a" relu_param { negative_slope: 0.2 } }
layers { name: "b" type: LRN bottom: "a" top: "b" lrn_param { local_size: 3 } }
layers { name: "c" type: POOLING bottom: "b" top: "c" pooling_param { pool: AVE kernel_size: 2 stride: 2 } }
layers { name: "parts" type: SLICE bottom: "c" top: "d" top: "e" slice_param { slice_dim: 1 } }
layers { name: "f" type: POWER bottom: "d" top: "f" power_param { scale: 3 } }
layers { name: "g" type: ELTWISE bottom: "f" bottom: "e" top: "g" eltwise_param { operation: MAX } }
layers { name: "h" type: CONCAT bottom: "g" bottom: "e" top: "h" concat_param { concat_dim: 2 } }
layers { name: "i" type: MVN bottom: "h" top: "i" mvn_param { across_channels: true } }
layers { name: "j" type: INNER_PRODUCT bottom: "i" top: "j" inner_product_param { num_output: 3 } }
layers { name: "y" type: SOFTMAX bottom: "j" top: "y" }
"""

STAGED = (
    'state { level: 2 stage: "a" }\n'
    + layer("Power", "x", "p", "power_param { shift: 1 }")
    + layer("Power", "p", "p", "power_param { shift: 2 } include { phase: TRAIN }", "trained")
    + layer("Power", "p", "p", 'power_param { shift: 4 } include { stage: "b" } include { stage: "a" }', "staged")
    + layer("Power", "p", "p", "power_param { shift: 8 } exclude { min_level: 1 max_level: 2 }", "low")
    + layer("Power", "p", "p", 'power_param { shift: 16 } include { not_stage: "a" }', "unstaged")
    + layer("Power", "p", "y", "include { phase: TEST }")
)


def bvlc_cases(random):
    def values(bottom):
        return random.normal(size=bottom) if isinstance(bottom, tuple) else bottom

    for kind, settings, *shape in ONE_BOTTOM:
        yield net(f"{kind} {settings}", layer(kind, settings=settings), {"x": values(shape[0] if shape else IMAGE)})
    for kind, settings, tops, bottoms in MANY_BOTTOMS:
        inputs = {f"x{index}": values(bottom) for index, bottom in enumerate(bottoms)}
        yield net(f"{kind} {settings} on {len(bottoms)}", layer(kind, " ".join(inputs), tops, settings), inputs)
    constants = layer("Parameter", "", "p", f"parameter_param {{ shape {{ {dims(SMALL)} }} }}") + layer(
        "DummyData", "", "d", f"dummy_data_param {{ shape {{ {dims(SMALL)} }} data_filler {{ value: 2 }} }}"
    )
    yield net("constants", constants + layer("Eltwise", "x p d"), {"x": values(SMALL)})
    yield net("block", BLOCK, {"x": values(IMAGE)})
    yield net("stages", STAGED, {"x": values(SMALL)})
    yield Case("V1", V1_NET, {"x": values(IMAGE).astype(np.float32)})


def unpooled(x):
    """SegNet's: each maximum of a square of 2 goes back to its place."""
    y = np.zeros_like(x)
    for image, channel, row, column in itertools.product(
        *map(range, x.shape[:2]), *(range(0, n, 2) for n in x.shape[2:])
    ):
        square = np.s_[image, channel, row : row + 2, column : column + 2]
        y[square] = np.where(x[square] == x[square].max(), x[square], 0)
    return y


PRIORS = [
    "min_size: 6 max_size: 12 aspect_ratio: [2, 0.5, 3] variance: [0.1, 0.1, 0.2, 0.2] clip: false",
    "min_size: [4, 9.5] max_size: [8, 16] aspect_ratio: 2 flip: false step: 8 offset: 0.25 variance: 0.2 clip: true",
    "min_size: [4, 10] step_h: 6 step_w: 5 clip: false variance: 0.1",
]

DETECTIONS = [
    (1, "code_type: CENTER_SIZE keep_top_k: 8 confidence_threshold: 0.2 nms_param { nms_threshold: 0.4 top_k: 6 }"),
    (2, "code_type: CENTER_SIZE keep_top_k: 12 confidence_threshold: 0.8 nms_param { nms_threshold: 0.3 } clip: true"),
    (1, "keep_top_k: 20 confidence_threshold: 0.5 nms_param { nms_threshold: 0.3 top_k: 3 } share_location: false"),
    (2, "keep_top_k: 5 nms_param { nms_threshold: 0.5 } variance_encoded_in_target: true background_label_id: 2"),
    (1, "keep_top_k: 5 confidence_threshold: 2 nms_param { nms_threshold: 0.5 }"),
    (1, "keep_top_k: 9 confidence_threshold: 0.1 nms_param { nms_threshold: 0.5 } background_label_id: -1"),
    (1, "code_type: CORNER_SIZE keep_top_k: 9 confidence_threshold: 0.3 nms_param { nms_threshold: 0.3 }"),
]


def detection_cases(random):
    for settings in PRIORS:
        text = layer("PriorBox", "x image", "y", f"prior_box_param {{ {settings} }}")
        yield net(f"PriorBox {settings}", text, {"x": np.zeros((1, 1, 2, 3)), "image": np.zeros((1, 1, 12, 16))})
    for images, settings in DETECTIONS:
        corners = random.uniform(0, 0.5, (12, 2))
        sizes = random.uniform(0.4, 0.7, (12, 2))
        priors = np.stack([np.hstack([corners, corners + sizes]), np.tile([0.1, 0.1, 0.2, 0.2], (12, 1))])
        codes = random.normal(
            0, 0.05 if "in_target" in settings else 0.4, (images, 12, 3 if "share" in settings else 1, 4)
        )
        inputs = {
            "codes": codes.reshape(images, -1),
            "scores": random.random((images, 36)),
            "p": priors.reshape(1, 2, -1),
        }
        # OpenCV has no defaults for these.
        stated = " ".join(
            each for each in ("share_location: true", "background_label_id: 0", "code_type: CORNER")
            if each.split(":")[0] not in settings
        )  # fmt: skip

        def text_with(more):
            return layer(
                "DetectionOutput", "codes scores p", "y", f"detection_output_param {{ num_classes: 3 {more} }}"
            )

        respelled = settings.replace("CORNER_SIZE", "CORNER").replace("label_id: -1", "label_id: 9")
        twin = net("", text_with(f"{respelled} {stated}"), inputs)
        if "in_target" in settings:
            twin = net("", text_with(f"{respelled} {stated}"), inputs | {"p": inputs["p"][:, :1]})
        if "CORNER_SIZE" in settings:
            twin.inputs["codes"] = (codes * np.tile(sizes, 2)[:, None]).reshape(images, -1)
        yield net(f"DetectionOutput {settings}", text_with(settings), inputs, formula=as_twin(twin))
    rois = [[0, 1, 1, 9, 7], [1, 0, 2, 11, 9], [0, 4, 4, 4, 4]]
    text = layer("ROIPooling", "x rois", "y", "roi_pooling_param { pooled_h: 2 pooled_w: 3 spatial_scale: 0.5 }")
    yield net("ROIPooling", text, {"x": random.normal(size=IMAGE), "rois": rois})


def as_twin(twin):
    """For a net that OpenCV runs only when it is spelled in another way."""
    return lambda: run_opencv(twin.text, caffemodel(twin.blobs), twin.inputs, ["y"])


def fork_cases(random):
    x = random.normal(size=IMAGE).astype(np.float32)

    def simple(kind, settings="", blobs=(), scale=1, twin=None, **others):
        arrays = [random.uniform(0.2, 1, each) if isinstance(each, tuple) else each for each in blobs]
        others["blobs"] = {"y": arrays} if blobs else None
        if twin:
            others["formula"] = as_twin(net("", twin, {"x": x * scale}, blobs=others["blobs"]))
        return net(f"{kind} {settings}", layer(kind, settings=settings), {"x": x * scale}, **others)

    def by_formula(kind, settings, formula):
        return simple(kind, settings, formula=lambda: {"y": formula}, peer="NumPy")

    depthwise = "convolution_param { num_output: 8 kernel_size: 3 pad: 1 stride: 2 %s }"
    grouped = layer("Convolution", settings=depthwise % "group: 4")
    yield simple("ConvolutionDepthwise", depthwise % "group: 4", [(8, 1, 3, 3), (8,)])
    yield simple("ConvolutionDepthwise", depthwise % "", [(8, 1, 3, 3), (8,)], twin=grouped)
    yield simple("DepthwiseConvolution", depthwise % "group: 4", [(8, 1, 3, 3), (8,)], twin=grouped)
    halves = [random.normal(size=shape).astype(np.float16) for shape in [(2, 4, 1, 1), (2,)]]
    yield simple("Convolution", "convolution_param { num_output: 2 kernel_size: 1 }", halves)
    yield simple("BatchNorm", "batch_norm_param { scale_bias: true }", [(4,), (4,), (1,), (4,), (4,)])
    yield simple("Dropout", "dropout_param { dropout_ratio: 0.25 scale_train: false }")
    yield simple("Interp", "interp_param { zoom_factor: 2 }")
    yield simple("Interp", "interp_param { height: 3 width: 8 }")
    yield simple(
        "Interp",
        "interp_param { shrink_factor: 2 }",
        twin=layer("Interp", settings="interp_param { height: 3 width: 3 }"),
    )
    yield by_formula("Interp", "interp_param { zoom_factor: 1 pad_beg: -1 pad_end: -2 }", x[..., 1:-2, 1:-2])
    sized = as_twin(net("", layer("Interp", settings="interp_param { height: 7 width: 3 }"), {"x": x}))
    yield net("Interp on 2", layer("Interp", "x like"), {"x": x, "like": np.zeros((1, 1, 7, 3))}, formula=sized)
    yield simple("Normalize", "norm_param { across_spatial: false channel_shared: false }", [(4,)])
    yield simple("Normalize", "norm_param { eps: 0.5 }", [(1,)])
    yield simple("Normalize")
    yield simple("Permute", "permute_param { order: [0, 2, 3, 1] }")
    whole_order = layer("Permute", settings="permute_param { order: [2, 0, 1, 3] }")
    yield simple("Permute", "permute_param { order: 2 }", twin=whole_order)
    floored = layer("Pooling", settings="pooling_param { pool: AVE kernel_size: 3 stride: 2 ceil_mode: false }")
    yield simple("Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 ceil_mode: false }")
    yield simple("Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 round_mode: FLOOR }", twin=floored)
    yield simple("ReLU6", scale=5)
    yield simple("ShuffleChannel", "shuffle_channel_param { group: 2 }")
    yield simple("Swish")
    yield by_formula("Swish", "swish_param { beta: 2 }", x / (1 + np.exp(-2 * x)))
    yield by_formula("Clip", "clip_param { min: -0.5 max: 1 }", x.clip(-0.5, 1))
    yield by_formula("Upsample", "upsample_param { scale: 3 }", x.repeat(3, 2).repeat(3, 3))
    segnet = layer("Pooling", "x", "p places", "pooling_param { kernel_size: 2 stride: 2 }") + layer(
        "Upsample", "p places", "y", "upsample_param { upsample_h: 5 upsample_w: 6 }"
    )
    yield net("Upsample on 2", segnet, {"x": x}, formula=lambda: {"y": unpooled(x)}, peer="NumPy")
    # OpenCV scales the third bottom, and SENet the second.
    terms = {"a": random.normal(size=(1, 4, 1, 1)), "x": x[:1], "b": x[1:]}
    yield net("Axpy", layer("Axpy", "a x b"), terms, formula=lambda: {"y": terms["a"] * x[:1] + x[1:]}, peer="NumPy")
    yield from detection_cases(random)
