"""Writes data/: the front end, a keyword model that is trained on synthetic speech, and one clip that it has not heard.

It needs espeak-ng, and: pip install numpy ai-edge-litert tflite-micro
"""

import subprocess
import wave
from pathlib import Path

import numpy as np
from front_end import BANDS, HOP, RATE, WINDOW, front_end
from tflite_micro.python.tflite_micro import runtime
from tflite_writer import Array, Subgraph, model_file

DATA = Path(__file__).with_name("data")
WORDS = {
    "silence": [],
    "other": ["up", "down", "left", "right", "on", "off", "stop", "go", "one", "two", "six", "hello"],
    "yes": ["yes"],
    "no": ["no"],
}
VOICES = [f"en-{accent}+{kind}" for accent in ("us", "gb", "029") for kind in ("m1", "m3", "m7", "f1", "f2", "f4")]
FRAMES, TAPS, FILTERS = 49, 8, 16

rng = np.random.default_rng(0)


def clip(words: list[str], voice: str) -> Array:
    """One second of noise, with one of the words somewhere in it."""
    sound = rng.normal(0, 10 ** rng.uniform(0.5, 2.5), RATE)
    if words:
        manner = ["-s", str(rng.integers(120, 200)), "-p", str(rng.integers(20, 80))]
        command = ["espeak-ng", "--stdout", "-z", "-v", voice, *manner, rng.choice(words)]
        spoken = np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout[44:], np.int16)
        word = np.fft.irfft(np.fft.rfft(spoken), len(spoken) * RATE // 22050)[:RATE]
        start = rng.integers(RATE - len(word) + 1)
        sound[start : start + len(word)] += word * rng.uniform(0.1, 0.7)
    return np.clip(sound, -32768, 32767).astype(np.int16)


def features(model: bytes, sound: Array) -> Array:
    """From 0 to 1."""
    interpreter, rows = runtime.Interpreter.from_bytes(model, arena_size=1 << 16), []
    for frame in range(FRAMES):
        interpreter.set_input(sound[frame * HOP : frame * HOP + WINDOW], 0)
        interpreter.invoke()
        rows.append(interpreter.get_output(0).copy())
    return (np.array(rows, np.float32) + 128) / 256


def train(inputs: Array, labels: Array) -> list[Array]:
    """Filters over time, the peak of each, and a dense layer. Returns their weights and biases, and the peaks."""
    windows = np.lib.stride_tricks.sliding_window_view(inputs.reshape(len(inputs), -1), TAPS * BANDS, 1)[:, ::BANDS]
    values = [rng.normal(0, 0.05, (FILTERS, TAPS * BANDS)), np.zeros(FILTERS)]
    values += [rng.normal(0, 0.3, (len(WORDS), FILTERS)), np.zeros(len(WORDS))]
    speeds = [np.zeros_like(value) for value in values]
    for _ in range(3000):
        batch = rng.integers(len(inputs), size=16)
        responses = windows[batch] @ values[0].T + values[1]
        peaks = np.maximum(responses.max(1), 0)
        scores = np.exp(peaks @ values[2].T + values[3])
        errors = scores / scores.sum(1, keepdims=True) - np.eye(len(WORDS))[labels[batch]]
        blame = errors @ values[2] * (peaks > 0)
        at_peaks = windows[batch[:, None], responses.argmax(1)]
        slopes = [np.einsum("bf,bfw->fw", blame, at_peaks), blame.sum(0), errors.T @ peaks, errors.sum(0)]
        for value, speed, slope in zip(values, speeds, slopes, strict=True):
            speed += -0.1 * speed - 0.01 * (slope / len(batch) + 1e-3 * value)
            value += speed
    return [*values, (windows @ values[0].T + values[1]).max(1)]


def keyword_model(filters: Array, filter_bias: Array, dense: Array, dense_bias: Array, peaks: Array) -> bytes:
    graph = Subgraph()

    def layer(x: int, weights: Array, bias: Array) -> list[int]:
        step = np.abs(weights).max() / 127
        sum_step = step * graph.tensors[x].quantization.scale[0]
        levels = graph.constant(np.round(weights / step).astype(np.int8), (step, 0))
        return [x, levels, graph.constant(np.round(bias / sum_step).astype(np.int32), (sum_step, 0))]

    steps, hidden = FRAMES - TAPS + 1, (peaks.max() / 255, -128)
    x = graph.tensor([1, FRAMES, 1, BANDS], np.int8, (1 / 256, -128), name="features")
    responses = graph.tensor([1, steps, 1, FILTERS], np.int8, hidden, name="responses")
    pooled = graph.tensor([1, 1, 1, FILTERS], np.int8, hidden, name="peaks")
    logit_step = np.abs(np.maximum(peaks, 0) @ dense.T + dense_bias).max() / 127
    logits = graph.tensor([1, len(WORDS)], np.int8, (logit_step, 0), name="logits")
    scores = graph.tensor([1, len(WORDS)], np.int8, (1 / 256, -128), name="scores")
    valid = {"padding": 1, "strideH": 1, "strideW": 1}
    graph.operator(
        "CONV_2D", layer(x, filters.reshape(FILTERS, TAPS, 1, BANDS), filter_bias), [responses], "Conv2D", **valid
    )
    graph.operator("MAX_POOL_2D", [responses], [pooled], "Pool2D", filterHeight=steps, filterWidth=1, **valid)
    graph.operator("FULLY_CONNECTED", layer(pooled, dense, dense_bias), [logits], "FullyConnected")
    graph.operator("SOFTMAX", [logits], [scores], "Softmax", beta=1)
    graph.inputs, graph.outputs = [x], [scores]
    return bytes(model_file(graph))


def main() -> None:
    model = front_end()
    labels = np.arange(8 * len(VOICES) * len(WORDS)) % len(WORDS)
    inputs = np.array([features(model, clip(list(WORDS.values())[label], rng.choice(VOICES))) for label in labels])
    DATA.mkdir(exist_ok=True)
    (DATA / "front_end.tflite").write_bytes(model)
    (DATA / "keywords.tflite").write_bytes(keyword_model(*train(inputs, labels)))
    (DATA / "labels.txt").write_text("".join(f"{name}\n" for name in WORDS))
    with wave.open(str(DATA / "yes.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(clip(["yes"], "en-us+m2").tobytes())


if __name__ == "__main__":
    main()
