#!/usr/bin/env python3
"""Times a frozen GraphDef against the same network as TFLite, and against OpenCV, in alternating rounds on one thread.

    benchmarks/graph_def.py build/lapwing FOLDER

The network is MobileNet v2 with random weights, as TF-Slim writes it. It is written to FOLDER unless it is there, and
TensorFlow's converter makes the .tflite file. Needs: pip install tensorflow-cpu 'opencv-python-headless<5'
"""

import argparse
import json
import statistics
import subprocess
import timeit
from pathlib import Path
from typing import Any

import cv2
import numpy as np

STAGES = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
RUNS = 20


def write_models(folder: Path) -> None:
    import tensorflow as tf

    random = np.random.default_rng(0)

    def constant(values: Any) -> Any:
        return tf.identity(tf.constant(values, tf.float32))

    def layer(x: Any, channels: int | None, taps: int = 1, stride: int = 1) -> Any:
        """With batch normalisation. Without `channels` it is depthwise."""
        inputs = x.shape[-1]
        weights = random.normal(0, 1 / taps / np.sqrt(inputs if channels else 1), (taps, taps, inputs, channels or 1))
        convolve = tf.nn.conv2d if channels else tf.nn.depthwise_conv2d
        y = convolve(x, constant(weights), [1, stride, stride, 1], "SAME")
        moments = [constant(centre + random.uniform(-0.2, 0.2, y.shape[-1])) for centre in (1.2, 0, 0, 1)]
        return tf.compat.v1.nn.fused_batch_norm(y, *moments, is_training=False)[0]

    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        image = tf.compat.v1.placeholder(tf.float32, [1, 224, 224, 3], "image")
        x = tf.nn.relu6(layer(image, 32, 3, 2))
        for channels, count, stride in STAGES:
            for index in range(count):
                y = x if channels == 16 else tf.nn.relu6(layer(x, 6 * x.shape[-1]))
                y = layer(tf.nn.relu6(layer(y, None, 3, 1 if index else stride)), channels)
                x = x + y if index else y
        pooled = tf.nn.avg_pool2d(tf.nn.relu6(layer(x, 1280)), 7, 1, "VALID")
        scores = tf.nn.conv2d(pooled, constant(random.normal(0, 0.03, (1, 1, 1280, 1001))), 1, "SAME")
        shares = tf.nn.softmax(tf.reshape(scores, [-1, 1001]), name="shares")
        (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
        converter = tf.compat.v1.lite.TFLiteConverter.from_session(session, [image], [shares])
        (folder / "model.tflite").write_bytes(converter.convert())
        sample = random.uniform(-1, 1, image.shape).astype(np.float32)
        np.save(folder / "input.npy", sample)
        np.save(folder / "expected.npy", session.run(shares, {image: sample}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    folder: Path = args.folder
    if not (folder / "expected.npy").exists():
        folder.mkdir(exist_ok=True)
        write_models(folder)

    def lapwing(command: str, model: str, *flags: str) -> bytes:
        words = [args.program, command, str(folder / model), "--input", str(folder / "input.npy"), "--quiet", *flags]
        return subprocess.run(words, check=True, capture_output=True).stdout

    cv2.setNumThreads(1)
    net = cv2.dnn.readNetFromTensorflow(str(folder / "model.pb"))
    net.setInput(np.load(folder / "input.npy").transpose(0, 3, 1, 2).copy())
    expected = np.load(folder / "expected.npy")
    np.testing.assert_allclose(net.forward(), expected, rtol=1e-3)
    for model in ("model.pb", "model.tflite"):
        lapwing("run", model, "--output", str(folder / "output.npy"))
        np.testing.assert_allclose(np.load(folder / "output.npy"), expected, rtol=1e-3)

    times: dict[str, list[float]] = {"model.pb": [], "model.tflite": [], "OpenCV": []}
    for _ in range(args.rounds):
        for model in ("model.pb", "model.tflite"):
            report = json.loads(lapwing("bench", model, "--iterations", str(RUNS), "--json", "-"))
            times[model].append(report["timing"]["median_ns"] / 1e6)
        times["OpenCV"].append(1e3 * statistics.median(timeit.repeat(net.forward, number=1, repeat=RUNS)))
    for name, own in times.items():
        ratio = statistics.median(theirs / ours for theirs, ours in zip(own, times["model.pb"], strict=True))
        print(f"{name}: {statistics.median(own):.2f} ms, {ratio:.3f} of the GraphDef's time")


if __name__ == "__main__":
    main()
