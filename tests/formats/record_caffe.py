#!/usr/bin/env python3
"""Runs small nets through Caffe 1.0 and OpenCV's DNN module, and records them for caffe_test.cpp.

Needs: pip install 'opencv-python-headless<5'
and the Python of: micromamba create -p FOLDER -c conda-forge caffe

A record's name ends in the peers that gave its outputs. Caffe runs its own layers, and saves each net whole;
OpenCV is named too where it agrees. The forks' layers, and those after Caffe 1.0, come from OpenCV or from a formula.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from caffe_cases import bvlc_cases, caffemodel, fork_cases, run_opencv
from named_records import record


def opencv_agrees(case, weights, outputs):
    """In a process of its own, since some nets crash it."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        answers = run_opencv(case.text, weights, case.inputs, list(outputs))
        os._exit(not all(np.allclose(answers[name].ravel(), outputs[name].ravel(), 1e-4, 1e-5) for name in outputs))
    finally:
        os._exit(1)


def bvlc_records(python, random):
    cases = list(bvlc_cases(random))
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(index)) for index in range(len(cases))]
        for case, folder in zip(cases, folders, strict=True):
            folder.mkdir()
            (folder / "net.prototxt").write_text(case.text)
            np.savez(folder / "inputs.npz", **case.inputs)
        runner = Path(__file__).with_name("run_bvlc_caffe.py")
        subprocess.run([python, runner, *folders], check=True, env=os.environ | {"GLOG_minloglevel": "2"})
        for case, folder in zip(cases, folders, strict=True):
            weights = (folder / "net.caffemodel").read_bytes()
            outputs = dict(np.load(folder / "outputs.npz"))
            name = f"{case.name} (Caffe{', OpenCV' if opencv_agrees(case, weights, outputs) else ''})"
            print(name)
            yield record(name, case.text, weights, case.inputs, outputs)


def fork_records(random):
    for case in fork_cases(random):
        weights = caffemodel(case.blobs)
        outputs = case.formula() if case.formula else run_opencv(case.text, weights, case.inputs, ["y"])
        outputs = {name: np.asarray(values, np.float32) for name, values in outputs.items()}
        name = f"{case.name} ({case.peer})"
        print(name)
        yield record(name, case.text, weights, case.inputs, outputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", help="one that has Caffe")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("caffe.bin"))
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    args.output.write_bytes(b"".join([*bvlc_records(args.python, random), *fork_records(random)]))


if __name__ == "__main__":
    main()
