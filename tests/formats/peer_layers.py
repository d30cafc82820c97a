"""Models with unusual weights, with state, or with subgraphs."""

import struct
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from peer_models import Array, Levels, Model
from peer_operators import of, one

TANH = 4


class Layers:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def reals(self, *shape: int) -> Array:
        return self.rng.uniform(-1, 1, shape).astype(np.float32)

    def integers(self, dtype: Any, *shape: int, reach: int = 0) -> Array:
        reach = reach or np.iinfo(dtype).max
        return self.rng.integers(-reach, reach + 1, shape).astype(dtype)

    def levels(self, about: float, zero: int = 0) -> tuple[Any, int]:
        return np.float32(about * 2 ** self.rng.uniform(-0.5, 0.5)), zero

    def products(self) -> Iterator[Model]:
        for left, right in product((False, True), repeat=2):
            operands = [self.reals(2, 1, 3, 3), self.reals(2, 3, 3)]
            yield one("BATCH_MATMUL", operands, of(np.float32, 1), "BatchMatMul", adjX=left, adjY=right)
        for dtype, step, zero in ((np.int8, 0.01, 5), (np.int16, 4e-5, 0)):
            model = Model(self.integers(dtype, 2, 4, 6), self.levels(step, zero))
            right = model.constant(self.integers(dtype, 2, 6, 5), self.levels(step, -zero))
            yield model.then("BATCH_MATMUL", [0, right], (2, 4, 5), self.levels(3 * step, zero), "BatchMatMul")
        volume, weights, bias = self.reals(1, 3, 4, 3, 2), self.reals(2, 2, 2, 2, 3), self.reals(3)
        for padding in (0, 1):
            window: Any = {"padding": padding, "strideD": 2, "strideH": 1, "strideW": 1, "dilationHFactor": 2}
            yield one("CONV_3D", [volume, weights, bias], volume, "Conv3D", **window)
            shape = [1, 6, 4 + 2 * padding, 3 + padding, 3]
            operands = [shape, weights.swapaxes(3, 4).copy(), volume, bias]
            yield one("CONV_3D_TRANSPOSE", operands, volume, "Conv3D", at=2, **window)

    def tall_filters(self) -> Iterator[Model]:
        for stride, dilation in ((1, 2), (2, 1)):
            operands = [self.reals(1, 20, 1, 9), self.reals(1, 6, 1, 9), self.reals(9)]
            window = {"strideH": stride, "strideW": 1, "dilationHFactor": dilation, "depthMultiplier": 1}
            yield one("DEPTHWISE_CONV_2D", operands, of(np.float32, 1, 20 // stride, 1, 9), "DepthwiseConv2D", **window)
        for left, right, turned in (((5, 9), (9, 1), False), ((2, 6, 3), (1, 7, 3), True)):
            operands = [self.reals(*left), self.reals(*right)]
            yield one("BATCH_MATMUL", operands, of(np.float32, 1), "BatchMatMul", at=1, adjY=turned)

    def wide_filters(self) -> Iterator[Model]:
        window = {"padding": 0, "strideH": 2, "strideW": 1}
        for bias_type, (name, options, weights, result) in product(
            (np.int64, np.int32),
            (
                ("CONV_2D", "Conv2D", (6, 2, 3, 3), (1, 2, 4, 6)),
                ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", (1, 2, 3, 3), (1, 2, 4, 3)),
                ("TRANSPOSE_CONV", "TransposeConv", (2, 3, 2, 3), (1, 6, 4, 2)),
                ("FULLY_CONNECTED", "FullyConnected", (8, 3), (12, 8)),
            ),
        ):
            depthwise = name == "DEPTHWISE_CONV_2D"
            if bias_type == np.int32 and name not in ("CONV_2D", "FULLY_CONNECTED"):
                continue
            levels = self.levels(1e-4)
            model = Model(self.integers(np.int16, 1, 3, 4, 3), levels)
            scales = np.array([self.levels(0.01)[0] for _ in range(1 if len(weights) == 2 else result[-1])])
            inputs = [
                0,
                model.constant(self.integers(np.int8, *weights), (scales, 0), 3 * depthwise),
                model.constant(self.integers(bias_type, result[-1], reach=10**6), (scales * levels[0], 0)),
            ]
            if name == "TRANSPOSE_CONV":
                inputs = [model.integers(result), inputs[1], 0, inputs[2]]
            fields = {} if len(weights) == 2 else window | ({"depthMultiplier": 1} if depthwise else {})
            yield model.then(
                name, inputs, result, self.levels(3e-4), options, fusedActivationFunction=depthwise, **fields
            )

    def stored_weights(self) -> Iterator[Model]:
        # These inputs lie on the grid that a runtime quantises them to, so the results are those of floats.
        x = np.float32([[-128, 127, 3, -40], [127, 9, -128, 77]]) / 64
        for scales in (np.float32([0.01]), np.float32([0.01, 0.02, 0.03])):
            model = Model(x, None)
            inputs = [0, model.constant(self.integers(np.int8, 3, 4), (scales, 0)), model.constant(self.reals(3))]
            yield model.then(
                "FULLY_CONNECTED", inputs, (2, 3), None, "FullyConnected", asymmetricQuantizeInputs=True
            ).only_litert()
            model = Model(np.int32([2, 0]), None)
            rows = model.constant(self.integers(np.int8, 3, 4), (scales, 0))
            yield model.then("EMBEDDING_LOOKUP", [0, rows], (2, 4), None, dtype=np.float32).only_litert()
        model = Model(self.integers(np.int8, 1, 2, 2, 3), self.levels(0.01))
        nibbles = model.stored((3, 1, 1, 3), "INT4", self.rng.bytes(5), self.levels(0.1))
        bias = model.constant(np.zeros(3, np.int32), (0.001, 0))
        yield model.then("CONV_2D", [0, nibbles, bias], (1, 2, 2, 3), self.levels(0.01), "Conv2D", strideH=1, strideW=1)
        # Three blocks of 2 by 2, in a grid of 2 by 3.
        model = Model(self.reals(4, 6), None)
        blocks = model.stored((4, 6), "FLOAT32", self.reals(12).tobytes())
        pair = schema.DimensionMetadataT(denseSize=2)
        listed = schema.DimensionMetadataT(
            format=1,
            arraySegmentsType=1,
            arraySegments=schema.Int32VectorT(values=[0, 2, 3]),
            arrayIndicesType=3,
            arrayIndices=schema.Uint8VectorT(values=[0, 2, 1]),
        )
        model.tensors[blocks].sparsity = schema.SparsityParametersT(
            traversalOrder=[0, 1, 2, 3], blockMap=[0, 1], dimMetadata=[pair, listed, pair, pair]
        )
        model.then("DENSIFY", [blocks], (4, 6), None)
        yield model.then("ADD", [0, model.last], (4, 6), None, "Add").only_litert()

    def lstm_weights(self, model: Model, rich: bool) -> list[int]:
        """For 3 inputs and 4 units. A rich cell has peepholes and a projection to 2, and no input gate."""
        shapes = [(4, 3)] * 4 + [(4, 2 if rich else 4)] * 4 + [(4,)] * 7 + [(2, 4), (2,)]
        absent = (0, 4, 8, 11) if rich else (8, 9, 10, 15, 16)
        return [-1 if index in absent else model.constant(self.reals(*shape)) for index, shape in enumerate(shapes)]

    def recurrent(self) -> Iterator[Model]:
        def state(model: Model, *widths: int) -> list[int]:
            return [model.variable((2, width), np.float32) for width in widths]

        for rich in (False, True):
            fields: Any = {"fusedActivationFunction": TANH, "cellClip": 0.4 * rich, "projClip": 0.5 * rich}
            width = 2 if rich else 4
            for name, options, shape, more in (
                ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM", (2, 2, 3), {"timeMajor": rich}),
                ("LSTM", "LSTM", (2, 3), {}),
            ):
                model = Model(self.reals(*shape), None).only_litert()
                norms = [-1, *(model.constant(self.reals(4)) for _ in range(3))] if rich else []
                inputs = [0, *self.lstm_weights(model, rich), *state(model, width, 4), *norms]
                yield model.then(name, inputs, (1,), None, options, **fields, **more)
            model = Model(self.reals(2, 2, 3), None).only_litert()
            weights = self.lstm_weights(model, rich) + self.lstm_weights(model, rich)
            model.outputs = [model.tensor((1,), np.float32, None) for _ in range(2 - rich)]
            inputs = [0, *weights, *state(model, width, 4, width, 4), *[-1] * 9]
            yield model.call(
                "BIDIRECTIONAL_SEQUENCE_LSTM",
                inputs,
                model.outputs,
                "BidirectionalSequenceLSTM",
                mergeOutputs=rich,
                timeMajor=rich,
                **fields,
            )
        for name, options, shape, directions in (
            ("RNN", "RNN", (2, 3), 1),
            ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", (2, 3, 3), 1),
            ("BIDIRECTIONAL_SEQUENCE_RNN", "BidirectionalSequenceRNN", (2, 3, 3), 2),
        ):
            model, inputs = Model(self.reals(*shape), None).only_litert(), [0]
            for _ in range(directions):
                inputs += [model.constant(self.reals(*shape)) for shape in ((4, 3), (4, 4), (4,))] + state(model, 4)
            model.outputs = [model.tensor((1,), np.float32, None) for _ in range(directions)]
            yield model.call(
                name, inputs + [-1] * 3 * (directions - 1), model.outputs, options, fusedActivationFunction=1
            )
        model = Model(self.reals(2, 3), None)
        inputs = [0, *(model.constant(self.reals(*shape)) for shape in ((4, 3), (4, 3), (2,))), *state(model, 12)]
        yield model.then("SVDF", inputs, (2, 2), None, "SVDF", rank=2, fusedActivationFunction=1)

    def quantized_recurrent(self) -> Iterator[Model]:
        def weights(model: Model, dtype: Any, step: float, *shape: int) -> int:
            return model.constant(
                self.integers(dtype, *shape, reach=3000 if dtype == np.int32 else 0), self.levels(step)
            )

        for exponent, time_major, clip in ((-11, False, 0), (-13, True, 0.6)):
            model, hidden = Model(self.integers(np.int8, 2, 2, 5), self.levels(0.01, 7)), self.levels(0.006, -9)
            inputs = [0, *(weights(model, np.int8, 0.008, 9, width) for width in [5] * 4 + [9] * 4), -1, -1, -1]
            inputs += [weights(model, np.int32, 8e-5, 9) for _ in range(4)] + [-1, -1]
            inputs += [model.variable((2, 9), np.int8, hidden), model.variable((2, 9), np.int16, (2.0**exponent, 0))]
            fields: Any = {"fusedActivationFunction": TANH, "cellClip": clip, "timeMajor": time_major}
            yield model.then(
                "UNIDIRECTIONAL_SEQUENCE_LSTM",
                inputs + [-1] * 4,
                (2, 2, 9),
                hidden,
                "UnidirectionalSequenceLSTM",
                **fields,
            ).only_micro()
        model, memory = Model(self.integers(np.int8, 2, 5), self.levels(0.01, 7)), self.levels(2e-4)
        inputs = [0, weights(model, np.int8, 0.008, 12, 5), weights(model, np.int16, 3e-5, 12, 3)]
        bias: Levels = (memory[0] * model.tensors[inputs[2]].quantization.scale[0], 0)
        inputs += [
            model.constant(self.integers(np.int32, 6, reach=10**7), bias),
            model.variable((2, 36), np.int16, memory),
        ]
        yield model.then("SVDF", inputs, (2, 6), self.levels(0.03, -3), "SVDF", rank=2, fusedActivationFunction=1)

    def detections(self) -> Iterator[Model]:
        for regular, ranks in ((False, 1), (True, 1)):
            anchors = np.hstack([self.reals(20, 2) / 2, self.reals(20, 2) / 4 + np.float32(0.6)])
            options = {"max_detections": 4, "max_classes_per_detection": ranks, "detections_per_class": 3}
            options |= {"use_regular_nms": regular, "num_classes": 3}
            scales = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
            custom = flexbuffers.Dumps(options | scales | {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.3})
            operands = [self.reals(1, 20, 4), self.reals(1, 20, 4), anchors]
            yield one("TFLite_Detection_PostProcess", operands, [of(np.float32, 1)] * 4, custom=custom)

    def control(self) -> Iterator[Model]:
        def pair() -> Model:
            """A subgraph of an int32 count and a vector."""
            part = Model(np.int32([0]), None)
            part.inputs = [0, part.tensor((3,), np.float32, None)]
            return part

        def body(name: str) -> Model:
            part = pair()
            part.outputs = [part.then("SUB", [0, part.integers([1])], (1,), None, "Sub").last]
            part.outputs.append(
                part.then(name, [1, part.constant(self.reals(3))], (3,), None, name.title(), np.float32).last
            )
            return part

        for count in (0, 3):
            for name in ("WHILE", "IF"):
                model = Model(np.int32([count]), None).only_litert()
                operands = [0, model.constant(self.reals(3))]
                model.outputs = [model.tensor((1,), np.int32, None), model.tensor((3,), np.float32, None)]
                if name == "WHILE":
                    condition = pair()
                    condition.then("GREATER", [0, condition.integers([0])], (1,), None, dtype=np.bool_)
                    model.callees = [condition, body("MUL")]
                    yield model.call(name, operands, model.outputs, "While", condSubgraphIndex=1, bodySubgraphIndex=2)
                else:
                    model.then("GREATER", [0, model.integers([0])], (1,), None, dtype=np.bool_)
                    model.callees = [body("MUL"), body("ADD")]
                    yield model.call(
                        name, [model.last, *operands], model.outputs, "If", thenSubgraphIndex=1, elseSubgraphIndex=2
                    )
        model = Model(np.int32([4]), None).only_litert()
        model.callees = [body("ADD")]
        model.outputs = [model.tensor((1,), np.int32, None), model.tensor((3,), np.float32, None)]
        model.call("STABLEHLO_COMPOSITE", [0, model.constant(self.reals(3))], model.outputs)
        model.operators[0].builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        model.operators[0].builtinOptions2 = schema.StableHLOCompositeOptionsT(
            name="own", decompositionSubgraphIndex=1, compositeAttributes=[0]
        )
        yield model

    def resources(self) -> Iterator[Model]:
        def initializer(model: Model) -> Model:
            part = Model(np.int32([0]), None)
            part.inputs, model.callees = [], [part]
            model.call("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
            return part

        def handle(part: Model, name: str, options: str, **fields: Any) -> int:
            index = part.tensor((1,), "RESOURCE", None)
            part.call(name, [], [index], options, **fields)
            return index

        model = Model(self.reals(3), None).only_litert()
        first = initializer(model)
        first.call(
            "ASSIGN_VARIABLE",
            [handle(first, "VAR_HANDLE", "VarHandle", sharedName="sum"), first.constant(self.reals(3))],
            [],
        )
        total = handle(model, "VAR_HANDLE", "VarHandle", sharedName="sum")
        before = model.then("READ_VARIABLE", [total], (3,), None).last
        model.then("ADD", [0, before], (3,), None, "Add").call("ASSIGN_VARIABLE", [total, model.last], [])
        model.runs = 3
        yield model.then("MUL", [before, model.last], (3,), None, "Mul")

        # A streaming filter: two old frames and a new one, of which it keeps the last two.
        levels = self.levels(0.01, 9)
        model = Model(self.integers(np.int8, 1, 1, 1, 4), levels).only_litert()
        first = initializer(model)
        frames = first.constant(self.integers(np.int8, 1, 2, 1, 4), levels)
        first.call("ASSIGN_VARIABLE", [handle(first, "VAR_HANDLE", "VarHandle", sharedName="past"), frames], [])
        past = handle(model, "VAR_HANDLE", "VarHandle", sharedName="past")
        model.then("READ_VARIABLE", [past], (1, 2, 1, 4), levels)
        model.then("CONCATENATION", [model.last, 0], (1, 3, 1, 4), levels, "Concatenation", axis=1)
        window, bounds = model.last, [model.integers([0, 1, 0, 0]), model.integers([1, 2, 1, 4])]
        model.then("SLICE", [window, *bounds], (1, 2, 1, 4), levels).call("ASSIGN_VARIABLE", [past, model.last], [])
        model.then("TRANSPOSE", [window, model.integers([0, 3, 2, 1])], (1, 4, 1, 3), levels)
        model.runs = 3
        yield model.then("ABS", [model.last], (1, 4, 1, 3), self.levels(0.02), "Abs")

        def strings(part: Model, *words: bytes) -> int:
            ends = np.cumsum([4 * len(words) + 8, *map(len, words)]).astype(np.int32)
            return part.stored(
                (len(words),), "STRING", struct.pack("<i", len(words)) + ends.tobytes() + b"".join(words)
            )

        model = Model(np.int32([2, 0, 1]), None).only_litert()
        first = initializer(model)
        kinds = {"tableId": 3, "keyDtype": schema.TensorType.STRING, "valueDtype": schema.TensorType.INT64}
        contents = [strings(first, b"wren", b"", b"lapwing"), first.constant(np.int64([10, 20, 30]))]
        first.call("HASHTABLE_IMPORT", [handle(first, "HASHTABLE", "Hashtable", **kinds), *contents], [])
        words = handle(model, "HASHTABLE", "Hashtable", **kinds)
        model.then("GATHER", [strings(model, b"lapwing", b"owl", b""), 0], (3,), None, "Gather", "STRING")
        model.then("HASHTABLE_FIND", [words, model.last, model.constant(np.int64([-1]))], (3,), None, dtype=np.int64)
        model.outputs = [model.last, model.then("HASHTABLE_SIZE", [words], (1,), None, dtype=np.int64).last]
        yield model


def layer_cases(rng: np.random.Generator) -> Iterator[Model]:
    layers = Layers(rng)
    yield from layers.products()
    yield from layers.tall_filters()
    yield from layers.wide_filters()
    yield from layers.stored_weights()
    yield from layers.recurrent()
    yield from layers.quantized_recurrent()
    yield from layers.detections()
    yield from layers.control()
    yield from layers.resources()
