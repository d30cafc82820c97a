"""Races Lapwing against LiteRT, ONNX Runtime, OpenVINO, MNN and ncnn. Start it through benchmarks/reproduce.

With no model, or with --layers, it races the transposed convolutions of deconv_layers.inc.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import layers
import numpy as np
import onnx
import report
from ai_edge_litert.interpreter import Interpreter
from contest import RaceError, Settings, call_costs, contest, output_discarded
from peers import Model

BUILD = Path(__file__).resolve().parents[2] / "build"


def random_tensor(random: np.random.Generator, dtype: np.dtype, shape: list[int]) -> np.ndarray:
    if dtype.kind == "f":
        low, high = -1, 1
    elif dtype.itemsize == 1 and dtype.kind != "b":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    else:
        low, high = 0, 2  # Perhaps indices.
    return np.asarray(random.uniform(low, high, shape), dtype)


def onnx_with_inputs(path: Path, given: dict[str, Path]) -> Model:
    """Inputs that are not given are random, with an extent of 1 wherever the model leaves it free."""
    graph = onnx.load(path, load_external_data=False).graph
    random = np.random.default_rng(1)
    inputs = {}
    for port in graph.input:
        tensor = port.type.tensor_type
        if port.name in given:
            inputs[port.name] = np.load(given[port.name])
        elif all(port.name != constant.name for constant in graph.initializer):
            shape = [max(1, axis.dim_value) for axis in tensor.shape.dim]
            inputs[port.name] = random_tensor(random, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape)
    return Model(path.resolve(), inputs, graph.output[0].name)


def with_random_inputs(path: Path) -> Model:
    try:
        with output_discarded():
            interpreter = Interpreter(model_path=str(path))
    except ValueError as error:
        raise RaceError(str(error)) from error
    random = np.random.default_rng(1)
    ports = interpreter.get_input_details()
    inputs = {port["name"]: random_tensor(random, np.dtype(port["dtype"]), port["shape"]) for port in ports}
    return Model(path.resolve(), inputs, interpreter.get_output_details()[0]["name"])


def layer_forms(layer: layers.Layer, kind: str, folder: Path) -> list[Model]:
    layers.write_tflite(layer, kind, folder / "layer.tflite")
    forms = [with_random_inputs(folder / "layer.tflite")]
    if kind == "f32":
        planes = {"input": np.moveaxis(forms[0].inputs["input"], -1, 1).copy()}
        for file, write in (("layer.onnx", layers.write_onnx), ("layer.param", layers.write_ncnn)):
            write(layer, folder / file)
            forms.append(Model(folder / file, planes, "output"))
    return forms


def entries(arguments: argparse.Namespace) -> Iterator[tuple[str, Path | tuple[layers.Layer, str]]]:
    """A name for each thing to race, with its file, or its layer and type."""
    if arguments.layers or not arguments.models:
        for kind in layers.TYPES:
            yield from ((layer.name, (layer, kind)) for layer in layers.listed_layers())
    for path in arguments.models:
        yield path.resolve().parent.name if path.stem == "model" else path.stem, path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benchmarks/reproduce", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help=".tflite and .onnx files")
    parser.add_argument("--input", action="append", default=[], metavar="NAME=FILE", help="an .npy, for ONNX models")
    parser.add_argument("--layers", action="store_true", help="race the layers as well as the models")
    parser.add_argument("--filter", type=re.compile, default="", help="only names that match this regular expression")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounding", help="Lapwing's, in place of its default")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.05, help="of each turn")
    parser.add_argument("--program", type=Path, default=BUILD / "lapwing")
    parser.add_argument("--out", type=Path, default=BUILD / "race", help="the folder for tables, chart and JSON")
    arguments = parser.parse_args()
    for path in (arguments.program, *arguments.models):
        if not path.is_file():
            parser.error(f"{path} does not exist")
    if arguments.rounds < 1 or arguments.threads < 1:
        parser.error("--rounds and --threads must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    outcomes, failed = [], False
    with tempfile.TemporaryDirectory() as folder:
        scratch, program = Path(folder), arguments.program.resolve()
        settings = Settings(
            program, scratch, arguments.threads, arguments.rounds, arguments.seconds, arguments.rounding
        )
        costs = call_costs(layer_forms(layers.Layer("trivial", 1, 1, 1, 1, 0, 0, 1, 1), "f32", scratch), settings)
        for name, source in entries(arguments):
            if not arguments.filter.search(name):
                continue
            try:
                if isinstance(source, Path) and source.suffix == ".onnx":
                    given = {word.partition("=")[0]: Path(word.partition("=")[2]) for word in arguments.input}
                    forms, group = [onnx_with_inputs(source, given)], "ONNX models"
                elif isinstance(source, Path):
                    forms = [with_random_inputs(source)]
                    is_float = all(value.dtype.kind == "f" for value in forms[0].inputs.values())
                    group = "f32 models" if is_float else "8-bit models"
                else:
                    forms, group = layer_forms(*source, scratch), f"{source[1]} layers"
                outcomes.append(contest(group, name, forms, settings, costs))
                print(f"{group}, {name}: {outcomes[-1].ratio:.2f}x", file=sys.stderr, flush=True)
            except RaceError as error:
                print(f"{name}: {error}", file=sys.stderr)
                failed = True
    if not outcomes:
        sys.exit("nothing was raced")

    about = json.loads(subprocess.check_output([program, "bench", "--quiet", "--iterations=1", "--json=-"]))
    machine = f"{about['machine']['cpu']}, {about['backend']['isa']}, threads: {arguments.threads}"
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "performance.md").write_text(report.tables(outcomes))
    (arguments.out / "performance.json").write_text(json.dumps([asdict(outcome) for outcome in outcomes], indent=1))
    title = f"The fastest correct peer's time over Lapwing's ({machine})"
    report.draw_chart(outcomes, title, arguments.out / "performance.svg")
    print(f"Microseconds on {machine}\n\n{report.tables(outcomes)}\nWritten to {arguments.out}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
