"""What every data set offers: labelled examples, and batches for `model.fit`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.spec import UNLABELLED, InputSpec

if TYPE_CHECKING:
    from keras_pointgraph.models import PointModel

ClassWeights = Sequence[float] | str | None


@dataclass
class Example:
    """One cloud. Its labels, if it has any, are class numbers or -1."""

    cloud: PointCloud
    group: int = UNLABELLED  # the class of a whole object, or the category whose parts are labelled


class Dataset:
    """Labelled clouds in named splits.

    Attributes:
        task, class_names, categories, up: as in `InputSpec`. A `task` of None serves part and scene models alike,
            and an `up` of None means the model's own.
        sizes: the number of clouds in each split.
        unit: the unit of length of a scan's coordinates.
        class_weights: one for each class, or "balanced" for the inverse square root of each class's frequency.
    """

    task: str | None
    class_names: tuple[str, ...]
    sizes: dict[str, int]
    categories: tuple[str, ...] = ()
    up: str | None = None
    unit: str | float = "m"
    class_weights: ClassWeights = None

    def examples(self, split: str, seed: int | None = None) -> Iterator[Example]:
        """The split's clouds, one at a time; shuffled if there is a seed."""
        if not self.sizes.get(split):
            raise unknown_name("split", split, (name for name, size in self.sizes.items() if size))
        return self._examples(split, seed)

    def _examples(self, split: str, seed: int | None) -> Iterator[Example]:
        raise NotImplementedError

    def batches(self, split: str, model: PointModel, batch_size: int = 16, seed: int = 0, **options: Any) -> Any:
        """Batches of (inputs, labels[, weights]) as the model's input spec wants them, for `fit` and `evaluate`.

        A `tf.data.Dataset` under TensorFlow, otherwise a `keras.utils.PyDataset`. "train" is drawn afresh on every
        pass; other splits are the same each time. See `Feed` for the options.
        """
        from keras_pointgraph.datasets.feed import Feed
        from keras_pointgraph.datasets.pipelines import pipeline

        return pipeline(Feed(self, split, model, batch_size, seed, **options))

    def class_numbers(self, spec: InputSpec) -> np.ndarray:
        """The model's number for each of our classes, matched by name, then -1 so that -1 maps to itself."""
        if spec.task not in ([self.task] if self.task else ["parts", "scene"]):
            theirs = self.task or "labelling points"
            raise InputError(f"The model's task is {spec.task}, but the data's is {theirs}. Choose another model.")
        if spec.class_names == tuple(f"class {index}" for index in range(len(self.class_names))):
            return np.array([*range(len(self.class_names)), UNLABELLED], np.int32)
        if missing := [name for name in self.class_names if name not in spec.class_names]:
            raise InputError(
                f"The model has no class {missing[0]!r}. Give it the data's: zoo.load(name, classes=data.class_names)."
            )
        return np.array([*map(spec.class_names.index, self.class_names), UNLABELLED], np.int32)

    def category_of(self, example: Example, spec: InputSpec) -> int:
        """The model's number for an example's category, or -1."""
        known = self.categories and spec.categories and example.group != UNLABELLED
        return spec.categories.index(self.categories[example.group]) if known else UNLABELLED

    def __repr__(self) -> str:
        return f"Dataset(task={self.task!r}, {len(self.class_names)} classes, sizes={self.sizes})"
