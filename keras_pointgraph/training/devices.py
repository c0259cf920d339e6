"""Where a run trains: one device, on any backend."""

import contextlib
from collections.abc import Sequence
from typing import Any

import keras

from keras_pointgraph.datasets.feed import Feed
from keras_pointgraph.datasets.pipelines import pipeline
from keras_pointgraph.models import PointModel


class Devices:
    """One process. Subclasses spread the work."""

    description, precision = "CPU", "float32"
    worker, workers, replicas = 0, 1, 1

    def scope(self) -> contextlib.AbstractContextManager:
        """Variables are made inside this."""
        return contextlib.nullcontext()

    def share(self, batch_size: int) -> int:
        """This worker's part of a batch, rounded up so that every replica gets the same."""
        return -(-batch_size // self.replicas) * self.replicas // self.workers

    def use_xla(self, steps: int) -> bool | str:
        """XLA makes a CPU step about a quarter shorter, but compiling takes as long as a few hundred steps save."""
        return True if keras.backend.backend() == "tensorflow" and steps >= 300 else "auto"

    def agree(self, wish: bool) -> bool:
        """Whether any worker wishes it."""
        return wish

    def fit_epoch(
        self, model: PointModel, feeds: Sequence[Feed], epoch: int, skip: int, callbacks: list, verbose: Any
    ) -> None:
        """The rest of one epoch of `feeds[0]`, then validation on `feeds[1]` if there is one."""
        validation = pipeline(feeds[1]) if len(feeds) > 1 else None
        batches = pipeline(feeds[0], epoch, skip)
        model.fit(batches, validation_data=validation, callbacks=callbacks, shuffle=False, verbose=verbose)


def find_devices() -> Devices:
    return Devices()
