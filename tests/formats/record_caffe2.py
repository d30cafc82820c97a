#!/usr/bin/env python3
"""Runs small nets through Caffe2, and records them for caffe2_test.cpp.

Needs Python 3.9, and: pip install torch==1.10.0 'numpy<1.24' protobuf==3.20.3 future six

Each record is five blobs, each after its length in 4 bytes: a name, the init net, the predict net, and the inputs and
the outputs as TensorProtos. Some records have the last four in the text form.
"""

import argparse
import struct
from pathlib import Path

import numpy as np
from caffe2.proto import caffe2_pb2
from caffe2.python import workspace
from caffe2_cases import all_cases


def tensors_of(names):
    tensors = caffe2_pb2.TensorProtos()
    for name in names:
        blob = caffe2_pb2.BlobProto.FromString(workspace.SerializeBlob(name))
        if blob.HasField("qtensor"):
            tensors.protos.add(dims=blob.qtensor.dims, data_type="UINT8", int32_data=blob.qtensor.data)
        else:
            tensors.protos.add().CopyFrom(blob.tensor)
    return tensors


def messages(net):
    init = caffe2_pb2.NetDef(name="init", op=net.init)
    given = [*net.inputs, *(op.output[0] for op in net.init)]
    predict = caffe2_pb2.NetDef(name="net", op=net.operators, external_input=given, external_output=net.outputs)
    workspace.ResetWorkspace()
    for name, values in net.inputs.items():
        workspace.FeedBlob(name, values)
    workspace.RunNetOnce(init)
    workspace.RunNetOnce(predict)
    return init, predict, tensors_of(net.inputs), tensors_of(net.outputs)


def blobs(seeds):
    for seed in range(seeds):
        for index, net in enumerate(all_cases(np.random.default_rng(seed))):
            yield f"{net.operators[-1].type} {net.order} {net.engine}, case {index} of seed {seed}".encode()
            for message in messages(net):
                yield str(message).encode() if index % 30 == 29 else message.SerializeToString()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("caffe2.bin"))
    args = parser.parse_args()
    args.output.write_bytes(b"".join(struct.pack("<I", len(blob)) + blob for blob in blobs(args.seeds)))


if __name__ == "__main__":
    main()
