#!/usr/bin/env python3
"""Counts how often `lapwing compare` is right, and checks that a profile's nodes add up. It needs an idle machine.

The planted slowdown is a batch of 11 against one of 10, so the model must take any batch. Exits with 1 on a miss.
"""

import argparse
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

VERDICTS = ["same", "slower", "faster", "too noisy"]


def answer(program: str, *words: str) -> Any:
    done = subprocess.run([program, *words, "--quiet", "--json=-"], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 4):
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def load_on_and_off(seed: int) -> None:
    """Takes a core and sweeps the caches, then rests, each for 5 ms to a second."""
    chance = random.Random(seed)
    memory = bytearray(16 << 20)
    while True:
        end = time.monotonic() + 0.005 * 200 ** chance.random()
        while time.monotonic() < end:
            bytes(memory)
        time.sleep(0.005 * 200 ** chance.random())


@contextmanager
def loaded_machine() -> Iterator[None]:
    """A process for each core, so that the comparison has nowhere to move to."""
    cores = len(os.sched_getaffinity(0))
    loads = [multiprocessing.Process(target=load_on_and_off, args=(seed,), daemon=True) for seed in range(cores)]
    for load in loads:
        load.start()
    try:
        yield
    finally:
        for load in loads:
            load.terminate()


def trial(title: str, program: str, words: list[str], count: int, loaded: bool = False) -> tuple[Counter[str], float]:
    """Prints a row, and returns the verdicts and the longest time."""
    verdicts: Counter[str] = Counter()
    ratios, seconds = [], []
    with loaded_machine() if loaded else nullcontext():
        for _ in range(count):
            start = time.monotonic()
            result = answer(program, "compare", *words)
            seconds.append(time.monotonic() - start)
            verdicts[result["verdict"]] += 1
            ratios.append(result["ratio"])
    counts = " | ".join(str(verdicts[verdict]) for verdict in VERDICTS)
    times = f"{statistics.mean(seconds):.1f} s | {max(seconds):.1f} s"
    print(f"| {title} | {counts} | {statistics.median(ratios):.3f} | {times} |", flush=True)
    return verdicts, max(seconds)


def check_verdicts(program: str, model: str, count: int) -> bool:
    print(f"| {model} | {' | '.join(VERDICTS)} | median ratio | mean time | longest |\n|---{'|--:' * 7}|")
    quiet, quiet_time = trial("itself", program, [model], count)
    planted, planted_time = trial("10% more work", program, [model, "-a", "--batch 10", "-b", "--batch 11"], count)
    noisy, noisy_time = trial("itself, under load", program, [model], count, loaded=True)
    is_right = min(quiet["same"], planted["slower"]) >= 0.9 * count
    is_careful = noisy["faster"] + noisy["slower"] <= 0.05 * count
    return is_right and is_careful and max(quiet_time, planted_time, noisy_time) <= 5


def check_profile(program: str, model: str) -> bool:
    reports = [answer(program, "bench", model, "--profile") for _ in range(9)]
    shares = sorted(sum(node["median_ns"] for node in each["nodes"]) / each["timing"]["median_ns"] for each in reports)
    print(f"{model}: the nodes add up to {shares[4]:.1%} of the total ({shares[0]:.1%} to {shares[-1]:.1%} in 9 runs)")
    return bool(abs(shares[4] - 1) <= 0.05)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="builtin:f32")
    parser.add_argument("--count", type=int, default=100, help="comparisons of each kind; 0 for none")
    parser.add_argument("--profile", metavar="MODEL", action="append", default=[], help="a model to profile")
    parser.add_argument("--program", default=str(Path(__file__).resolve().parents[2] / "build/lapwing"))
    arguments = parser.parse_args()
    met = [check_profile(arguments.program, model) for model in arguments.profile]
    if arguments.count > 0:
        met.append(check_verdicts(arguments.program, arguments.model, arguments.count))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
