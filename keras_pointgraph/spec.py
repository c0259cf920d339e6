"""What a model needs to know about its input. It travels in the model's config."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from keras_pointgraph.errors import InputError, unknown_name

TASKS = ("parts", "classification", "scene")
CHANNELS = ("colors", "normals", "position")  # three numbers each; position is xyz as a share of the scan's extent
NORMALIZATIONS = ("none", "sphere", "spread", "tile")
NO_COLOR = 0.5  # a cloud without colour is fed as this grey
UNLABELLED = -1


@dataclass(frozen=True)
class Columns:
    """Tiling by square, full-height columns, as in the published S3DIS and ScanNet protocols. In metres."""

    width: float
    margin: float = 0.0  # seen around each column, but neither trained on nor scored
    tilings: int = 1  # each is offset by width / tilings
    min_points: int = 1  # smaller columns are left out of training
    join_small: bool = False  # smaller columns join a neighbour instead
    random: bool = False  # train on columns round random points, not on the grid
    score_drawn: bool = False  # evaluation counts one draw from each column, not every point
    score_voxel: float = 0.0  # the voxel size for voxel accuracy, if any
    score_majority: bool = False  # a voxel takes its points' commonest label, not its first point's


@dataclass(frozen=True)
class InputSpec:
    """How points are prepared for one model, in training, prediction, evaluation and export alike.

    Attributes:
        task: "parts", "classification" or "scene".
        class_names: one for each logit.
        categories: for part models that are told the kind of object. A category's parts are named "category/part".
        channels: the measured channels that make up `features`, in order.
        up: the up axis of the points that the model takes.
        normalization: see `layers.NormalizePoints`.
        heading: turn each object to a standard heading first.
        max_points: a cloud up to this size is one pass through the model.
        sample_points: the points in one training cloud, and in one tile of a scene.
        support_points: further points of an object that feed only its surface features in training.
        voxel: scenes are thinned to one point in each cube of this many metres; 0 keeps every point.
        columns: tile scenes in columns; by default a tile is the `sample_points` nearest points, seen from above.
        max_height: the tallest plausible scene in metres, which catches wrong units; 0 checks nothing.
        terms: the terms of use that came with the weights.
    """

    task: str
    class_names: tuple[str, ...]
    categories: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    up: str = "z"
    normalization: str = "none"
    heading: bool = False
    max_points: int = 4096
    sample_points: int = 1024
    support_points: int = 0
    voxel: float = 0.0
    columns: Columns | None = None
    max_height: float = 0.0
    terms: str = ""

    def __post_init__(self) -> None:
        for name in ("class_names", "categories", "channels"):
            object.__setattr__(self, name, tuple(str(item) for item in getattr(self, name)))
        if isinstance(self.columns, dict):
            object.__setattr__(self, "columns", Columns(**self.columns))
        choices = [("task", self.task, TASKS), ("normalization", self.normalization, NORMALIZATIONS)]
        choices += [("up axis", self.up, tuple("xyz")), *(("channel", name, CHANNELS) for name in self.channels)]
        for kind, value, known in choices:
            if value not in known:
                raise unknown_name(kind, value, known)
        if not self.class_names or len(set(self.class_names)) < len(self.class_names):
            raise InputError(f"Give each class a name of its own, not {list(self.class_names)}.")
        if self.categories and not (self.membership.sum(axis=0) == 1).all():
            raise InputError('With categories, name each class "category/part".')

    @property
    def membership(self) -> np.ndarray:
        """(categories, classes), true where the class is a part of the category."""
        return part_membership(self.class_names, self.categories)

    def to_dict(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}


def part_membership(class_names: tuple[str, ...], categories: tuple[str, ...]) -> np.ndarray:
    """Without categories, one row holds all classes."""
    prefixes = [f"{category}/" for category in categories] or [""]
    return np.array([[name.startswith(prefix) for name in class_names] for prefix in prefixes])


def categories_of(class_names: tuple[str, ...]) -> tuple[str, ...]:
    """The categories of parts that are all named "category/part"; otherwise none."""
    if not all("/" in name for name in class_names):
        return ()
    return tuple(dict.fromkeys(name.split("/")[0] for name in class_names))
