"""Timings of the finished features, through the API, the command line and the exports."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import keras_pointgraph as kpg
from benchmarks.contest import best_seconds, peak_bytes
from keras_pointgraph.geometry import generated
from keras_pointgraph.inference.runtimes import load_export

Rows = list[list[str]]


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def once(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def prediction() -> Rows:
    """`kpg.predict` on a warm model, at the usual size and ten times that."""
    rows = []
    cases = [("rgcnn_shapenet", generated.chair, 2048), ("rgcnn_modelnet40", generated.chair, 1024)]
    cases += [("ps2net_nyu", generated.room, 100_000), ("ps2net_oakland", generated.street, 100_000)]
    for name, make, count in cases:
        model = kpg.zoo.load(name)
        category = "chair" if model.spec.categories else None
        for small in (300, 400):  # tracing
            kpg.predict(model, make(small), category)
        for size in (count, 10 * count):
            clouds = [make(size, seed) for seed in range(2)]
            seconds = best_seconds(lambda seed: kpg.predict(model, clouds[seed], category, progress=False), 1)
            rows.append([f"`predict`, {name}, {size:,} points", duration(seconds)])
    return rows


def largest_scan() -> Rows:
    """Twenty rooms side by side."""
    room, model = generated.room(1_000_000), kpg.zoo.load("ps2net_nyu")
    points = np.concatenate([room.points + [10 * (index % 5), 10 * (index // 5), 0] for index in range(20)])
    cloud = kpg.PointCloud(points, np.tile(room.colors, (20, 1)))
    seconds = once(lambda: kpg.predict(model, cloud, progress=False))
    return [
        ["`predict`, ps2net_nyu, 20,000,000 points", f"{duration(seconds)}, {peak_bytes() / 1e9:.1f} GB at the peak"]
    ]


def files_and_pictures() -> Rows:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        room = generated.room(1_000_000)
        for suffix in ("ply", "laz", "csv"):
            path = Path(folder, f"room.{suffix}")
            written, read = once(lambda: kpg.write(path, room, room.labels)), once(lambda: kpg.read(path))
            rows.append(
                [f"write and read 1,000,000 points, {suffix.upper()}", f"{duration(written)} and {duration(read)}"]
            )
        picture = Path(folder, "room.png")
        rows.append(["`plot`, 1,000,000 points", duration(best_seconds(lambda _: kpg.viz.plot(room, path=picture), 1))])
    return rows


def pipelines() -> Rows:
    """Clouds a second from tf.data, and through the training step that it feeds."""
    rows = []
    chairs, streets = [generated.chair(2048, s) for s in range(320)], [generated.street(50_000, s) for s in range(4)]
    cases = [
        ("rgcnn_shapenet", chairs, kpg.class_lists.SHAPENET),
        ("ps2net_oakland", streets, generated.STREET_CLASSES),
    ]
    for name, clouds, classes in cases:
        model, size = kpg.zoo.load(name), kpg.zoo.recipe(name).training.batch_size
        batches = kpg.datasets.from_arrays(clouds, classes=classes, validation=0).batches("train", model, size)
        fed = size * len(batches) / best_seconds(lambda _: list(batches), 1)
        model.compile(jit_compile=True)
        batch = next(iter(batches))
        used = size / best_seconds(lambda _: model.train_on_batch(*batch))
        rows.append([f"clouds a second, {name}", f"tf.data gives {fed:,.0f}; training takes {used:,.0f}"])
    return rows


def exports() -> Rows:
    """One cloud through each runtime."""
    rows = []
    for name, make in (("rgcnn_shapenet", generated.chair), ("ps2net_oakland", generated.street)):
        model, times = kpg.zoo.load(name), []
        inputs = {"points": make(2048).points[None].astype(np.float32)}
        inputs |= {"category": np.array([4], np.int32)} if model.spec.categories else {}
        with tempfile.TemporaryDirectory() as folder:
            for label, file in (("SavedModel", "saved"), ("ONNX", "model.onnx"), ("LiteRT", "model.tflite")):
                run = load_export(kpg.export(model, Path(folder, file)))
                times.append(f"{label} {duration(best_seconds(lambda _: run(inputs)))}")
        rows.append([f"exported {name}, 2,048 points", ", ".join(times)])
    return rows


def command_line() -> Rows:
    """Whole processes."""

    def seconds(*arguments: Any) -> str:
        command = [sys.executable, *map(str, arguments)]
        return duration(best_seconds(lambda _: subprocess.run(command, check=True, capture_output=True), 2))

    pointgraph = ("-m", "keras_pointgraph.cli")
    with tempfile.TemporaryDirectory() as folder:
        chair, out = kpg.write(Path(folder, "chair.ply"), generated.chair(2048)), Path(folder, "out.ply")
        quick = [seconds(*pointgraph, *arguments) for arguments in (["--help"], ["list"], ["info", chair])]
        cold = seconds(*pointgraph, "predict", "rgcnn_shapenet", chair, "-o", out, "--category", "chair")
    return [
        ["`pointgraph --help`, `list`, `info`", ", ".join(quick)],
        ["`pointgraph predict`, one chair", f"{cold}, of which `import keras` is {seconds('-c', 'import keras')}"],
    ]


ALL = (prediction, largest_scan, files_and_pictures, pipelines, exports, command_line)
