"""A data set from clouds that are already in memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from keras_pointgraph.datasets.collection import Collection, Source
from keras_pointgraph.datasets.dataset import Dataset
from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud


def from_arrays(
    clouds: Sequence[Any],
    labels: Sequence[Any] | None = None,
    classes: Sequence[str] | None = None,
    *,
    task: str | None = None,
    splits: Sequence[str] | None = None,
    **options: Any,
) -> Dataset:
    """A data set from (N, 3) arrays or `PointCloud`s, which may differ in size.

    Args:
        labels: for each cloud, its points' labels, or one class name or number. By default the clouds' own labels.
        splits: for each cloud, "train", "val" or "test". By default a seeded share is held out for validation.

    The other arguments are `from_folder`'s.

    >>> chairs = [kpg.geometry.generated.chair(256, seed) for seed in range(10)]
    >>> from_arrays(chairs, classes=kpg.class_lists.SHAPENET).sizes
    {'train': 8, 'val': 2}
    """
    if not len(clouds):
        raise InputError("There are no clouds. Give at least one.")
    for name, given in (("labels", labels), ("splits", splits)):
        if given is not None and len(given) != len(clouds):
            raise InputError(f"`{name}` has {len(given)} entries for {len(clouds)} clouds. Give one for each.")
    whole = labels is not None and np.ndim(labels[0]) == 0
    if task is not None and whole != (task == "classification"):
        raise InputError(f"The task {task!r} needs one label for each {'point' if whole else 'cloud'}.")

    sources: dict[str, list[Source]] = {}
    for index, given in enumerate(clouds):
        name, group = f"cloud {index}", None
        try:
            cloud = given if isinstance(given, PointCloud) else PointCloud(given)
            cloud = cloud if labels is None or whole else replace(cloud, labels=labels[index])
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        if labels is not None and whole:
            label = labels[index]
            numbered = classes is not None and not isinstance(label, str) and 0 <= label < len(classes)
            group = str(classes[int(label)] if numbered and classes is not None else label)
        source = Source(name, partial(replace, cloud), group)
        sources.setdefault("train" if splits is None else splits[index], []).append(source)
    if whole and classes is None and labels is not None:
        classes = [str(label) for label in sorted(set(labels))]
    return Collection(sources, "classification" if whole else task, classes, **options)
