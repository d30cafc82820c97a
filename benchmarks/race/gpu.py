"""Races `lapwing bench --backend gpu` against ncnn's Vulkan back end, on ONNX models that take one image.

It needs numpy, onnx, ncnn and pnnx. Both sides' times run from an input in the host's memory to an output there.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import ncnn
import numpy as np
import onnx
from contest import Lapwing, RaceError, Settings, agrees, median_microseconds, output_discarded
from peers import Entrant, Model


def with_random_image(path: Path) -> Model:
    graph = onnx.load(path, load_external_data=False).graph
    shape = [axis.dim_value for axis in graph.input[0].type.tensor_type.shape.dim]
    image = np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32)
    return Model(path.resolve(), {graph.input[0].name: image}, graph.output[0].name)


def converted(model: Model, folder: Path) -> Path:
    """The stem of the files that pnnx writes for ncnn."""
    package = find_spec("pnnx")
    if package is None or package.origin is None:
        raise RaceError("pnnx is not installed")
    (image,) = model.inputs.values()
    shutil.copyfile(model.path, folder / "net.onnx")
    shape = ",".join(map(str, image.shape))
    converter = Path(package.origin).with_name("pnnx")
    subprocess.run([converter, "net.onnx", f"inputshape=[{shape}]", "fp16=0"], cwd=folder, capture_output=True)
    return folder / "net.ncnn"


def ncnn_on_gpu(model: Model, stem: Path, device: int, *, halves: bool) -> Entrant:
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = halves
    net.opt.use_bf16_storage = False
    net.set_vulkan_device(device)
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        raise RaceError("ncnn cannot read the converted net")
    (pixels,) = model.inputs.values()
    image = ncnn.Mat(pixels[0]).clone()

    def run() -> object:
        extractor = net.create_extractor()
        extractor.input("in0", image)
        return extractor.extract("out0")[1]

    return Entrant(run, np.array(run()))


def race(path: Path, settings: Settings, device: int) -> str:
    model = with_random_image(path)
    ours = Lapwing(model, settings)
    ours.arguments += ["--backend=gpu", f"--device={device}"]
    stem = converted(model, settings.scratch)
    with output_discarded():
        peers = [ncnn_on_gpu(model, stem, device, halves=halves) for halves in (False, True)]
    if not agrees(ours.output(), peers[0].output, quantized=False):
        raise RaceError("Lapwing's output differs from ncnn's in float32")

    rounds = [
        [ours.median_microseconds(), *(median_microseconds(peer.run, settings.seconds) for peer in peers)]
        for _ in range(settings.rounds)
    ]
    own, singles, halves = np.min(rounds, axis=0)
    macs = json.loads(ours.call("bench", "--iterations=1", "--json=-"))["model"]["macs"]
    cells = [f"{own:,.0f}", f"{2 * macs / own / 1e3:,.0f}", f"{singles:,.0f}", f"{singles / own:.2f}"]
    return " | ".join([f"| {path.stem}", *cells, f"{halves:,.0f}", f"{halves / own:.2f} |"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--device", type=int, default=0, help="as `lapwing devices` numbers them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.3, help="of each turn")
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[2] / "build/lapwing")
    arguments = parser.parse_args()

    print(f"Microseconds on {ncnn.get_gpu_info(arguments.device).device_name()}\n")
    print("| Model | Lapwing | GFLOP/s | ncnn, float32 | Ratio | ncnn, float16 | Ratio |\n|---|" + "--:|" * 6)
    failed = False
    for path in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            program = arguments.program.resolve()
            settings = Settings(program, Path(folder), 1, arguments.rounds, arguments.seconds, "fp32")
            try:
                print(race(path, settings, arguments.device), flush=True)
            except RaceError as error:
                print(f"{path}: {error}", file=sys.stderr)
                failed = True
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
