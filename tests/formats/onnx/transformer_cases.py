"""ONNX Runtime's operators for language models, weights in blocks, and floats of 8 bits."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from models import Case, Fixed, Maker, graph_case
from onnx import TensorProto, helper

FLOATS_OF_8_BITS = (
    TensorProto.FLOAT8E4M3FN,
    TensorProto.FLOAT8E4M3FNUZ,
    TensorProto.FLOAT8E5M2,
    TensorProto.FLOAT8E5M2FNUZ,
)


def any_bytes(m: Maker, *shape: int) -> Fixed:
    return Fixed(m.whole(*shape, low=0, high=255, dtype=np.uint8))


def scales(m: Maker, *shape: int, size: float = 0.05) -> Fixed:
    return Fixed(m.reals(*shape, low=size / 5, high=size))


def typed(values: np.ndarray, code: int) -> np.ndarray:
    return values.astype(helper.tensor_dtype_to_np_dtype(code))


def block_products(m: Maker) -> Iterator[Case]:
    def n_bits(x: np.ndarray, bits: int, block: int, zeros: str, groups: Any = None, **more: Any) -> Case:
        depth = x.shape[-1]
        blocks = -(-depth // block)
        points = {
            "": None,
            "packed": any_bytes(m, 3, -(-blocks * bits // 8)),
            "real": Fixed(m.reals(3, blocks, low=0, high=2**bits)),
        }[zeros]
        operands = any_bytes(m, 3, blocks, block * bits // 8), scales(m, 3, blocks, size=1 / 2**bits), points, groups
        stated = {"K": depth, "N": 3, "bits": bits, "block_size": block}
        return m.node("com.microsoft.MatMulNBits", x, *operands, m.maybe(m.weights(3)), **stated, **more)

    for bits, zeros in (*product((2, 4, 8), ("", "packed")), (4, "real")):
        yield n_bits(m.reals(*m.pick([1], [2, 2]), m.pick(40, 64, 70)), bits, m.pick(16, 32, 64), zeros)
    for groups in (np.arange(48) // 16, m.rng.permutation(48) // 16):
        # With g_idx, ONNX Runtime overlooks packed zero points.
        yield n_bits(m.reals(2, 48), 4, 16, "real", Fixed(groups.astype(np.int32)))
    yield n_bits(m.reals(2, 64), 4, 32, "", accuracy_level=4)
    empty = Fixed(np.zeros((0, 1, 16), np.uint8)), scales(m, 3, 1), None, None, m.weights(3)
    yield m.node("com.microsoft.MatMulNBits", m.reals(2, 32), *empty, K=32, N=3, block_size=32)

    for kind, depth in product((0, 1), (32, 13)):
        operands = any_bytes(m, -(-3 * depth // 2)), scales(m, -(-3 * depth // 16), size=1)
        stated = {"K": depth, "N": 3, "block_size": 16, "quant_type": kind}
        yield m.node("com.microsoft.MatMulBnb4", m.reals(2, depth), *operands, **stated)
    # ONNX Runtime always transposes the weights, so it is asked for them and then multiplies.
    inputs, fixed = {"x": m.reals(2, 3)}, {"w": any_bytes(m, 24).array, "s": m.reals(3), "e": np.eye(16, dtype="f4")}
    call = "com.microsoft.MatMulBnb4<K=16, N=3, block_size=16, quant_type=1"
    judge = graph_case("", f"t = {call}>(e, w, s) y = Gemm<transB=1>(x, t)", inputs, fixed)
    yield replace(graph_case("MatMulBnb4", f"y = {call}, transB=0>(x, w, s)", inputs, fixed), judge=judge.model)


def block_lookups(m: Maker) -> Iterator[Case]:
    def lookup(data: Fixed, *operands: Any, **attributes: Any) -> Case:
        indices = np.array([[2, -1], [0, 50]], m.pick(np.int32, np.int64))
        return m.node("com.microsoft.GatherBlockQuantized", data, indices, *operands, **attributes, folds=True)

    def nibbles(code: int, *shape: int) -> Fixed:
        return Fixed(typed(m.whole(*shape, low=0, high=15) - (8 if code == TensorProto.INT4 else 0), code))

    for bits, rows in product((2, 4, 8), ([3], [3, 2])):
        points = m.maybe(any_bytes(m, *rows, -(-3 * bits // 8)))
        stated = {"bits": bits, "block_size": 16, "quantize_axis": len(rows)}
        yield lookup(any_bytes(m, *rows, 48 * bits // 8), scales(m, *rows, 3), points, **stated)
    for code in (TensorProto.INT4, TensorProto.UINT4):
        yield lookup(nibbles(code, 3, 41), scales(m, 3, 3), nibbles(code, 3, 3), block_size=16)
        yield lookup(nibbles(code, 3, 32), scales(m, 3, 1), block_size=32)
        yield lookup(nibbles(code, 2, 20), scales(m, 2, 2), m.maybe(nibbles(code, 2, 2)), block_size=16, gather_axis=1)
        yield lookup(nibbles(code, 20, 3), scales(m, 2, 3), block_size=16, gather_axis=1, quantize_axis=0)
    table = Fixed(typed(m.reals(3, 20), m.pick(*FLOATS_OF_8_BITS)))
    yield lookup(table, scales(m, 3, 2), block_size=16)
    yield lookup(table, scales(m, 1, 1), block_size=0)


def dequantized_weights(m: Maker) -> Iterator[Case]:
    """Those that are named "on-blocks" must never exist as floats."""

    def reader(name: str, text: str, x: np.ndarray, shape: list[int], grid: list[int], stated: str) -> Case:
        code = m.pick(TensorProto.INT4, TensorProto.UINT4, *([TensorProto.INT8] if "block" in stated else []))
        fixed = {"w": typed(m.whole(*shape, low=0, high=7), code), "s": scales(m, *grid).array}
        fixed["z"] = typed(m.whole(*grid, low=0, high=7), code)
        fixed["c"] = m.reals(3)
        return graph_case(name, f"v = DequantizeLinear{stated}(w, s, z) {text}", {"x": x}, fixed)

    x = m.reals(2, 40)
    yield reader("on-blocks", "y = MatMul(x, v)", x, [40, 3], [3, 3], "<axis=0, block_size=16>")
    yield reader("on-blocks", "y = Gemm<transB=1>(x, v, c)", x, [3, 40], [3, 2], "<axis=1, block_size=32>")
    yield reader("on-blocks", "t = Transpose(v) y = MatMul(x, t)", x, [3, 40], [3, 2], "<axis=1, block_size=32>")
    yield reader("on-blocks", "y = MatMul(x, v)", x, [40, 3], [3], "<axis=1>")
    yield reader("on-blocks", "y = MatMul(x, v)", x, [40, 3], [], "")
    yield reader("on-blocks", "y = Gather(v, x)", np.array([[2, -3]]), [3, 40], [3, 2], "<axis=1, block_size=32>")
    yield reader("DequantizeLinear", "y = MatMul(x, v)", x, [40, 3], [5, 3], "<axis=0, block_size=8>")
    yield reader("DequantizeLinear", "y = MatMul(x, v)", x, [40, 20], [40, 2], "<axis=1, block_size=16>")
    yield reader("DequantizeLinear", "y = Add(x, v)", x, [2, 40], [2, 3], "<axis=1, block_size=16>")


def floats_of_8_bits(m: Maker) -> Iterator[Case]:
    for code in FLOATS_OF_8_BITS:
        every = np.arange(256, dtype=np.uint8).view(helper.tensor_dtype_to_np_dtype(code))
        # Scaled up, so that the smallest are not lost in the tolerance.
        widened = "w = Cast<to=1>(t) y = Mul(w, x)"
        yield graph_case("Cast", widened, {"x": np.float32([2**20])}, {"t": every})
        values = np.sort(every[:128].astype(np.float32))
        values = values[np.isfinite(values)]
        ties = m.rng.choice((values[1:] + values[:-1]) / 2, 12)
        edges = [0, values[1] / 2, values[1] * 0.6, values[-1], values[-1] * 1.02, values[-1] * 1.2, np.inf, np.nan]
        x = np.float32([*ties, *edges, *m.reals(8)]) * m.pick(1, -1)
        for saturate in (0, 1):
            text = f"t = Cast<to={code}, saturate={saturate}>(x) w = Cast<to=1>(t) y = Mul(w, k)"
            yield graph_case("Cast", text, {"x": x}, {"k": np.float32([2**20])}, opset=24)
        text = "q = QuantizeLinear<axis=1>(x, s, z) y = DequantizeLinear<axis=1>(q, s, z)"
        fixed = {"s": np.float32([0.001, 0.5, 3]), "z": typed(np.zeros(3), code)}
        yield graph_case("QuantizeLinear", text, {"x": m.reals(4, 3)}, fixed)


def grouped_queries(m: Maker) -> Iterator[Case]:
    def layer(
        tokens: int, past: int | None, lengths: list[int], *more: Any, packs: bool = False, **stated: Any
    ) -> Case:
        items, total = len(lengths), max(lengths)
        heads = [m.reals(items, tokens, 32), *m.reals(2, items, tokens, 16)]
        operands: list[Any] = [np.concatenate(heads, 2), None, None] if packs else [*heads]
        operands += [None, None] if past is None else [*m.reals(2, items, 1, past, 16)]
        operands += [np.int32(lengths) - 1, Fixed(np.array(total, np.int32))]
        operands += [m.weights(6, 8), m.weights(6, 8)] if stated.get("do_rotary") else [None, None]
        return m.node(
            "com.microsoft.GroupQueryAttention", *operands, *more, num_heads=2, kv_num_heads=1, outputs=3, **stated
        )

    def turned() -> dict[str, int]:
        return {"do_rotary": 1, "rotary_interleaved": m.between(0, 1)}

    yield layer(3, m.pick(None, 0), [3, 2], **turned())
    yield layer(1, 2, [3, 2], **turned(), packs=True)
    yield layer(2, 2, [4], **turned(), local_window_size=2, softcap=1.5, scale=0.4)
    yield layer(3, None, [3, 1], local_window_size=2)
    yield layer(2, None, [2, 1], causal=0)
    # The past is a buffer, with room for more.
    yield layer(2, 4, [2], **turned())
    yield layer(1, 4, [3], None, m.reals(1, 2, 1, 3), **turned())
    yield layer(2, None, [2], np.array([[3, 0]]), **turned())
    yield layer(2, 1, [3], np.array([[5, 2]]), m.reals(1, 1, 2, 3), **turned())
    yield layer(2, 1, [3], smooth_softmax=1)
    yield layer(2, 1, [3], None, None, m.weights(2), local_window_size=2)

    # ONNX Runtime normalises the queries and keys only on GPUs, so it is given them normalised.
    inputs = {"q": m.reals(1, 2, 32), "k": m.reals(1, 2, 16), "v": m.reals(1, 2, 16)}
    fixed = {"n": np.int32([1]), "t": np.array(2, np.int32), "c": m.reals(2, 8), "s": m.reals(2, 8)}
    fixed |= {"wq": m.reals(16), "wk": m.reals(16), "rows": np.array([-1, 16]), "back": np.array([1, 2, -1])}
    call = "y, pk, pv = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1"
    whole = call + ", qk_norm_epsilon=0.5, k_norm_epsilon=0.25>(q, k, v, , , n, t, c, s, , , , , , wq, wk)"
    spelled = "".join(
        f"{x}1 = Reshape({x}, rows) {x}2 = SimplifiedLayerNormalization<epsilon={epsilon}>({x}1, w{x}) "
        f"{x}3 = Reshape({x}2, back) "
        for x, epsilon in (("q", 0.5), ("k", 0.25))
    )
    judge = graph_case("", spelled + call + ">(q3, k3, v, , , n, t, c, s)", inputs, fixed)
    yield replace(graph_case("com.microsoft.GroupQueryAttention", whole, inputs, fixed), judge=judge.model)


def quantized_layers(m: Maker) -> Iterator[Case]:
    def levels(*shape: int, dtype: Any = np.int8) -> Fixed:
        # Small enough that no processor saturates their products.
        return Fixed(m.whole(*shape, low=0 if dtype == np.uint8 else -60, high=60, dtype=dtype))

    for columns, dtype in (([], np.int8), ([12], np.uint8)):
        x = any_bytes(m, 2, 3, 4).array
        operands = levels(4, 12, dtype=dtype), m.weights(12), scales(m, size=0.01), scales(m, *columns, size=0.01)
        mask = np.int32([3, 2]) if columns else None
        points = np.array(120, np.uint8), levels(*columns, dtype=dtype)
        past = None if columns else m.reals(2, 2, 2, 1, 2)
        stated = {"num_heads": 2, "unidirectional": int(not columns), "outputs": 1 if columns else 2}
        yield m.node("com.microsoft.QAttention", x, *operands, mask, *points, past, **stated)

    # ONNX Runtime quantises the hidden states of a batch over one range, so those start with the same.
    for direction, steps in product(("forward", "reverse", "bidirectional"), (1, 3)):
        ways, dtype = 2 if direction == "bidirectional" else 1, m.pick(np.int8, np.uint8)
        shape = m.pick([ways], [ways, 8])
        points = [Fixed(np.full(shape, 0 if dtype == np.int8 else m.between(1, 40), dtype)) for _ in range(2)]
        hidden = levels(ways, 2, 8, dtype=dtype)
        items = 2 if steps == 1 else 1
        state = np.tile(np.float32([[0.5, 0.2], [0.1, 0.5]][:items]), (ways, 1, 1)), m.reals(ways, items, 2)
        operands = m.reals(steps, items, 3), levels(ways, 3, 8, dtype=dtype), hidden, m.weights(ways, 16), None, *state
        numbers = scales(m, *shape, size=0.02), points[0], scales(m, *shape, size=0.02), points[1]
        stated = {"direction": direction, "hidden_size": 2, "outputs": 3}
        yield m.node("com.microsoft.DynamicQuantizeLSTM", *operands, m.maybe(m.weights(ways, 6)), *numbers, **stated)
    text = 'y = com.microsoft.DynamicQuantizeLSTM<hidden_size=3, direction="bidirectional">'
    text += '(x, w, r, c, "", "", "", "", s, z, t, u)'
    for dtype in (np.int8, np.uint8):
        point = Fixed(np.full([2], 0 if dtype == np.int8 else 30, dtype))
        layer = levels(2, 3, 12, dtype=dtype), levels(2, 3, 12, dtype=dtype), m.weights(2, 24), point, point
        parts = zip("wrczust", (*layer, scales(m, 2, size=0.02), scales(m, 2, size=0.02)), strict=True)
        yield graph_case(
            "DynamicQuantizeLSTM", text, {"x": m.reals(4, 1, 3)}, {name: part.array for name, part in parts}
        )

    x = m.reals(2, 3, 4)
    yield m.node("SimplifiedLayerNormalization", x, m.weights(4), outputs=2)
    text = 'y, "", "", z = com.microsoft.SkipSimplifiedLayerNormalization<epsilon=0.01>(x, s, w, c)'
    fixed = {"w": m.reals(4), "c": m.reals(4)}
    yield graph_case("SkipSimplifiedLayerNormalization", text, {"x": x, "s": m.reals(3, 4)}, fixed, outputs="yz")


def rotations(m: Maker) -> Iterator[Case]:
    """Those that are named "rotation" must become one operator. The last has other angles for each half."""
    turn = (
        "a = Slice(x, zero, half, last) b = Slice(x, half, end, last) n = Neg(b) r = Concat<axis=-1>(n, a) "
        "d = Mul(x, c) e = Mul(s, r) y = Add(d, e)"
    )
    lists = {"zero": [0], "half": [2], "end": [4], "last": [3], "heads": [1]}
    computed = "t = Concat<axis=-1>(f, f) u = Unsqueeze(t, heads) c = Cos(u) s = Sin(u) "
    angles = m.reals(2, 3, 2)
    yield graph_case("rotation", computed + turn, {"x": m.reals(2, 2, 3, 4), "f": angles}, lists)
    parted = "x = Transpose<perm=[0, 2, 1, 3]>(w) "
    yield graph_case("rotation", computed + parted + turn, {"w": m.reals(2, 3, 2, 4), "f": angles}, lists)
    tables = {"c": np.tile(m.reals(3, 1, 2), 2), "s": np.tile(m.reals(3, 1, 2), 2)}
    yield graph_case("rotation", turn, {"x": m.reals(2, 3, 2, 4)}, lists | tables)
    yield graph_case("Concat", turn, {"x": m.reals(2, 3, 2, 4)}, lists | tables | {"s": m.reals(3, 1, 4)})
