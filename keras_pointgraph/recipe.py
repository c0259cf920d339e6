"""A recipe: plain data that says what to train, on what, and how."""

import dataclasses
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.files import PathLike

FORMAT = 1
DRAWING = ("balance", "wall_hangings", "closed_share")  # the settings that `datasets.feed.Feed` takes
LATE_CHANGES = (*DRAWING, "augmentation", "context_swap")  # none of these changes what given weights predict


@dataclass(frozen=True)
class Settings:
    """A recipe's `[training]` table."""

    epochs: int = 20
    batch_size: int = 16
    optimizer: str = "adamw"  # or "muon", or "adam", whose weight decay is an L2 term
    learning_rate: float = 1e-3
    weight_decay: float = 0.01
    decay_rate: float | None = None  # multiply the rate by this every `decay_epochs`; by default, a cosine
    decay_epochs: int = 1
    warmup: float = 0.03  # the cosine's share of steps spent rising
    late_share: float = 0.0  # of the epochs, rounded down; for these last ones, the optimiser starts again
    late_learning_rate: float | None = None  # by default, `learning_rate`
    late_points: int | None = None  # in each of their clouds; by default, the spec's `sample_points`
    late_changes: dict[str, Any] | None = None  # their own values for any of `LATE_CHANGES`
    label_smoothing: float = 0.0
    iou_weight: float = 0.0  # see `losses.PointCrossentropy`
    balance: float = 0.0  # see `datasets.feed.Feed`
    wall_hangings: list[str] | None = None  # likewise
    closed_share: float = 0.0  # likewise
    validation_batches: int | None = None
    train_on_validation: bool = False  # for a final run, which then keeps its last weights
    freeze: bool = False  # train only the output layer
    seed: int = 0

    def __post_init__(self) -> None:
        if self.optimizer not in (known := ("adamw", "adam", "muon")):
            raise unknown_name("optimizer", self.optimizer, known)
        given = [name for name in ("late_learning_rate", "late_points") if getattr(self, name) is not None]
        for name in ("epochs", "batch_size", "learning_rate", "decay_epochs", *given):
            if not isinstance(value := getattr(self, name), int | float) or not value > 0:
                raise InputError(f"`{name}` must be a positive number, not {value!r}.")
        if not 0 <= self.late_share < 1:
            raise InputError(f"`late_share` must be at least 0 and below 1, not {self.late_share!r}.")
        if not 0 <= self.closed_share <= 1:
            raise InputError(f"`closed_share` must be from 0 to 1, not {self.closed_share!r}.")
        if not isinstance(self.wall_hangings, list | None):
            raise InputError(f"`wall_hangings` must be a list of classes, not {self.wall_hangings!r}.")
        if not isinstance(self.late_changes, dict | None):
            raise InputError(f"`late_changes` must be a table, not {self.late_changes!r}.")
        if self.late_changes:
            for name in self.late_changes.keys() - set(LATE_CHANGES):
                raise unknown_name("late change", name, LATE_CHANGES)
            Settings(**{name: value for name, value in self.late_changes.items() if name in DRAWING})  # checks them

    @property
    def early_epochs(self) -> int:
        return self.epochs - int(self.late_share * self.epochs)


@dataclass(frozen=True)
class Recipe:
    """`data` is a data set's `name`, or "folder", with its options. `model` is a `network` with its arguments."""

    data: dict[str, Any]
    model: dict[str, Any]
    training: Settings = field(default_factory=Settings)
    about: dict[str, Any] = field(default_factory=dict)  # `dataset`, and `paper`: published scores to show beside ours
    format: int = FORMAT

    def replace(self, **settings: Any) -> Recipe:
        """A copy with other training settings."""
        return dataclasses.replace(self, training=dataclasses.replace(self.training, **settings))

    def with_changes(self, changes: Mapping[str, Any]) -> Recipe:
        """A copy with values set by dotted name, such as `{"model.spec.voxel": 0.05}`."""
        tables = self.to_dict()
        for dotted, value in changes.items():
            *parents, name = dotted.split(".")
            if not parents or parents[0] not in ("data", "model", "training"):
                raise InputError(f"Cannot set {dotted!r}. A name starts with data., model. or training.")
            table = tables
            for key in parents:
                table[key] = table.get(key) or {}
                table = table[key]
            table[name] = value
        return _from_tables(tables)

    def to_dict(self) -> dict[str, Any]:
        """As JSON would give it back."""
        return json.loads(json.dumps(dataclasses.asdict(self)))


def read_recipe(path: PathLike) -> Recipe:
    """A recipe from a .toml file, or from a run folder's recipe.json."""
    path = Path(path).expanduser()
    try:
        text = path.read_text("utf-8-sig")
        return _from_tables(json.loads(text) if path.suffix == ".json" else tomllib.loads(text))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a usable recipe: {str(error).rstrip('.')}.") from error


def _from_tables(tables: dict[str, Any]) -> Recipe:
    if tables.get("format", FORMAT) != FORMAT:
        raise InputError(f"it has format {tables['format']}, which needs a later keras_pointgraph")
    settings, known = tables.get("training", {}), [item.name for item in dataclasses.fields(Settings)]
    for name in settings.keys() - set(known):
        raise unknown_name("setting", name, known)
    return Recipe(**{**tables, "training": Settings(**settings)})
