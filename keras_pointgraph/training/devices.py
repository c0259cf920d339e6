"""Where a run trains, and in which precision."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import keras

from keras_pointgraph.datasets.feed import Feed
from keras_pointgraph.datasets.pipelines import pipeline
from keras_pointgraph.layers.gpus import on_gpu
from keras_pointgraph.models import PointModel
from keras_pointgraph.processor import cpu_has_bfloat16

XLA_STEPS = 500  # XLA shortens a narrow network's step by a quarter, so compiling pays only in a run this long


class Devices:
    """One process on the backend's default device. Subclasses spread the work."""

    description = f"the default device of {keras.backend.backend()}"
    worker, workers, replicas = 0, 1, 1

    def precision(self, model: PointModel) -> str:
        """The fastest dtype policy."""
        return "float32"

    def use_xla(self, model: PointModel, steps: int) -> bool | str:
        return "auto"

    def scope(self) -> contextlib.AbstractContextManager:
        """Variables are made inside this."""
        return contextlib.nullcontext()

    def share(self, batch_size: int) -> int:
        """This worker's part of a batch, rounded up so that every replica gets the same."""
        return -(-batch_size // self.replicas) * self.replicas // self.workers

    def total(self, number: float) -> float:
        """The sum of each worker's number."""
        return number

    def fit_epoch(
        self, model: PointModel, feeds: Sequence[Feed], epoch: int, skip: int, callbacks: list, verbose: Any
    ) -> None:
        """The rest of one epoch of `feeds[0]`, then validation on `feeds[1]` if there is one."""
        validation = pipeline(feeds[1]) if len(feeds) > 1 else None
        batches = pipeline(feeds[0], epoch, skip)
        model.fit(batches, validation_data=validation, callbacks=callbacks, shuffle=False, verbose=verbose)


class TensorFlowCpu(Devices):
    description = "the CPU"

    def precision(self, model: PointModel) -> str:
        return "mixed_bfloat16" if cpu_has_bfloat16() and model.is_wide else "float32"

    def use_xla(self, model: PointModel, steps: int) -> bool | str:
        return model.wants_xla if model.is_wide else steps >= XLA_STEPS and model.dtype_policy.name == "float32"


class JaxGpu(Devices):
    def __init__(self) -> None:
        import jax

        self.gpu = jax.devices()[0]
        self.description = self.gpu.device_kind

    def precision(self, model: PointModel) -> str:
        return gpu_precision(float(getattr(self.gpu, "compute_capability", 0)))


def gpu_precision(compute_capability: float) -> str:
    return "mixed_bfloat16" if compute_capability >= 8 else "mixed_float16" if compute_capability >= 7 else "float32"


@functools.cache
def find_devices() -> Devices:
    """All devices there are. To join a cluster, call this before anything else uses TensorFlow."""
    if keras.backend.backend() != "tensorflow":
        return JaxGpu() if on_gpu() else Devices()
    from keras_pointgraph.training.strategies import find_strategy

    return find_strategy() or TensorFlowCpu()
