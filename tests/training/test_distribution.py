"""Each case needs processes of its own: TensorFlow's devices are fixed once it starts."""

import csv
import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import keras_pointgraph as kpg
from tests import helpers, layouts

pytestmark = [pytest.mark.slow, helpers.tensorflow_only]

TWO_DEVICES = """
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
"""
ONE_STEP = """
import json, sys, keras, numpy as np, keras_pointgraph as kpg
from types import SimpleNamespace
from tests import helpers
devices = kpg.training.find_devices()
keras.utils.set_random_seed(0)
start = helpers.tiny_segmenter(convolution={"smoothness": 0.1})
with devices.scope():
    model = start.with_config()
    model.compile(keras.optimizers.SGD(0.5), jit_compile=False)
    model.optimizer.build(model.trainable_weights)
inputs = helpers.inputs_for(model, batch=4)
batch = inputs, np.random.default_rng(0).integers(0, 4, (4, 40), np.int32) + 4 * inputs["category"][:, None]
size = devices.share(4)
ours = keras.tree.map_structure(lambda x: x[devices.worker * size :][:size], batch)
feed = SimpleNamespace(batches=lambda *_: iter([ours]), steps=1, specimen=ours, batch_size=size, whole_batches=True)
logs = {}
listener = keras.callbacks.LambdaCallback(on_epoch_end=lambda _, new: logs.update(new))
devices.fit_epoch(model, [feed, feed], 0, 0, [listener], 0)
change = np.concatenate([(new - old).ravel() for new, old in zip(model.get_weights(), start.get_weights())])
print(json.dumps({"replicas": devices.replicas, "logs": logs, "change": change.tolist()}))
"""
RECIPE = """
data = { name = "folder" }
training = { epochs = 6, batch_size = 4, optimizer = "muon" }
[model]
network = "RGCNNClassifier"
widths = [8, 8]
orders = [2, 2]
batch_norm = true
spec = { sample_points = 32 }
augmentation = { jitter = { stddev = 0.01 } }
"""


def cluster():
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        workers = [f"127.0.0.1:{port.getsockname()[1]}" for port in (first, second)]
    return [json.dumps({"cluster": {"worker": workers}, "task": {"type": "worker", "index": i}}) for i in (0, 1)]


@pytest.fixture
def start_worker(tmp_path):
    started = []

    def start(config, *arguments):
        log = tmp_path / f"worker{len(started)}.log"
        environment = {**os.environ, "TF_CONFIG": config, "PYTHONUNBUFFERED": "1"}
        with log.open("w") as file:
            started.append(
                subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, stdout=file, stderr=file)
            )
        return started[-1], log

    yield start
    for process in started:
        process.kill()


@pytest.fixture(scope="module")
def on_one_replica():
    return json.loads(helpers.run_python(ONE_STEP))


def assert_same_step(two, one):
    assert (one["replicas"], two["replicas"]) == (1, 2)
    assert np.abs(one["change"]).max() > 0.01
    np.testing.assert_allclose(two["change"], one["change"], atol=1e-5)
    assert two["logs"] == pytest.approx(one["logs"], abs=1e-4)


def test_a_step_on_two_devices_equals_a_step_on_one(on_one_replica):
    assert_same_step(json.loads(helpers.run_python(TWO_DEVICES + ONE_STEP)), on_one_replica)


def test_a_step_on_two_workers_equals_a_step_on_one(on_one_replica, start_worker):
    for process, log in [start_worker(config, "-c", ONE_STEP) for config in cluster()]:
        assert process.wait(200) == 0, log.read_text()
        result = next(line for line in log.read_text().splitlines() if line.startswith("{"))
        assert_same_step(json.loads(result), on_one_replica)


def test_the_command_uses_and_reports_every_device(tmp_path):
    command = ["train", "--from", "ps2net_nyu", "--data", layouts.rooms(tmp_path / "rooms"), "-o", tmp_path / "run"]
    printed = helpers.run_python(TWO_DEVICES + "import keras_pointgraph.cli as c; c.main()", *command, "--epochs", 2)
    assert "Training on 2 × CPU" in printed
    assert kpg.zoo.load(tmp_path / "run").spec.task == "scene"


@pytest.mark.parametrize("victim", [0, 1])
def test_a_cluster_goes_on_after_a_worker_is_killed_and_restarted(victim, start_worker, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    data, out, configs = layouts.class_folders(tmp_path / "shapes", 20), tmp_path / "run", cluster()
    command = ["-m", "keras_pointgraph.cli", "train", tmp_path / "recipe.toml", "--data", data, "--out", out]
    workers = [start_worker(config, *command) for config in configs]
    deadline = time.monotonic() + 200
    while not (out / "log.csv").exists():
        assert time.monotonic() < deadline and workers[0][0].poll() is None, workers[0][1].read_text()
        time.sleep(0.05)
    workers[victim][0].kill()
    workers[victim][0].wait()
    workers[victim] = start_worker(configs[victim], *command)
    for process, log in workers:
        assert process.wait(200) == 0, log.read_text()
        assert "Resuming at step" in log.read_text()
    assert [float(row["epoch"]) for row in csv.DictReader((out / "log.csv").read_text().splitlines())] == [*range(1, 7)]
    assert kpg.zoo.load(out).spec.class_names == ("chair", "lamp")
