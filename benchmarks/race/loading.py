"""Compares Lapwing with ONNX Runtime on one model: time to load and prepare, growth of resident memory, and outputs.

Run it with the Python that benchmarks/reproduce installs, on Linux. Each measurement is a new process with one thread.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure_peer(model: Path, inputs: list[str], ours: Path) -> None:
    """Prints its milliseconds, its megabytes from after its import to the end of a run, and the outputs' distance."""
    import numpy as np
    import onnxruntime

    feed = {word.partition("=")[0]: np.load(word.partition("=")[2]) for word in inputs}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    before, start = resident_megabytes(), time.perf_counter()
    session = onnxruntime.InferenceSession(model, options)
    milliseconds = 1e3 * (time.perf_counter() - start)
    output = session.run(None, feed)[0]
    print(milliseconds, resident_megabytes() - before, np.abs(np.load(ours) - output).max() / np.ptp(output))


def measure_lapwing(command: list[str]) -> tuple[float, float]:
    """Its memory is the peak of the whole process, which can only be more than its growth."""
    with subprocess.Popen([*command, "--warmup=0", "--iterations=1", "--json=-"], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        timing = json.load(process.stdout)["timing"]
        usage = os.wait4(process.pid, 0)[2]
    return (timing["load_ns"] + timing["prepare_ns"]) / 1e6, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--input", action="append", required=True, metavar="NAME=FILE", help="an .npy for each input")
    parser.add_argument("--program", default=str(Path(__file__).resolve().parents[2] / "build/lapwing"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer-against", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer_against:
        measure_peer(arguments.model, arguments.input, arguments.peer_against)
        return
    words = [str(arguments.model), *(f"--input={word}" for word in arguments.input)]
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        output = f"{folder}/output.npy"
        subprocess.run([arguments.program, "run", *words, f"--output={output}"], check=True, capture_output=True)
        for _ in range(arguments.rounds):
            ours.append(measure_lapwing([arguments.program, "bench", *words, "--quiet"]))
            line = subprocess.check_output([sys.executable, __file__, *words, f"--peer-against={output}"])
            theirs.append(tuple(map(float, line.split())))
    for name, rounds in (("Lapwing", ours), ("ONNX Runtime", theirs)):
        print(f"{name}: {min(each[0] for each in rounds):.0f} ms, {min(each[1] for each in rounds):.0f} MB")
    print(f"largest difference: {theirs[0][2]:.1e} of the output's range")


if __name__ == "__main__":
    main()
