"""Small models and other things that several test files use."""

import os
import subprocess
import sys

import keras
import numpy as np
import pytest

import keras_pointgraph as kpg

tensorflow_only = pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="needs TensorFlow")
PARTS = ("chair/back", "chair/seat", "chair/leg", "chair/arm", "lamp/base", "lamp/shade", "lamp/canopy", "lamp/tube")
TINY_RGCNN = {"widths": (8, 8), "orders": (2, 2), "head": (8,)}
TINY_PS2NET = {"encoders": 1, "neighbors": 4, "clusters": 2, "units": 8, "edge_units": 4, "head": (8,)}


def array(tensor):
    return keras.ops.convert_to_numpy(tensor).astype(np.float64)


def cloud(count=40, width=3, batch=2, seed=0):
    return np.random.default_rng(seed).normal(0, 0.5, (batch, count, width)).astype(np.float32)


def gradient(function, x):
    """Of the sum of `function(x)`, under any backend."""
    if keras.backend.backend() == "jax":
        import jax

        with keras.StatelessScope():
            return array(jax.grad(lambda x: function(x).sum())(x))
    x = keras.ops.convert_to_tensor(x)
    if keras.backend.backend() == "torch":
        function(x.requires_grad_()).sum().backward()
        return array(x.grad)
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(x)
        result = function(x)
    return array(tape.gradient(result, x))


def randomize(layer, seed=0):
    """Biases and batch statistics start at 0 or 1, where a mistake in using them would not show."""
    rng = np.random.default_rng(seed)
    for weight in layer.weights:
        if len(weight.shape) == 1:
            positive = weight.name in ("moving_variance", "gamma")
            weight.assign(rng.uniform(0.5, 1.5, weight.shape) if positive else rng.normal(0, 0.2, weight.shape))
    return layer


def tiny_segmenter(**options):
    spec = {"class_names": PARTS, "categories": ("chair", "lamp"), "sample_points": 64}
    return kpg.models.RGCNNSegmenter(len(PARTS), 2, 0, **{**TINY_RGCNN, "spec": spec, **options})


def tiny_pointgraph(**options):
    spec = {"class_names": PARTS, "categories": ("chair", "lamp")}
    sizes = {"stem": 6, "neighbors": 4, "units": 8, "edge_units": 4, "clusters": 2, "width": 8, "nodes": 24}
    return kpg.models.PointGraphSegmenter(
        len(PARTS), 2, 0, (0.2,), orders=(2,), head=(8,), spec=spec, **sizes, **options
    )


def tiny_classifier(classes=("chair", "lamp"), **options):
    spec = {"class_names": classes, "sample_points": 64}
    return kpg.models.RGCNNClassifier(len(classes), 0, **{**TINY_RGCNN, "spec": spec, **options})


def tiny_ps2net(classes=kpg.geometry.generated.ROOM_CLASSES, **options):
    spec = {"class_names": classes, "sample_points": 128, "voxel": 0.3, "max_height": 30}
    return kpg.models.PS2Net(len(classes), 3, **{**TINY_PS2NET, "spec": spec, **options})


def inputs_for(model, count=40, batch=2, seed=0):
    inputs = {"points": cloud(count, 3, batch, seed)}
    if model.num_features:
        inputs["features"] = np.abs(cloud(count, model.num_features, batch, seed + 1)).clip(0, 1)
    if model.takes_category:
        inputs["category"] = np.arange(batch, dtype=np.int32) % 2
    return inputs


def run_python(code, *arguments, **environment):
    """Run code in a fresh process, and return what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout
