"""Writes atan.tflite, the model of custom_operator.cpp. It needs LiteRT's schema: pip install ai-edge-litert."""

from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

add, custom = schema.BuiltinOperator.ADD, schema.BuiltinOperator.CUSTOM
graph = schema.SubGraphT(
    tensors=[
        schema.TensorT(name="x", shape=[5]),
        schema.TensorT(name="one", shape=[1], buffer=1),
        schema.TensorT(name="sum", shape=[5]),
        schema.TensorT(name="y", shape=[5]),
    ],
    operators=[
        schema.OperatorT(opcodeIndex=0, inputs=[0, 1], outputs=[2]),
        schema.OperatorT(opcodeIndex=1, inputs=[2], outputs=[3]),
    ],
    inputs=[0],
    outputs=[3],
)
model = schema.ModelT(
    version=3,
    operatorCodes=[
        schema.OperatorCodeT(builtinCode=add, deprecatedBuiltinCode=add),
        schema.OperatorCodeT(builtinCode=custom, deprecatedBuiltinCode=custom, customCode="Atan"),
    ],
    subgraphs=[graph],
    buffers=[schema.BufferT(), schema.BufferT(data=np.ones(1, np.float32).view(np.uint8))],
)
builder = flatbuffers.Builder()
builder.Finish(model.Pack(builder), b"TFL3")
Path(__file__).with_name("atan.tflite").write_bytes(builder.Output())
