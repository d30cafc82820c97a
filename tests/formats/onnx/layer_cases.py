"""Cases for the layers of networks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from models import Case, Fixed, Maker


def window(m: Maker, taps: list[int], dilates: bool) -> dict[str, Any]:
    """Strides, dilations and padding for an image of at least 5 pixels along each axis."""
    strides = [m.between(1, size) for size in taps]
    if m.between(0, 2) == 0:
        return {"strides": strides, "auto_pad": m.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    pads = [m.between(0, size - 1) for size in taps * 2]
    return {"strides": strides, "pads": pads, "dilations": m.several(len(taps), 1, 2) if dilates else None}


def convolutions(m: Maker) -> Iterator[Case]:
    for axes in (1, 1, 2, 2, 2, 3):
        groups, taps = m.between(1, 2), m.several(axes, 1, 2 if axes == 3 else 3)
        inputs, outputs = m.several(2, 1, 1 if axes == 3 else 2)
        bias = m.maybe(m.weights(groups * outputs))
        x = m.reals(2 if axes == 1 else 1, groups * inputs, *m.several(axes, 3 if axes == 3 else 5, 5))
        yield m.node("Conv", x, m.weights(groups * outputs, inputs, *taps), bias, group=groups, **window(m, taps, True))
        placed = window(m, taps, True)
        placed["output_padding"] = m.maybe([m.between(0, stride - 1) for stride in placed["strides"]])
        x = m.reals(1, groups * inputs, *[3] * axes)
        yield m.node("ConvTranspose", x, m.weights(groups * inputs, outputs, *taps), bias, group=groups, **placed)
    wanted = {"strides": [2, 2], "output_shape": m.several(2, 5, 8)}
    yield m.node("ConvTranspose", m.reals(1, 1, 3, 3), m.weights(1, 1, 3, 3), **wanted)
    operands = m.reals(1, 2, 3), m.weights(2, 1, 3), m.maybe(m.weights(2)), m.maybe(m.reals(1, 2, 4))
    causal = {"dilation": 2, "activation": m.pick("none", "silu")}
    yield m.node("CausalConvWithState", *operands, **causal, outputs=2, opset=29, by_reference=True)


def pooling(m: Maker) -> Iterator[Case]:
    for axes in (1, 2, 2, 2, 3):
        for op in ("MaxPool", "AveragePool", "LpPool"):
            taps = m.several(axes, 1, 2 if axes == 3 else 3)
            placed = window(m, taps, m.between(0, 2) == 0)
            counts = m.between(0, 1) if op == "AveragePool" else None
            rounds = m.between(0, 1) if "pads" in placed and not (counts and placed["dilations"]) else 0
            x = m.reals(1, 1 if axes == 3 else 2, *m.several(axes, 3 if axes == 3 else 5, 4 if axes == 3 else 6))
            outputs = m.between(1, 2) if op == "MaxPool" else 1
            order = m.between(0, 1) if outputs == 2 else None
            stated = {"ceil_mode": rounds, "count_include_pad": counts, "storage_order": order}
            yield m.node(op, x, kernel_shape=taps, **placed, **stated, outputs=outputs)
    yield m.node("MaxPool", m.whole(1, 2, 4, 4, dtype=np.int8), kernel_shape=[2, 2], dilations=m.several(2, 1, 2))
    for op in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"):
        yield m.node(op, m.reals(2, 2, *m.several(m.between(1, 2), 2, 3)))
    yield m.node("MaxUnpool", m.reals(1, 1, 1, 2), np.array([[[[5, 2]]]]), kernel_shape=[2, 2], strides=[2, 2])
    yield m.node("Col2Im", m.reals(1, 8, 6), [4, 3], [2, 2], strides=[2, 1], pads=[1, 0, 1, 1], dilations=[1, 2])


def resizing(m: Maker) -> Iterator[Case]:
    x = m.reals(1, 2, 3, 4)
    for mode in ("nearest", "linear"):
        yield m.node("Upsample", x, mode=mode, scales=[1.0, 1.0, 2.0, 1.5], opset=7)
        yield m.node("Resize", x, [1.0, 1.0, m.pick(0.7, 2.0), m.pick(0.6, 1.5)], mode=mode, opset=10)
    for mode in ("nearest", "linear", "cubic"):
        for mapping in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"):
            size = m.pick([[1.0, 1.0, m.pick(0.75, 2.0), m.pick(0.5, 1.7)]], [None, [1, 2, *m.several(2, 1, 6)]])
            rounding = m.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
            own = {"nearest_mode": rounding} if mode == "nearest" else {}
            own |= {"exclude_outside": m.between(0, 1), "cubic_coeff_a": -0.5} if mode == "cubic" else {}
            yield m.node("Resize", x, None, *size, mode=mode, coordinate_transformation_mode=mapping, **own)
        smooth = {"antialias": int(mode != "nearest"), "keep_aspect_ratio_policy": m.pick("not_larger", "not_smaller")}
        yield m.node("Resize", m.reals(6, 8), None, None, [3, 2], mode=mode, **smooth)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0, "mode": "linear"}
    yield m.node("Resize", x, [0.1, -0.3, 1.2, 0.9], None, [4, 3], axes=[2, 3], **crop)
    yield m.node("Resize", m.reals(1, 2, 4), None, [1.0, 1.0, 2.0], mode="linear")


def sampling(m: Maker) -> Iterator[Case]:
    for mode in ("nearest", "linear", "cubic"):
        for padding in ("zeros", "border", "reflection"):
            rule = {"mode": mode, "padding_mode": padding, "align_corners": m.between(0, 1)}
            yield m.node("GridSample", m.reals(2, 2, 3, 3), m.reals(2, 2, 2, 2), **rule)
    yield m.node("GridSample", m.reals(1, 1, 2, 3, 2), m.reals(1, 2, 1, 2, 3, low=-1.2, high=1.2))
    yield m.node("com.microsoft.GridSample", m.reals(1, 1, 3, 3), m.reals(1, 2, 2, 2, low=-1, high=1), mode="bilinear")
    yield m.node("AffineGrid", m.reals(2, 2, 3), [2, 1, 2, 3], align_corners=m.between(0, 1))
    deformed = m.reals(2, 4, 3, 3), m.weights(2, 2, 2, 1), m.reals(2, 8, 3, 2), m.weights(2), m.reals(2, 4, 3, 2)
    stated = {"group": 2, "offset_group": 2, "pads": [1, 0, 0, 0], "strides": [1, 2]}
    yield m.node("DeformConv", *deformed, **stated, opset=22)
    for mode, opset in (("avg", 10), ("avg", 16), ("max", 16)):
        corners = m.reals(3, 2, low=-3, high=5)
        boxes = np.hstack([corners, corners + m.reals(3, 2, low=0.2, high=8)])
        bins = {"output_height": 2, "output_width": 2, "sampling_ratio": m.pick(0, 2), "spatial_scale": 0.5}
        yield m.node("RoiAlign", m.reals(2, 2, 4, 3), boxes, np.array([1, 0, 1]), mode=mode, **bins, opset=opset)
    for centres in (0, 1):
        found = m.reals(2, 6, 4, low=0.5), m.reals(2, 2, 6)
        yield m.node("NonMaxSuppression", *found, [m.pick(3, 2**62)], [0.2], m.maybe([0.0]), center_point_box=centres)


def matrices(m: Maker) -> Iterator[Case]:
    for left, right in (([2, 2, 3], [3, 2]), ([3], [2, 3, 2]), ([2, 1, 2, 3], [2, 3, 1]), ([2, 3], [3])):
        yield m.node("MatMul", m.reals(*left), m.pick(m.reals, m.weights)(*right))
    yield m.node("MatMul", m.whole(2, 3), m.whole(3, 2))
    for addend in ([3], [3, 1], [3, 3], []):
        stated = {"transA": m.between(0, 1), "transB": m.between(0, 1), "alpha": m.pick(1.0, 0.5), "beta": 2.0}
        yield m.node("Gemm", m.reals(3, 3), m.weights(3, 3), m.weights(*addend), **stated)
    for rows in (1, 4):
        operands = m.reals(rows, 2), m.weights(3, 2, 2), m.whole(rows, 2, low=0, high=2), m.weights(3, 2)
        yield m.node("GroupedMatMul", *operands, transB=m.between(0, 1), opset=29, by_reference=True)
    yield m.node("Det", m.reals(2, 3, 3))
    extents = {"b": [2], "h": [2], "i": [3], "j": [2], "k": [4], "*": [2, 1]}
    for equation in ("bhij,bhkj->bhik", "ij,jk,kb->bi", "*ii->*i", "ji", "*j,jk", "i,j->ji", "iji,jk->", "bik,kb->ib"):
        terms = equation.split("->")[0].split(",")
        operands = [m.reals(*[extent for label in term for extent in extents[label]]) for term in terms]
        yield m.node("Einsum", *operands, equation=equation.replace("*", "..."))


def normalization(m: Maker) -> Iterator[Case]:
    x = m.reals(2, 4, 3)
    scale, shift, variance = m.weights(4), m.weights(4), Fixed(m.reals(4, low=0.1))
    yield m.node("BatchNormalization", x, scale, shift, m.weights(4), variance, epsilon=0.01, opset=m.pick(7, 15))
    yield m.node("InstanceNormalization", x, scale, shift, epsilon=0.01)
    yield m.node("GroupNormalization", x, scale, shift, num_groups=2)
    yield m.node("LayerNormalization", x, m.weights(3), m.maybe(m.weights(3)), outputs=3)
    yield m.node("LayerNormalization", x, m.weights(4, 3), axis=1, epsilon=0.1)
    yield m.node("RMSNormalization", x, m.weights(3), axis=m.pick(-1, 1), opset=23)
    yield m.node("SimplifiedLayerNormalization", x, m.weights(3), epsilon=0.1)
    yield m.node("LpNormalization", x, axis=m.between(-1, 1), p=m.between(1, 2))
    yield m.node("MeanVarianceNormalization", m.reals(2, 2, 2, 2))
    yield m.node("LRN", m.reals(1, 5, 2, 2), size=3, alpha=0.5, beta=0.6, bias=1.5)


def recurrent(m: Maker) -> Iterator[Case]:
    for op, gates, count in (("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)):
        for direction in ("forward", "reverse", "bidirectional"):
            ways = 2 if direction == "bidirectional" else 1
            operands = [m.reals(3, 2, 3), m.weights(ways, 2 * gates, 3), m.weights(ways, 2 * gates, 2)]
            lengths = m.whole(2, low=1, high=3, dtype=np.int32)
            operands += [m.maybe(m.weights(ways, 4 * gates)), m.maybe(lengths), m.maybe(m.reals(ways, 2, 2))]
            stated = {"direction": direction, "hidden_size": 2, "clip": m.maybe(0.7)}
            if m.between(0, 2) == 0:
                stated["activations"] = ["HardSigmoid", "Softsign", "Relu"][:count] * ways
                stated |= {"activation_alpha": [0.3] * ways, "activation_beta": [0.4] * ways}
            if op == "GRU":
                stated["linear_before_reset"] = m.between(0, 1)
            if op == "LSTM":
                operands += [m.maybe(m.reals(ways, 2, 2)), m.maybe(m.weights(ways, 6))]
                stated["input_forget"] = m.between(0, 1)
            yield m.node(op, *operands, **stated, outputs=3 if op == "LSTM" else 2)
        # As PyTorch exports it, which is one node.
        items, units = m.several(2, 1, 5)
        operands = [m.reals(4, items, 2), m.weights(2, gates * units, 2), m.weights(2, gates * units, units)]
        operands += [m.weights(2, 2 * gates * units), None, *m.reals(2 if op == "LSTM" else 1, 2, items, units)]
        stated = {"direction": "bidirectional", "hidden_size": units, "linear_before_reset": 1 if op == "GRU" else None}
        yield m.node(op, *operands, **stated, outputs=3 if op == "LSTM" else 2)


def attention(m: Maker) -> Iterator[Case]:
    for mask in (None, m.flags(2, 3), m.reals(1, 1, 2, 3)):
        operands = m.reals(1, 4, 2, 2), *m.reals(2, 1, 2, 2, 2), mask, *m.reals(2, 1, 2, 1, 2)
        stated = {"is_causal": m.between(0, 1), "softcap": m.maybe(1.5), "qk_matmul_output_mode": m.pick(0, 1, 3)}
        yield m.node("Attention", *operands, **stated, outputs=4, opset=23)
    operands = m.reals(2, 2, 4), *m.reals(2, 2, 4, 2), None, None, None, m.whole(2, low=1, high=4)
    stated = {"q_num_heads": 2, "kv_num_heads": 1, "is_causal": 1, "left_window_size": m.between(-1, 1)}
    yield m.node("Attention", *operands, **stated, opset=25)
    tables, positions = (m.weights(5, 2), m.weights(5, 2)), m.whole(1, 2, low=0, high=4)
    for interleaved in (0, 1):
        stated = {"interleaved": interleaved, "num_heads": 2, "rotary_embedding_dim": 4}
        yield m.node("RotaryEmbedding", m.reals(1, 2, 12), *tables, positions, **stated, opset=23)
        yield m.node("com.microsoft.RotaryEmbedding", m.reals(1, 2, 12), m.pick(positions, [1]), *tables, **stated)
    operands = m.reals(1, 3, 8), *m.reals(2, 1, 3, 4), m.reals(1, 2, 2, 2), m.reals(1, 3, 2, high=0), m.reals(1, 3, 1)
    yield m.node("LinearAttention", *operands, q_num_heads=4, kv_num_heads=2, outputs=3, opset=29, by_reference=True)


def fused(m: Maker) -> Iterator[Case]:
    def node(op: str, *operands: Any, **attributes: Any) -> Case:
        return m.node("com.microsoft." + op, *operands, **attributes)

    x, scale, shift = m.reals(2, 3, 4), m.weights(4), m.weights(4)
    yield node("Gelu", x)
    yield node("BiasGelu", x, shift)
    yield node("FastGelu", x, m.maybe(shift))
    yield node("QuickGelu", x)
    image = m.reals(1, 1, 3, 3), m.weights(2, 1, 2, 2), m.weights(2), m.maybe(m.reals(1, 2, 2, 2))
    yield node("FusedConv", *image, activation=m.pick("Clip", "HardSigmoid"), activation_params=[0.1, 0.6])
    yield node("FusedGemm", x[0], m.weights(4, 4), shift, activation="LeakyRelu", activation_alpha=0.2)
    turns = {name: m.between(0, 1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
    yield node("FusedMatMul", *m.reals(2, 2, 2, 2), alpha=0.5, **turns)
    yield node("SkipLayerNormalization", x, m.reals(2, 3, 4), scale, shift, m.maybe(m.weights(4)), epsilon=0.01)
    yield node("SkipSimplifiedLayerNormalization", x, m.reals(2, 3, 4), scale, m.maybe(shift), epsilon=0.01)
    ids, mask = m.whole(2, 3, low=0, high=1, dtype=np.int32), np.array([[1, 1, 0], [1, 0, 0]], np.int32)
    tables = m.weights(2, 4), m.weights(5, 4), m.weights(2, 4)
    yield node("EmbedLayerNormalization", ids, 1 - ids[::-1], *tables, scale, shift, mask, outputs=2)
    for masked in (None, mask, mask.sum(1, np.int32)):
        stated = {"num_heads": 2, "unidirectional": m.between(0, 1)}
        past = m.maybe(m.reals(2, 2, 2, 1, 2)) if masked is None else None
        projections = m.weights(4, 12), m.weights(12)
        yield node("Attention", x, *projections, masked, past, **stated, outputs=1 if past is None else 2)
        operands = x, *m.reals(2, 2, 3, 4), m.maybe(m.weights(12)), masked, m.maybe(m.reals(1, 2, 3, 3))
        yield node("MultiHeadAttention", *operands, **stated)
