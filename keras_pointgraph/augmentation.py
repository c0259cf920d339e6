"""Random changes to a batch of model inputs (the dict, with z up). They act only in training.

Models take them as `augmentation`, so they run on the model's device under every backend.
"""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_pointgraph.layers.base import PointLayer, serializable
from keras_pointgraph.layers.point_ops import Tensor
from keras_pointgraph.spec import NO_COLOR

Batch = dict[str, Tensor]


class Augmentation(PointLayer):
    """A seeded change to some of a batch's entries."""

    def __init__(self, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.seed = seed
        self.generator = keras.random.SeedGenerator(seed)
        self.built = True

    def call(self, batch: Batch, training: bool | None = None) -> Batch:
        return {**batch, **self.change(batch)} if training else batch

    def change(self, batch: Batch) -> Batch:
        raise NotImplementedError

    def uniform(self, batch: Batch, width: int = 1, low: float = -1.0) -> Tensor:
        """(B, 1, width) numbers between `low` and 1."""
        shape = (ops.shape(batch["points"])[0], 1, width)
        return keras.random.uniform(shape, low, 1.0, dtype="float32", seed=self.generator)


@serializable
class RandomTransform(Augmentation):
    """Stretch, mirror, tilt and turn each cloud, and its normals with it.

    Args:
        turn: the largest turn about the up axis, in degrees.
        tilt: the largest tilt, in degrees.
        scale: the largest change of size, as a share.
        stretch: the same for each axis alone.
        mirror: mirror half of the clouds.
    """

    def __init__(
        self,
        turn: float = 0.0,
        tilt: float = 0.0,
        scale: float = 0.0,
        stretch: float = 0.0,
        mirror: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, **kwargs)
        self.turn, self.tilt, self.scale, self.stretch, self.mirror = turn, tilt, scale, stretch, mirror

    def change(self, batch: Batch) -> Batch:
        factors = (1 + self.scale * self.uniform(batch)) * (1 + self.stretch * self.uniform(batch, 3))
        if self.mirror:
            factors = factors * ops.where(self.uniform(batch) * ops.convert_to_tensor([1.0, 0, 0]) < 0, -1.0, 1.0)
        rotation = self._rotation(batch, self.tilt, 0) @ self._rotation(batch, self.tilt, 1)
        rotation = rotation @ self._rotation(batch, self.turn, 2)
        changed: Batch = {name: (batch[name] * factors) @ rotation for name in ("points", "support") if name in batch}
        if "normals" in batch:
            changed["normals"] = ops.normalize(batch["normals"] / factors) @ rotation
        return changed

    def _rotation(self, batch: Batch, degrees: float, axis: int) -> Tensor:
        """Rodrigues' formula, I + sin θ K + (1 - cos θ) K²."""
        cross = ops.convert_to_tensor(np.cross(np.eye(3)[axis], np.eye(3)), "float32")
        angle = math.radians(degrees) * self.uniform(batch)
        return ops.eye(3, dtype="float32") + ops.sin(angle) * cross + (1 - ops.cos(angle)) * (cross @ cross)


@serializable
class RandomJitter(Augmentation):
    """Add Gaussian noise to the points. Each cloud draws its own level up to `stddev`, mostly a low one."""

    def __init__(self, stddev: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed, **kwargs)
        self.stddev = stddev

    def change(self, batch: Batch) -> Batch:
        level = self.stddev * self.uniform(batch, low=0.0) ** 3
        return {
            name: batch[name]
            + level * keras.random.normal(ops.shape(batch[name]), dtype="float32", seed=self.generator)
            for name in ("points", "support")
            if name in batch
        }


@serializable
class RandomColors(Augmentation):
    """Change each cloud's brightness, contrast and tint by up to `strength`, and take a share `drop`'s colour away."""

    def __init__(self, strength: float = 0.2, drop: float = 0.0, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed, **kwargs)
        self.strength, self.drop = strength, drop

    def change(self, batch: Batch) -> Batch:
        colors = batch["colors"]
        gain = 1 + self.strength * (self.uniform(batch) + 0.4 * self.uniform(batch, 3))
        changed = ops.clip(colors * gain + 0.4 * self.strength * self.uniform(batch), 0.0, 1.0)
        colorless = ops.all(colors == NO_COLOR, axis=(1, 2), keepdims=True)
        return {"colors": ops.where(colorless | (self.uniform(batch, low=0.0) < self.drop), NO_COLOR, changed)}


@serializable
class RandomUnknownCategory(Augmentation):
    """Hide the category (-1) of a share `rate` of the objects, so that the model learns to work it out."""

    def __init__(self, rate: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed, **kwargs)
        self.rate = rate

    def change(self, batch: Batch) -> Batch:
        if "category" not in batch:
            return {}
        return {"category": ops.where(self.uniform(batch, low=0.0)[:, 0, 0] < self.rate, -1, batch["category"])}


BY_NAME: dict[str, type[Augmentation]] = {
    "transform": RandomTransform,
    "jitter": RandomJitter,
    "colors": RandomColors,
    "unknown_category": RandomUnknownCategory,
}
