"""Seeded NumPy batches from a data set, as a model's input spec wants them."""

from __future__ import annotations

import copy
import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from keras_pointgraph.datasets.dataset import Dataset, Example
from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry import objects, room_edits, scenes
from keras_pointgraph.geometry.neighbors import neighbors_of_each
from keras_pointgraph.geometry.surface import Surface, measured_surface, model_points
from keras_pointgraph.spec import UNLABELLED

if TYPE_CHECKING:
    from keras_pointgraph.models import PointModel

SHUFFLE_CROPS = 512
BARE_SHARE = 0.35
Sample = tuple[Surface, int]  # with the object's class or category


class Feed:
    """Batches of one split. Objects are held in memory, at most `max_points` each; scans are read on every pass.

    Args:
        training: shuffle, vary the density and draw afresh on every pass. By default, only for "train".
        balance: from 0 to 1, how much more often rare categories, or tiles round rare classes, are drawn.
        limit: use at most so many batches a pass.
        shard: (this worker, all workers). Each gets its own clouds and an equal number of batches.
        wall_hangings: classes of a room that give way to "wall" in a share of the draws; see `room_edits`.
        closed_share: of the draws of a room, the share that gain a whole ceiling and floor.
    """

    def __init__(
        self,
        data: Dataset,
        split: str,
        model: PointModel,
        batch_size: int = 16,
        seed: int = 0,
        training: bool | None = None,
        balance: float = 0.0,
        limit: int | None = None,
        shard: tuple[int, int] = (0, 1),
        wall_hangings: Sequence[str] | None = None,
        closed_share: float = 0.0,
    ) -> None:
        if batch_size < 1:
            raise InputError(f"`batch_size` must be 1 or more, not {batch_size}.")
        self.data, self.split, self.spec, self.batch_size, self.seed = data, split, model.spec, batch_size, seed
        self.training = split == "train" if training is None else training
        self.balance, self.shard, self.wall_hangings, self.closed_share = balance, shard, wall_hangings, closed_share
        if wall_hangings:
            room_edits.require_room(self.spec, ["wall", *wall_hangings])
        if closed_share:
            room_edits.require_room(self.spec, ["floor", "ceiling"])
        self.takes_category, self.neighbor_count = model.takes_category, model.neighbor_count
        self.class_numbers = data.class_numbers(self.spec)
        model.require_named_channels()

        self.steps = 0
        self.objects: list[Sample] = []
        if self.spec.task != "scene":
            self.objects = [self._object(example) for example in data.examples(split)]
        count, frequencies = 0, np.zeros(len(self.spec.class_names) + 1)
        for surface, group in self._samples(np.random.default_rng([seed, 0]), (0, 1)):
            labels = [group] if surface.labels is None else surface.labels
            count, frequencies = count + 1, frequencies + np.bincount(np.add(labels, 1), minlength=len(frequencies))
            last = surface, group
        if not frequencies[1:].any():
            raise InputError(f"The {split} split has no labelled points. Check the class list and the ignored label.")
        steps = count / (batch_size * shard[1])
        self.whole_batches = self.training or shard[1] > 1
        self.steps = min(max(1, math.floor(steps) if self.whole_batches else math.ceil(steps)), limit or count)
        self.weights = self._class_weights(frequencies[1:]) if self.training else None
        self.specimen = self._batch([last])  # shows a batch's structure

    def with_points(self, count: int) -> Feed:
        """The same number of batches, of clouds of `count` points. An object's further points come from its support."""
        feed, spec = copy.copy(self), self.spec
        support = spec.support_points and max(0, spec.sample_points + spec.support_points - count)
        feed.spec = dataclasses.replace(spec, sample_points=count, support_points=support)
        feed.specimen = feed._batch([next(feed._samples(np.random.default_rng(0), (0, 1)))])
        return feed

    def batches(self, epoch: int = 0, skip: int = 0) -> Iterator[tuple]:
        """One pass of `steps` batches, less the first `skip`. It depends only on the seed and `epoch`."""
        rng = np.random.default_rng([self.seed, epoch if self.training else 0])
        passes = itertools.count() if self.whole_batches else [0]
        samples = itertools.chain.from_iterable(self._samples(rng, self.shard) for _ in passes)
        for step in range(self.steps):
            chosen = list(itertools.islice(samples, self.batch_size))
            if step >= skip:
                yield self._batch(chosen)

    def _surface(self, example: Example) -> Surface:
        points = model_points(example.cloud, self.spec, self.data.up, self.data.unit)
        surface = measured_surface(example.cloud, points, self.spec, self.data.up)
        unlabelled = self.spec.task == "classification" or surface.labels is None
        return Surface(surface.points, surface.features, None if unlabelled else self.class_numbers[surface.labels])

    def _object(self, example: Example) -> Sample:
        whole = self.spec.task == "classification"
        group = self.class_numbers[example.group] if whole else self.data.category_of(example, self.spec)
        return objects.object_sample(self._surface(example), self.spec)[0], group

    def _samples(self, rng: np.random.Generator, shard: tuple[int, int]) -> Iterator[Sample]:
        worker, workers = shard if self.data.sizes[self.split] >= shard[1] else (0, 1)
        order_seed = int(rng.integers(2**31))
        rng = np.random.default_rng([order_seed, shard[0]])
        if self.spec.task == "scene":
            examples = itertools.islice(self.data.examples(self.split, order_seed), worker, None, workers)
            yield from _shuffled(self._crops(examples, rng), rng)
            return
        groups = np.array([group for _, group in self.objects]) + 1
        shares = np.bincount(groups)[groups] ** -float(self.balance)
        # Systematic sampling: each object is drawn its expected number of times, rounded up or down.
        order_rng = np.random.default_rng(order_seed)
        order = order_rng.permutation(len(groups))
        drawn = np.searchsorted(np.cumsum(shares[order]), (np.arange(len(groups)) + 0.5) * shares.mean())
        for index in order_rng.permutation(order[drawn])[worker::workers]:
            surface, group = self.objects[index]
            yield objects.draw(surface, self.spec, rng, self.training), group

    def _crops(self, examples: Iterator[Example], rng: np.random.Generator) -> Iterator[Sample]:
        for example in examples:
            surface = self._surface(example)
            if not self.steps:  # the first pass, which counts the crops
                scenes.require_metres(surface, self.spec, example.cloud.name)
            surface = scenes.cleaned_scene(surface, self.spec)
            if self.wall_hangings and rng.random() < BARE_SHARE:
                surface = room_edits.bare_walls(surface, self.spec, self.wall_hangings, rng)
            if self.closed_share and rng.random() < self.closed_share:
                surface = room_edits.closed_room(surface, self.spec, rng)
            for crop in scenes.training_crops(surface, self.spec, rng, self.training, self.balance):
                yield Surface((crop.points - crop.points[0]).astype(np.float32), crop.features, crop.labels), UNLABELLED

    def _batch(self, samples: list[Sample]) -> tuple:
        size = self.spec.sample_points

        def stack(arrays: Iterable[np.ndarray]) -> np.ndarray:
            """A crop with too few points repeats them."""
            return np.stack([np.resize(array[:size], (size, *array.shape[1:])) for array in arrays])

        surfaces = [surface for surface, _ in samples]
        groups = np.array([group for _, group in samples], np.int32)
        inputs = {"points": stack(surface.points for surface in surfaces)}
        if self.spec.channels:
            inputs["features"] = stack(surface.features for surface in surfaces)
        if self.spec.support_points and self.objects:
            inputs["support"] = np.stack([surface.points[size:] for surface in surfaces])
        if self.takes_category:
            inputs["category"] = groups
        if self.neighbor_count:
            inputs["neighbors"] = stack(neighbors_of_each([s.points[:size] for s in surfaces], self.neighbor_count))
        labels = groups
        if self.spec.task != "classification":
            labels = stack(surface.labels for surface in surfaces if surface.labels is not None).astype(np.int32)
        return (inputs, labels) if self.weights is None else (inputs, labels, self.weights[labels])

    def _class_weights(self, frequencies: np.ndarray) -> np.ndarray | None:
        """By the model's class number, with a last 0 for unlabelled points."""
        given = self.data.class_weights
        if given is None:
            return None
        weights = np.zeros(len(frequencies) + 1, np.float32)
        if isinstance(given, str):
            weights[:-1] = (frequencies / frequencies.sum() + 1e-3) ** -0.5
            return weights / np.average(weights[:-1], weights=frequencies).astype(np.float32)
        weights[self.class_numbers[:-1]] = given
        return weights


def _shuffled(samples: Iterator[Sample], rng: np.random.Generator) -> Iterator[Sample]:
    buffer: list[Sample] = []
    for sample in samples:
        buffer.append(sample)
        if len(buffer) >= SHUFFLE_CROPS:
            yield buffer.pop(rng.integers(len(buffer)))
    for index in rng.permutation(len(buffer)):
        yield buffer[index]
