"""Timings of conversion, training and evaluation, through the API and the command line."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import keras_pointgraph as kpg
from benchmarks.contest import best_seconds
from benchmarks.features import POINTGRAPH, duration, once, process_seconds
from benchmarks.pages import Rows
from keras_pointgraph.geometry import generated

SHAPES = (200, 2000)  # in each of train and test


def pipelines() -> Rows:
    """Clouds a second from tf.data, and through the training step that it feeds."""
    rows = []
    chairs, streets = [generated.chair(2048, s) for s in range(320)], [generated.street(50_000, s) for s in range(16)]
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


def write_modelnet(folder: Path, count: int) -> Path:
    for split in ("train", "test"):
        for index in range(count):
            name = ("chair", "table", "lamp")[index % 3]
            path = folder / name / split / f"{name}_{split}_{index}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, getattr(generated, name)(1024, index).points.astype(np.float32))
    return folder


def whole_data_sets() -> Rows:
    """A folder in ModelNet40's layout, from conversion to scores."""
    name, times = "rgcnn_modelnet40", []
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, POINTGRAPH_CACHE=scratch):
        kpg.datasets.load("modelnet40", write_modelnet(Path(scratch, "imports"), 6))
        for count in SHAPES:
            folder, model = write_modelnet(Path(scratch, str(count)), count), kpg.zoo.load(name)
            seconds = {"convert (twice as many)": once(lambda: kpg.datasets.load("modelnet40", folder))}
            data = kpg.datasets.load("modelnet40", folder)
            seconds["`kpg.evaluate`"] = once(lambda: kpg.evaluate(model, data, progress=False))
            seconds["`pointgraph evaluate`"] = process_seconds(*POINTGRAPH, "evaluate", name, "--data", folder)
            model.compile()
            seconds["`fit`, the first epoch"] = once(lambda: model.fit(data.batches("train", model, 32), verbose=0))
            options = ("--data", folder, "--out", Path(scratch, f"run {count}"), "--epochs", 1)
            seconds["`pointgraph train`, one epoch"] = process_seconds(*POINTGRAPH, "train", name, *options)
            times.append(seconds)
    sizes = " and ".join(f"{count:,}" for count in SHAPES)
    return [[f"{step}, {sizes} shapes", " and ".join(duration(each[step]) for each in times)] for step in times[0]]


ALL = (pipelines, whole_data_sets)
