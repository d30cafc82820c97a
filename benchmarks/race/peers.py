"""Each peer behind one interface. Importing this module turns their telemetry off."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@dataclass
class Model:
    path: Path
    inputs: dict[str, np.ndarray]
    output: str  # The name of the output that is compared.


@dataclass
class Entrant:
    run: Callable[[], object]
    output: np.ndarray  # Of the first run.


def litert(model: Model, threads: int, _scratch: Path) -> Entrant:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=str(model.path), num_threads=threads)
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], model.inputs[port["name"]])
    interpreter.invoke()
    return Entrant(interpreter.invoke, interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))


def onnx_runtime(model: Model, threads: int, _scratch: Path) -> Entrant:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.path, options)
    (output,) = session.run([model.output], model.inputs)
    (stated,) = (port.shape for port in session.get_outputs() if port.name == model.output)
    fixed_extents = {axis: extent for axis, extent in enumerate(stated) if isinstance(extent, int) and extent > 0}
    if any(output.shape[axis] != extent for axis, extent in fixed_extents.items()):
        # No buffer can be bound where the file is wrong about the output's shape.
        return Entrant(lambda: session.run([model.output], model.inputs), output)
    # Bound buffers keep allocation and copying out of the time.
    binding = session.io_binding()
    for name, value in model.inputs.items():
        binding.bind_cpu_input(name, value)
    binding.bind_ortvalue_output(model.output, onnxruntime.OrtValue.ortvalue_from_numpy(output))
    return Entrant(lambda: session.run_with_iobinding(binding), output)


def openvino(model: Model, threads: int, _scratch: Path) -> Entrant:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    core = openvino.Core()
    graph = core.read_model(model.path)
    if graph.is_dynamic():
        graph.reshape({name: list(value.shape) for name, value in model.inputs.items() if value.ndim})
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    output = request.infer(model.inputs)[0]
    return Entrant(lambda: request.infer(share_outputs=True), output)


def mnn(model: Model, threads: int, scratch: Path) -> Entrant:
    import MNN

    if any(value.dtype.itemsize < 4 for value in model.inputs.values()):
        raise ValueError("its converter does not keep a quantised model's arithmetic")
    converted = scratch / "model.mnn"
    converted.unlink(missing_ok=True)
    # The converter's module, and not its command, which would upload a log.
    words = ["", "-f", model.path.suffix[1:].upper(), "--modelFile", str(model.path), "--MNNModel", str(converted)]
    script = "import sys, _tools; _tools.mnnconvert(sys.argv[1:])"
    subprocess.run([sys.executable, "-c", script, *words], cwd=scratch, capture_output=True, check=True)
    net = MNN.Interpreter(str(converted))
    session = net.createSession({"numThread": threads, "precision": "high"})
    order = MNN.Tensor_DimensionType_Caffe if model.path.suffix == ".onnx" else MNN.Tensor_DimensionType_Tensorflow
    for name, value in model.inputs.items():
        net.resizeTensor(net.getSessionInput(session, name), value.shape)
    net.resizeSession(session)
    for name, value in model.inputs.items():
        kind, dtype = (MNN.Halide_Type_Float, "f4") if value.dtype.kind == "f" else (MNN.Halide_Type_Int, "i4")
        net.getSessionInput(session, name).copyFrom(MNN.Tensor(value.shape, kind, value.astype(dtype), order))
    net.runSession(session)
    result = net.getSessionOutput(session, model.output)
    copy = MNN.Tensor(result.getShape(), MNN.Halide_Type_Float, np.zeros(result.getShape(), np.float32), order)
    result.copyToHostTensor(copy)
    return Entrant(lambda: net.runSession(session), np.array(copy.getNumpyData()))


def ncnn(model: Model, threads: int, _scratch: Path) -> Entrant:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
    if net.load_param(str(model.path)) or net.load_model(str(model.path.with_suffix(".bin"))):
        raise ValueError("it cannot read the net")
    images = {name: ncnn.Mat(value[0]).clone() for name, value in model.inputs.items()}

    def run() -> object:
        extractor = net.create_extractor()
        for name, image in images.items():
            extractor.input(name, image)
        return extractor.extract(model.output)[1]

    return Entrant(run, np.array(run())[np.newaxis])


# Each with the kinds of file that it reads.
PEERS: dict[str, tuple[Callable[[Model, int, Path], Entrant], set[str]]] = {
    "LiteRT": (litert, {".tflite"}),
    "ONNX Runtime": (onnx_runtime, {".onnx"}),
    "OpenVINO": (openvino, {".tflite", ".onnx"}),
    "MNN": (mnn, {".tflite", ".onnx"}),
    "ncnn": (ncnn, {".param"}),
}
