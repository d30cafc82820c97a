#!/usr/bin/env python3
"""Runs small networks on Arm NN's reference backend, and records them for armnn_test.cpp.

Needs: pip install numpy flatbuffers
and Debian 12's Arm NN 20.08: apt-get install libarmnn-dev libarmnn-cpuref-backend22

A record's name ends in what gave its outputs. A network in a later form than 20.08 reads has the outputs of its twin in
the old form, or of a formula.
"""

import argparse
import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from armnn_cases import all_cases
from named_records import record

# Arm NN's Python module has no deserializer. The arguments are the backends' folder, the number of outputs, and a raw
# file for each input. It reads the file `model`, and prints the outputs one after another.
RUNNER = r"""
#include <armnn/ArmNN.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <fstream>
#include <iostream>
#include <iterator>

std::vector<uint8_t> bytes_of(const char* path) {
  std::ifstream file{path, std::ios::binary};
  return {std::istreambuf_iterator<char>{file}, {}};
}

int main(int count, char** arguments) {
  armnn::IRuntime::CreationOptions options;
  options.m_DynamicBackendsPath = arguments[1];
  auto runtime = armnn::IRuntime::Create(options);
  auto network = armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(bytes_of("model"));
  armnn::NetworkId id;
  runtime->LoadNetwork(id, armnn::Optimize(*network, {armnn::Compute::CpuRef}, runtime->GetDeviceSpec()));
  std::vector<std::vector<uint8_t>> files;
  armnn::InputTensors inputs;
  for (int input = 0; input + 3 < count; ++input) {
    files.push_back(bytes_of(arguments[input + 3]));
    inputs.push_back({input, armnn::ConstTensor{runtime->GetInputTensorInfo(id, input), files.back().data()}});
  }
  std::vector<std::string> results(std::stoi(arguments[2]));
  armnn::OutputTensors outputs;
  for (std::string& result : results) {
    const armnn::TensorInfo info = runtime->GetOutputTensorInfo(id, outputs.size());
    result.resize(info.GetNumBytes());
    outputs.push_back({outputs.size(), armnn::Tensor{info, &result[0]}});
  }
  if (runtime->EnqueueWorkload(id, inputs, outputs) != armnn::Status::Success) return 1;
  for (const std::string& result : results) std::cout << result;
}
"""


class Peer:
    def __init__(self, prefix, folder):
        self.folder = folder
        self.backends = next(prefix.glob("lib/*/armnn22"))
        (folder / "runner.cpp").write_text(RUNNER)
        libraries = self.backends.parent
        flags = [f"-I{prefix}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-larmnnSerializer", "-larmnn"]
        subprocess.run(["c++", "-w", "runner.cpp", "-o", "runner", *flags], cwd=folder, check=True)

    def run(self, case):
        """Its reader takes several outputs only if they are all those of one layer."""
        if len({each.source.layer for each in case.outputs}) > 1:
            return [self.run(case._replace(outputs=[each]))[0] for each in case.outputs]
        (self.folder / "model").write_bytes(case.network.file(case.outputs))
        for name, (stored, _) in case.network.inputs.items():
            stored.tofile(self.folder / name)
        command = ["./runner", self.backends, str(len(case.outputs)), *case.network.inputs]
        printed = io.BytesIO(subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout)
        answers = [np.empty(each.shape, each.format.dtype) for each in case.outputs]
        for answer in answers:
            assert printed.readinto(answer) == answer.nbytes
        return answers


def records(peer, random):
    for case in all_cases(random):
        name = f"{case.name} ({'NumPy' if case.reals else 'Arm NN'})"
        print(name, flush=True)
        if case.reals:
            answers = [each.format.quantized(reals) for each, reals in zip(case.outputs, case.reals, strict=True)]
        else:
            answers = case.oracle(peer.run) if case.oracle else peer.run(case)
        inputs = {key: stored for key, (stored, _) in case.network.inputs.items()}
        outputs = {f"y{index}": answer for index, answer in enumerate(answers)}
        yield record(name, case.network.file(case.outputs), b"", inputs, outputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prefix", type=Path, default=Path("/usr"), help="where Arm NN is installed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("armnn.bin"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        peer = Peer(args.prefix, Path(folder))
        args.output.write_bytes(b"".join(records(peer, np.random.default_rng(args.seed))))


if __name__ == "__main__":
    main()
