"""GPUs and clusters, on TensorFlow's distribution strategies. Imported only under that backend."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_pointgraph.datasets.feed import Feed
from keras_pointgraph.datasets.pipelines import pipeline
from keras_pointgraph.errors import InputError, WorkerLost
from keras_pointgraph.models import PointModel
from keras_pointgraph.training.devices import Devices, gpu_precision

LOST_PEER = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


class Mirrored(Devices):
    """Every GPU of one machine, or every logical CPU device."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy, self.replicas = strategy, strategy.num_replicas_in_sync
        self.gpus = [tf.config.experimental.get_device_details(gpu) for gpu in tf.config.get_visible_devices("GPU")]
        names = ", ".join(sorted({gpu.get("device_name", "GPU") for gpu in self.gpus})) or "CPU"
        self.description = f"{self.replicas} × {names}"

    def precision(self, model: PointModel) -> str:
        return gpu_precision(min((gpu.get("compute_capability", (0,))[0] for gpu in self.gpus), default=0))

    def use_xla(self, model: PointModel, steps: int) -> bool | str:
        return "auto" if self.replicas == 1 else False

    def scope(self) -> contextlib.AbstractContextManager:
        return self.strategy.scope()


class Cluster(Mirrored):
    """The workers that TF_CONFIG lists.

    Keras 3.16's `fit` fails under this strategy, so the model's own steps and the callbacks are driven from here.
    """

    def __init__(self) -> None:
        try:
            strategy = tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError) as error:
            raise InputError(f"TF_CONFIG is not usable ({error}). Give a JSON `cluster` and `task`.") from error
        super().__init__(strategy)
        resolver = strategy.cluster_resolver
        jobs = resolver.cluster_spec().as_dict()
        chiefs = len(jobs.get("chief", ()))
        self.workers = max(1, chiefs + len(jobs.get("worker", ())))
        self.worker = (resolver.task_id or 0) + chiefs * (resolver.task_type == "worker")
        self.description += f" as worker {self.worker + 1} of {self.workers}"
        self.sum_replicas = tf.function(lambda x: strategy.reduce("SUM", strategy.run(tf.identity, (x,)), None))
        self.steps: dict[Any, Any] = {}

    def total(self, number: float) -> float:
        return float(self.sum_replicas(tf.constant(number, tf.float64))) * self.workers / self.replicas

    def fit_epoch(
        self, model: PointModel, feeds: Sequence[Feed], epoch: int, skip: int, callbacks: list, verbose: Any
    ) -> None:
        shown = verbose if self.worker == 0 else 0
        options = {"verbose": shown, "epochs": 1, "steps": feeds[0].steps - skip}
        listeners = keras.callbacks.CallbackList(callbacks, add_progbar=shown != 0, model=model, **options)
        model.stop_training = False
        try:
            listeners.on_train_begin()
            listeners.on_epoch_begin(0)
            for index, logs in enumerate(self._run(model, model.train_step, feeds[0], epoch, skip)):
                listeners.on_train_batch_end(index, logs)
                if model.stop_training:
                    break
            for feed in feeds[1:]:
                *_, validation = self._run(model, model.test_step, feed, 0, 0)
                logs |= {f"val_{name}": value for name, value in validation.items()}
            listeners.on_epoch_end(0, logs)
            listeners.on_train_end(logs)
        except LOST_PEER as error:
            raise WorkerLost(error.message.splitlines()[0]) from error

    def _run(self, model: PointModel, step: Any, feed: Feed, epoch: int, skip: int) -> Any:
        """Yields the metrics over all workers after each batch."""
        if step not in self.steps:

            def run_and_read(batches: Any) -> dict[str, Any]:
                self.strategy.run(step, (next(batches),))
                return model.get_metrics_result()

            self.steps[step] = tf.function(run_and_read)
        each = feed.batch_size * self.workers // self.replicas
        ours = self.strategy.distribute_datasets_from_function(
            lambda context: pipeline(feed, epoch, skip).rebatch(each, drop_remainder=True)
        )
        batches = iter(ours)
        model.reset_metrics()
        for _ in range(feed.steps - skip):
            with self.scope():
                logs = self.steps[step](batches)
            yield {name: float(value) for name, value in logs.items()}


def find_strategy() -> Devices | None:
    """Nothing for a lone CPU."""
    if os.environ.get("TF_CONFIG"):
        return Cluster()
    gpus = tf.config.list_logical_devices("GPU")
    devices = gpus or tf.config.list_logical_devices("CPU")
    return Mirrored(tf.distribute.MirroredStrategy(devices)) if gpus or len(devices) > 1 else None
