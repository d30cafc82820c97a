"""Runs graphs from Arm's TOSA test generator through the reference model and through Lapwing, and compares them.

    pip install tosa-tools==2026.11.0
    python tests/formats/tosa_conformance.py build/lapwing FOLDER [--record tests/formats/tosa.bin] [--precise]

FOLDER keeps the graphs and the reference model's results for the next time. With --record, the smallest case of each
operator, type and error becomes the fixture of tosa_test.cpp. With --precise, both run in precise mode, and the bounds
for compliance tests are compared too.
"""

import argparse
import importlib.util
import json
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

OPERATOR_NAMES = """
    abs add argmax arithmetic_right_shift avg_pool2d bitwise_and bitwise_not bitwise_or bitwise_xor cast ceil clamp clz
    concat cond_if const conv2d conv3d cos depthwise_conv2d equal erf exp floor gather greater greater_equal identity
    intdiv log logical_and logical_left_shift logical_not logical_or logical_right_shift logical_xor matmul max_pool2d
    maximum minimum mul negate pad pow reciprocal reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum
    rescale reshape resize reverse rsqrt scatter select sigmoid sin slice sub table tanh tile transpose transpose_conv2d
    while_loop
"""
OPERATORS = OPERATOR_NAMES.split()
EXTENSIONS = ["controlflow", "doubleround", "inexactround", "int16", "variable"]
# A finite float may differ by this share of its own size, plus the same share of the largest in its tensor if it is a
# sum of terms that can cancel.
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}
SUMS = {"avg_pool2d", "conv2d", "conv3d", "depthwise_conv2d", "matmul", "reduce_sum", "resize", "transpose_conv2d"}


@dataclass(frozen=True)
class Case:
    folder: Path
    description: dict[str, Any]
    precise: bool

    @property
    def reference(self) -> Path:
        return self.folder / ("precise" if self.precise else "reference")

    @property
    def operator(self) -> str:
        return max((name for name in OPERATORS if self.folder.name.startswith(name)), key=len)

    @property
    def verdict(self) -> int:
        return int((self.reference / "verdict").read_text())

    def files(self) -> list[Path]:
        """The graph, its inputs and the reference model's outputs."""
        graph = self.folder / self.description["tosa_file"]
        if self.verdict == 2:
            return [graph]
        outputs = self.description["ofm_file"] if self.verdict == 0 else []
        inputs = [self.folder / name for name in self.description["ifm_file"]]
        return [graph, *inputs, *(self.reference / name for name in outputs)]


def package() -> Path:
    spec = importlib.util.find_spec("tosa_tools")
    if spec is None or not spec.submodule_search_locations:
        sys.exit("tosa-tools is not installed")
    return Path(spec.submodule_search_locations[0])


def generate(folder: Path) -> None:
    folder.mkdir(parents=True)
    choice = {"default": {"permutes": ["rank", "type"], "maximum": 60, "num_errorifs": 3}}
    selection = folder / "selection.json"
    selection.write_text(json.dumps({name: {"selection": choice} for name in OPERATORS}))
    command = [sys.executable, "-m", "tosa_tools.generator.tosa_verif_build_tests", "-o", str(folder)]
    command += ["--generate-lib-path", str(package() / "tosa_reference_model/libtosa_reference_generate_lib.so")]
    command += ["--tosa-version", "1.0", "--extension", *(f"tosa-ext-{name}" for name in EXTENSIONS)]
    command += ["--filter", f"({'|'.join(OPERATORS)})$", "--test-selection-config", str(selection)]
    command += ["--test-type", "both", "--tensor-dim-range", "1,8", "--max-resize-output-dim", "24"]
    command += ["--fp-values-range=-2.0,2.0"]
    subprocess.run(command, check=True)


def run_tool(program: list[str], case: Case, outputs: Path) -> subprocess.CompletedProcess[str]:
    command = [*program, "--test_desc", str(case.folder / "desc.json"), "--output_dir", str(outputs)]
    command += ["--precise_mode", str(int(case.precise))]
    # With a debugger on its path, the reference model starts it for each error.
    environment = {"PATH": "", "OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)


def ask_reference(case: Case) -> None:
    outputs = case.reference
    if not (outputs / "verdict").exists():
        outputs.mkdir(exist_ok=True)
        code = run_tool([str(package() / "bin/tosa_reference_model")], case, outputs).returncode
        (outputs / "verdict").write_text(str(code))


def difference(actual: NDArray[Any], expected: NDArray[Any], is_sum: bool) -> str | None:
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        return f"{actual.dtype}{actual.shape} in place of {expected.dtype}{expected.shape}"
    if expected.dtype.kind == "f":
        tolerance = TOLERANCES[expected.dtype.name]
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        # The specification lets subnormal numbers be flushed.
        floor = float(np.finfo(expected.dtype).tiny) + (tolerance * largest if is_sum else 0)
        agrees = np.isclose(actual.astype(float), expected.astype(float), rtol=tolerance, atol=floor, equal_nan=True)
    else:
        agrees = actual == expected
    wrong = np.flatnonzero(~agrees)
    if wrong.size == 0:
        return None
    return f"{wrong.size} elements differ, such as {actual.flat[wrong[0]]} in place of {expected.flat[wrong[0]]}"


def disagreement(lapwing: Path, case: Case) -> str | None:
    with tempfile.TemporaryDirectory() as outputs:
        run = run_tool([str(lapwing), "tosa_reference_model"], case, Path(outputs))
        if run.returncode != case.verdict:
            return f"exit {run.returncode} in place of {case.verdict}: {run.stderr.strip()[:300]}"
        for expected in sorted(case.reference.glob("*.npy")):
            actual = Path(outputs) / expected.name
            if not actual.exists():
                return f"{expected.name} is missing"
            if problem := difference(np.load(actual), np.load(expected), case.operator in SUMS):
                return f"{expected.name}: {problem}"
    return None


def record(cases: list[Case], path: Path) -> None:
    """For each case: its verdict, its number of parts, and each part after its size. The first part is its name."""
    smallest: dict[tuple[str, ...], Case] = {}
    for case in sorted(cases, key=lambda case: sum(file.stat().st_size for file in case.files())):
        name = case.folder.name
        if error := re.search("ERRORIF_([A-Za-z0-9]+)", name):
            smallest.setdefault((error[1],), case)
        elif max(np.load(file).size for file in case.files()[1:]) >= 12:
            kinds = re.findall(r"(?<=_)(?:[if]\d+|b)(?=[x_]|$)|nan[A-Z]|mode[A-Z]|rm[A-Z]", name)
            smallest.setdefault((case.operator, *kinds[:1], *(kind for kind in kinds if kind[-1].isupper())), case)
    with path.open("wb") as fixture:
        for case in sorted(smallest.values(), key=lambda case: case.folder.name):
            parts = [case.folder.name.encode(), *(file.read_bytes() for file in case.files())]
            fixture.write(struct.pack("<II", case.verdict, len(parts)))
            fixture.writelines(struct.pack("<I", len(part)) + part for part in parts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lapwing", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="a pattern in the names of the cases to run")
    parser.add_argument("--record", type=Path)
    parser.add_argument("--precise", action="store_true")
    options = parser.parse_args()
    if not options.folder.exists():
        generate(options.folder)
    descriptions = sorted(options.folder.resolve().glob("**/desc.json"))
    cases = [Case(path.parent, json.loads(path.read_text()), options.precise) for path in descriptions]
    cases = [case for case in cases if re.search(options.only, case.folder.name)]
    for case in cases:
        ask_reference(case)
    failures = 0
    for case in cases:
        if problem := disagreement(options.lapwing.resolve(), case):
            failures += 1
            print(f"{case.folder.name}: {problem}", flush=True)
    verdicts = Counter(case.verdict for case in cases)
    covered = {case.operator for case in cases if case.verdict == 0}
    missing = [] if options.only else sorted(set(OPERATORS) - covered)
    print(f"{len(cases)} graphs: {verdicts[0]} valid, {verdicts[2]} with an error, {verdicts[1]} unpredictable")
    print(f"{len(covered)} operators, {failures} disagreements" + (f"; no valid graph of {missing}" if missing else ""))
    if options.record:
        record(cases, options.record)
    return 1 if failures or missing else 0


if __name__ == "__main__":
    sys.exit(main())
