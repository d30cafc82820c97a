"""One model on Lapwing and on every peer that takes it: outputs compared, then times taken in turns."""

import ctypes
import json
import os
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from peers import PEERS, Entrant, Model


class RaceError(Exception):
    """Lapwing refused a model, or disagrees with the reference about it."""


@dataclass
class Settings:
    program: Path
    scratch: Path
    threads: int
    rounds: int
    seconds: float
    rounding: str | None  # None for the default.


@dataclass
class Outcome:
    """Times are in microseconds."""

    group: str
    name: str
    lapwing: float
    peers: dict[str, float]
    wrong: list[str] = field(default_factory=list)  # Peers with no right output. They are not timed.
    lapwing_fp32: float | None = None  # Rounding as the peers do, where that matters.

    @property
    def ratio(self) -> float:
        return min(self.peers.values()) / self.lapwing


@contextmanager
def output_discarded() -> Iterator[None]:
    """The peers print from native code, past `sys.stdout`."""
    with open(os.devnull, "w") as null:
        originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        for descriptor in originals:
            os.dup2(null.fileno(), descriptor)
        try:
            yield
        finally:
            ctypes.CDLL(None).fflush(None)
            for descriptor, original in originals.items():
                os.dup2(original, descriptor)
                os.close(original)


def agrees(output: np.ndarray, reference: np.ndarray, quantized: bool) -> bool:
    """By the error's root mean square against the reference's deviation. Runtimes round integers differently."""
    if output.size != reference.size:
        return False
    error = output.ravel().astype(np.float64) - reference.ravel()
    allowed = (0.15 if quantized else 0.001) * float(reference.std())
    return bool(np.sqrt(np.mean(error**2)) <= max(allowed, 1.0 if reference.dtype.itemsize == 1 else 1e-6))


def median_microseconds(run: Callable[[], object], seconds: float) -> float:
    run()
    stamps = [time.perf_counter()]
    while len(stamps) <= 3 or stamps[-1] - stamps[0] < seconds:
        run()
        stamps.append(time.perf_counter())
    return 1e6 * statistics.median(np.diff(stamps).tolist())


class Lapwing:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.settings = settings
        self.arguments = [
            str(model.path),
            "--quiet",
            f"--threads={settings.threads}",
            *([f"--rounding={settings.rounding}"] if settings.rounding else []),
        ]
        for index, (name, value) in enumerate(model.inputs.items()):
            np.save(file := settings.scratch / f"input_{index}.npy", value)
            self.arguments += ["--input", f"{name}={file}"]

    def call(self, command: str, *options: str) -> str:
        done = subprocess.run(
            [self.settings.program, command, *self.arguments, *options], capture_output=True, text=True
        )
        if done.returncode != 0:
            raise RaceError(done.stderr.strip())
        return done.stdout

    def output(self) -> np.ndarray:
        self.call("run", "--output", str(file := self.settings.scratch / "output.npy"))
        return np.asarray(np.load(file))

    def median_microseconds(self) -> float:
        report = json.loads(self.call("bench", "--warmup=2", f"--min-time={self.settings.seconds}", "--json=-"))
        return float(report["timing"]["median_ns"]) / 1e3


def enter_peers(forms: list[Model], settings: Settings) -> list[tuple[str, Entrant]]:
    """Each peer on each form that it reads, with outputs in the first form's layout. The reference comes first."""
    entered: list[tuple[str, Entrant]] = []
    for form in forms:
        for peer, (start, suffixes) in PEERS.items():
            if form.path.suffix not in suffixes:
                continue
            try:
                with output_discarded():
                    entrant = start(form, settings.threads, settings.scratch)
            except Exception as error:
                if not entered:
                    raise RaceError(f"{peer}, the reference, cannot run it: {error}") from error
                continue
            if form is not forms[0]:
                entrant.output = np.moveaxis(entrant.output, 1, -1)
            entered.append((peer, entrant))
    return entered


def call_costs(trivial: list[Model], settings: Settings) -> dict[str, float]:
    """What a call through each peer's Python binding costs on a model with nothing to compute."""
    return {peer: median_microseconds(entrant.run, 0.05) for peer, entrant in enter_peers(trivial, settings)}


def contest(group: str, name: str, forms: list[Model], settings: Settings, costs: dict[str, float]) -> Outcome:
    """`forms` is the model that Lapwing runs, then the same with channels first."""
    ours = Lapwing(forms[0], settings)
    output = ours.output()
    entered = enter_peers(forms, settings)
    quantized = any(value.dtype.itemsize == 1 for value in forms[0].inputs.values())
    reference = entered[0][1].output
    if not agrees(output, reference, quantized):
        raise RaceError(f"Lapwing's output differs from {entered[0][0]}'s")
    right = [(peer, entrant) for peer, entrant in entered if agrees(entrant.output, reference, quantized)]

    best: dict[str, float] = defaultdict(lambda: float("inf"))
    own, fp32 = [], []
    compares_roundings = quantized and settings.rounding != "fp32"
    for _ in range(settings.rounds):
        for peer, entrant in right:
            best[peer] = min(best[peer], median_microseconds(entrant.run, settings.seconds))
            if settings.threads > 1:
                time.sleep(0.05)  # Its workers spin for a while, and would slow the next.
        own.append(ours.median_microseconds())
        if compares_roundings:
            fp32.append(Lapwing(forms[0], replace(settings, rounding="fp32")).median_microseconds())
    # At most half of a time is put down to the call.
    peers = {peer: max(micros - costs.get(peer, 0), micros / 2) for peer, micros in best.items()}
    return Outcome(
        group, name, min(own), peers, sorted({peer for peer, _ in entered} - set(peers)), min(fp32, default=None)
    )
