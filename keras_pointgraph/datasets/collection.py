"""Users' own labelled clouds, from files or arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from keras_pointgraph.datasets.dataset import ClassWeights, Dataset, Example
from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.spec import TASKS, UNLABELLED, categories_of, part_membership

LabelMap = Mapping[int, str | int | None]


@dataclass
class Source:
    """Where one cloud comes from. It is loaded anew each time, so a changed file is never served stale."""

    name: str
    load: Callable[[], PointCloud]
    group: str | None = None  # its class, for classification


class Collection(Dataset):
    """Sources in splits. Every one is read and checked once, here, so that a bad one stops no training run."""

    def __init__(
        self,
        sources: Mapping[str, Sequence[Source]],
        task: str | None,
        classes: Sequence[str] | None = None,
        label_map: LabelMap | None = None,
        ignore: int | Sequence[int] = UNLABELLED,
        class_weights: ClassWeights | Mapping[str, float] = None,
        up: str | None = None,
        unit: str | float = "m",
        validation: float = 0.15,
        seed: int = 0,
    ) -> None:
        if task not in (None, *TASKS):
            raise unknown_name("task", task, TASKS)
        self.task, self.up, self.unit = task, up, unit
        classes = None if classes is None else list(classes)
        self.sources = {split: list(members) for split, members in sources.items()}
        if "val" not in self.sources and "train" in self.sources:
            self.sources["train"], self.sources["val"] = cut_validation(self.sources["train"], validation, seed)
        self.sizes = {split: len(members) for split, members in self.sources.items()}
        everything = [source for members in self.sources.values() for source in members]
        self.ignored = {UNLABELLED, *np.atleast_1d(ignore).tolist()}

        if task == "classification":
            classes = classes or sorted({str(source.group) for source in everything})
        elif classes is None and label_map is not None:
            classes = list(dict.fromkeys(name for name in label_map.values() if isinstance(name, str)))
        elif classes is None:
            found = sorted({int(label) for source in everything for label in np.unique(_labelled(source)[1])})
            label_map = {label: f"label {label}" for label in found if label not in self.ignored}
            classes = list(map(str, label_map.values()))
        self.class_names = tuple(map(str, classes))
        self.categories = categories_of(self.class_names) if task in (None, "parts") else ()
        self.numbers = self._numbers(label_map)
        self.class_weights = self._checked_weights(class_weights)
        for source in everything:
            self._example(source)

    def _examples(self, split: str, seed: int | None) -> Iterator[Example]:
        sources = self.sources[split]
        order = range(len(sources)) if seed is None else np.random.default_rng(seed).permutation(len(sources))
        return (self._example(sources[index]) for index in order)

    def _class_number(self, name: str | int | None, place: str) -> int:
        if name is None or name == UNLABELLED:
            return UNLABELLED
        if not isinstance(name, str) and 0 <= name < len(self.class_names):
            return int(name)
        if name not in self.class_names:
            raise InputError(f"{place}: {unknown_name('class', name, self.class_names)}")
        return self.class_names.index(name)

    def _numbers(self, label_map: LabelMap | None) -> dict[int, int]:
        """File label to class number."""
        label_map = dict(enumerate(self.class_names)) if label_map is None else label_map
        numbers = {int(label): self._class_number(name, "`label_map`") for label, name in label_map.items()}
        return numbers | dict.fromkeys(self.ignored, UNLABELLED)

    def _checked_weights(self, weights: ClassWeights | Mapping[str, float]) -> ClassWeights:
        if isinstance(weights, Mapping):
            by_number = {self._class_number(name, "`class_weights`"): value for name, value in weights.items()}
            weights = [by_number.get(number, 1.0) for number in range(len(self.class_names))]
        if weights is None or (isinstance(weights, str) and weights == "balanced"):
            return weights
        if isinstance(weights, str) or len(weights) != len(self.class_names) or not np.min(weights) >= 0:
            raise InputError(f"`class_weights` must be 'balanced' or {len(self.class_names)} numbers, none negative.")
        return weights

    def _example(self, source: Source) -> Example:
        if self.task == "classification":
            return Example(replace(source.load(), labels=None), self._class_number(source.group, source.name))
        cloud, labels = _labelled(source)
        found, rows = np.unique(labels, return_inverse=True)
        if unknown := [label for label in found.tolist() if label not in self.numbers]:
            raise InputError(
                f"{source.name}: label {unknown[0]} (first at point {np.argmax(labels == unknown[0]) + 1}) is "
                f"not one of the {len(self.class_names)} classes. Add a class, or use `label_map` or `ignore`."
            )
        numbers = np.array([self.numbers[label] for label in found.tolist()], np.int32)
        category = UNLABELLED
        if self.categories:
            owners = part_membership(self.class_names, self.categories)[:, numbers[numbers >= 0]].any(axis=1)
            if owners.sum() > 1 and self.task == "parts":
                raise InputError(f"{source.name} has parts of several categories. Keep one object in each file.")
            category = int(owners.argmax()) if owners.sum() == 1 else UNLABELLED
        return Example(replace(cloud, labels=numbers[rows]), category)


def _labelled(source: Source) -> tuple[PointCloud, np.ndarray]:
    cloud = source.load()
    if cloud.labels is None:
        raise InputError(f"{source.name} has no labels. Add a `label` field, or a .labels file of the same name.")
    return cloud, cloud.labels


def cut_validation(sources: list[Source], share: float, seed: int) -> tuple[list[Source], list[Source]]:
    """Hold out a share of whole clouds, from each class alike. The last cloud of a class stays in training."""
    if not 0 <= share < 1:
        raise InputError(f"`validation` must be a share from 0 to below 1, not {share}.")
    rng, held = np.random.default_rng(seed), set()
    for group in dict.fromkeys(source.group for source in sources):
        members = [index for index, source in enumerate(sources) if source.group == group]
        count = min(max(round(share * len(members)), share > 0), len(members) - 1)
        held.update(rng.permutation(members)[:count].tolist())
    return [s for i, s in enumerate(sources) if i not in held], [s for i, s in enumerate(sources) if i in held]
