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
from benchmarks.contest import REPEATS, best_seconds, peak_bytes
from benchmarks.pages import Rows
from keras_pointgraph.geometry import generated
from keras_pointgraph.inference.runtimes import load_export

POINTGRAPH = ("-m", "keras_pointgraph.cli")
PART_PRESETS = ("pointgraph_shapenet", "rgcnn_shapenet")
SMALL_CLOUD = 50_000  # these take so little time that the best of a few is still noise


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def once(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def process_seconds(*arguments: Any) -> float:
    """Of a whole Python process."""
    return once(lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True))


def prediction_seconds(name: str, make: Callable[..., kpg.PointCloud], *sizes: int) -> list[float]:
    """`kpg.predict` on a warm model."""
    model, seconds = kpg.zoo.load(name), []
    category = "chair" if model.spec.categories else None
    for small in (300, 400):  # tracing
        kpg.predict(model, make(small), category)
    for size in sizes:
        clouds = [make(size, seed) for seed in range(1 + (REPEATS if size > SMALL_CLOUD else 20))]
        seconds.append(best_seconds(lambda i: kpg.predict(model, clouds[i], category, progress=False), len(clouds) - 1))
    return seconds


def prediction() -> Rows:
    """At the usual size and ten times that."""
    cases = [(name, generated.chair, 3000) for name in PART_PRESETS] + [("rgcnn_modelnet40", generated.chair, 1024)]
    cases += [("ps2net_nyu", generated.room, 100_000), ("ps2net_oakland", generated.street, 100_000)]
    rows = []
    for name, make, size in cases:
        times = " and ".join(map(duration, prediction_seconds(name, make, size, 10 * size)))
        rows.append([f"`predict`, {name}, {size:,} and {10 * size:,} points", times])
    return rows


def largest_scan() -> Rows:
    """Twenty rooms side by side."""
    room, model = generated.room(1_000_000), kpg.zoo.load("ps2net_nyu")
    points = np.concatenate([room.points + [10 * (index % 5), 10 * (index // 5), 0] for index in range(20)])
    cloud = kpg.PointCloud(points, np.tile(np.asarray(room.colors), (20, 1)))
    seconds = once(lambda: kpg.predict(model, cloud, progress=False))
    return [
        ["`predict`, ps2net_nyu, 20,000,000 points", f"{duration(seconds)}, {peak_bytes() / 1e9:.1f} GB at the peak"]
    ]


def files_and_pictures() -> Rows:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        kpg.viz.plot(generated.room(1000), path=Path(folder, "imports.png"))
        for size in (1_000_000, 10_000_000):
            room = generated.room(size)
            for suffix in ("ply", "laz", "csv"):
                path = Path(folder, f"room.{suffix}")
                times = once(lambda: kpg.write(path, room, room.labels)), once(lambda: kpg.read(path))
                rows.append([f"write and read {size:,} points, {suffix.upper()}", " and ".join(map(duration, times))])
            drawn = once(lambda: kpg.viz.plot(room, path=Path(folder, "room.png")))
            rows.append([f"`plot`, {size:,} points", duration(drawn)])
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
        return duration(best_seconds(lambda _: process_seconds(*arguments), 2))

    with tempfile.TemporaryDirectory() as folder:
        chair, out = kpg.write(Path(folder, "chair.ply"), generated.chair(2048)), Path(folder, "out.ply")
        quick = [seconds(*POINTGRAPH, *arguments) for arguments in (["--help"], ["list"], ["info", chair])]
        cold = seconds(*POINTGRAPH, "predict", "rgcnn_shapenet", chair, "-o", out, "--category", "chair")
        rooms = [kpg.write(Path(folder, f"room {size}.laz"), generated.room(size)) for size in (200_000, 2_000_000)]
        scans = [duration(process_seconds(*POINTGRAPH, "predict", "ps2net_nyu", room, "-o", out)) for room in rooms]
    return [
        ["`pointgraph --help`, `list`, `info`", ", ".join(quick)],
        ["`pointgraph predict`, one chair", f"{cold}, of which `import keras` is {seconds('-c', 'import keras')}"],
        ["`pointgraph predict`, a LAZ room of 200,000 and 2,000,000 points", " and ".join(scans)],
    ]


ALL = (prediction, largest_scan, files_and_pictures, exports, command_line)
