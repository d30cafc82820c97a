"""Times a TOSA graph on one thread: against the model it was converted from, and against Arm's reference model.

    pip install tosa-tools==2026.11.0
    python benchmarks/tosa.py build/lapwing model.tosa model.tflite INPUT.npy...

The contestants take turns, and each figure is the median of the rounds.
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def report(*command: str | Path) -> Any:
    return json.loads(subprocess.run([*command, "--json", "-"], capture_output=True, check=True).stdout)


def process_ms(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, env={"OMP_NUM_THREADS": "1"}, capture_output=True, check=True)
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("lapwing", "graph", "source"):
        parser.add_argument(name, type=Path)
    parser.add_argument("inputs", type=Path, nargs="+", help="in the graph's order")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    package = importlib.util.find_spec("tosa_tools")
    if package is None or not package.submodule_search_locations:
        sys.exit("tosa-tools is not installed")
    reference = Path(package.submodule_search_locations[0]) / "bin/tosa_reference_model"
    lapwing = options.lapwing.resolve()

    def inference_ms(model: Path) -> float:
        return float(report(lapwing, "bench", model, "--min-time", "0.5")["timing"]["median_ns"]) / 1e6

    with tempfile.TemporaryDirectory() as folder:
        ports = report(lapwing, "inspect", options.graph)
        test = Path(folder) / "desc.json"
        description = {
            "tosa_file": str(options.graph.resolve()),
            "ifm_name": [port["name"] for port in ports["inputs"]],
            "ifm_file": [str(path.resolve()) for path in options.inputs],
            "ofm_name": [port["name"] for port in ports["outputs"]],
            "ofm_file": [f"{index}.npy" for index in range(len(ports["outputs"]))],
        }
        test.write_text(json.dumps(description))
        contestants: dict[str, Callable[[], float]] = {
            "Lapwing, one inference of the graph": lambda: inference_ms(options.graph),
            "Lapwing, one inference of its source": lambda: inference_ms(options.source),
            "Lapwing, the whole process": lambda: process_ms(lapwing, "tosa_reference_model", "--test_desc", test),
            "reference model, the whole process": lambda: process_ms(reference, "--test_desc", test),
            "reference model, with --eval 0": lambda: process_ms(reference, "--test_desc", test, "--eval", "0"),
        }
        rounds = [[measure() for measure in contestants.values()] for _ in range(options.rounds)]
    for name, times in zip(contestants, zip(*rounds, strict=True), strict=True):
        print(f"{statistics.median(times):9.2f} ms  {name}")


if __name__ == "__main__":
    main()
