"""check.py PROGRAM CHECK...   holds the program to its limits. The checks are the functions in CHECKS."""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import graphs
import oversized
from writers import Node, constant, onnx

DIGITS = Path(__file__).resolve().parents[2] / "examples/digits/data"
PROGRAM = str(Path(sys.argv[1]).resolve())
MEGABYTE = 1e6


class Outcome(NamedTuple):
    status: int  # Negative for a signal.
    out: str
    err: str
    cpu_seconds: float


def lapwing(*arguments, before=None):
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=out, stderr=err, preexec_fn=before)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        return Outcome(child.returncode, out.read().decode(), err.read().decode(), usage.ru_utime + usage.ru_stime)


def bench(model, *options):
    """The report, and the CPU seconds of the whole command."""
    outcome = lapwing("bench", model, "--quiet", "--json", "-", *options)
    assert outcome.status == 0, outcome
    return json.loads(outcome.out), outcome.cpu_seconds


def peak_bytes(report):
    return report["memory"]["process_peak_bytes"]


def saved(content, name="model"):
    Path(name).write_bytes(content)
    return name


def shape_for(name):
    return ["--shape", "x=1,4,4,4"] if "caffe2" in name else []


def refusals():
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000, 2_000_000_000))

    def refused(name, cause, *arguments):
        outcome = lapwing("run", *arguments, before=cap_memory)
        is_good = outcome.status == 2 and cause in outcome.err and outcome.cpu_seconds < 1
        return is_good, f"{name}: {outcome.cpu_seconds:.2f} s, {outcome.err.strip()[-90:]}"

    for name, model, cause in oversized.models():
        yield refused(name, cause, saved(model), *shape_for(name))
    yield refused("pixels", "limit", "builtin:int8", "--input", saved(oversized.png(16_385), "large.png"))


def growth():
    """Ten times the nodes may cost 20 times the time, since they outgrow the caches, and 12 times the memory."""

    def cost(name, model):
        runs = [bench(saved(model), "--warmup", 0, "--iterations", 1, *shape_for(name)) for _ in range(3)]
        return min(seconds for _, seconds in runs), peak_bytes(runs[0][0])

    for (name, least), (_, usual), (_, large) in zip(*map(graphs.models, (6, 2000, 20_000)), strict=True):
        _, idle_bytes = cost(name, least)
        (usual_seconds, usual_bytes), (seconds, size) = cost(name, usual), cost(name, large)
        time, memory = seconds / usual_seconds, (size - idle_bytes) / (usual_bytes - idle_bytes)
        text = f"{name}: {seconds:.2f} s, {time:.1f} times; {size / MEGABYTE:.0f} MB, {memory:.1f} times"
        yield time < 20 and memory < 12, text


def leaks():
    """The least that an allocation takes, once in each further run, would come to 14 MB."""
    nodes = [Node("NonZero", ["x"], "places"), Node("Neg", ["places"], "y")]
    for name, model in ("fixed shapes", DIGITS / "digits_int8.tflite"), ("run-time shapes", saved(onnx(nodes, ["y"]))):
        few, many = (peak_bytes(bench(model, "--iterations", runs)[0]) for runs in (100_000, 1_000_000))
        yield many - few < MEGABYTE / 2, f"{name}: {(many - few) / 1000:+.0f} kB from 100,000 runs to 1,000,000"


def crowding():
    """The only check of wall time: it needs an idle machine."""
    weights = constant("weights", "f", [32, 32, 3, 3], [0.003] * 9216)
    model = saved(onnx(*graphs.repeated(10, graphs.CONV), weights, [1, 32, 96, 96]))
    cores = len(os.sched_getaffinity(0))
    counts = [cores, 2 * cores, 8 * cores]
    rounds = [
        [bench(model, "--threads", n, "--iterations", 100)[0]["timing"]["mean_ns"] for n in counts] for _ in range(3)
    ]
    fitting, *crowded = map(min, zip(*rounds, strict=True))
    for threads, time in zip(counts[1:], crowded, strict=True):
        yield time < 2 * fitting, f"{threads} threads on {cores} cores: {time / fitting:.2f} times the time of {cores}"


def interruptions():
    """A limit on the size of files stands in for a full disk. Its signal, unless ignored, kills in mid-write."""
    samples = DIGITS / "images_int8.npy"
    saved(json.dumps(bench("builtin:int8", "--iterations", 3, "--profile")[0]).encode(), "report.json")
    commands = {
        "scores.npy": ["run", "builtin:int8", "--input", samples, "--output"],
        "bench.json": ["bench", "--iterations", 3, "--json"],
        "model.hpp": ["export", "builtin:int8", "--output"],
        "images.txt": ["convert", samples, "--output"],
        "page.html": ["report", "report.json", "--output"],
    }
    for name, command in commands.items():
        for cause, action in ("full disk", signal.SIG_IGN), ("kill", signal.SIG_DFL):

            def limit_files(action=action):
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                signal.signal(signal.SIGXFSZ, action)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

            folder = Path(tempfile.mkdtemp(dir="."))
            outcome = lapwing(*command, saved(b"old", folder / name), "--quiet", before=limit_files)
            is_stopped = outcome.status == -signal.SIGXFSZ if cause == "kill" else "cannot write it" in outcome.err
            others = [path.name for path in folder.iterdir() if path.name != name]
            is_tidy = [other[:9] for other in others] == ([".lapwing-"] if cause == "kill" else [])
            is_kept = (folder / name).read_bytes() == b"old"
            yield is_stopped and is_tidy and is_kept, f"{command[0]}, {cause}: exit {outcome.status}, left {others}"


CHECKS = {check.__name__: check for check in (refusals, growth, leaks, crowding, interruptions)}

if __name__ == "__main__":
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for check in sys.argv[2:] or CHECKS:
            for is_good, text in CHECKS[check]():
                print("ok    " if is_good else "FAILED", check, text, flush=True)
                failures += not is_good
    sys.exit(failures > 0)
