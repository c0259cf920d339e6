"""The early and the late epochs of a run: what each trains, and on which batches."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from keras_pointgraph.datasets import Dataset
from keras_pointgraph.datasets.feed import Feed
from keras_pointgraph.errors import InputError
from keras_pointgraph.models import PointModel
from keras_pointgraph.recipe import DRAWING, Settings
from keras_pointgraph.training.devices import Devices


@dataclass
class Stage:
    model: PointModel
    feeds: list[Feed]  # for training, then for validation if there is any
    epochs: range
    first_step: int = 0

    @property
    def steps(self) -> int:
        """In each epoch."""
        return self.feeds[0].steps

    @property
    def last_step(self) -> int:
        return self.first_step + len(self.epochs) * self.steps

    def place(self, step: int) -> tuple[int, int]:
        """The epoch that the run is in after so many steps, and how many of them belong to it."""
        epoch, skip = divmod(step - self.first_step, self.steps)
        return self.epochs.start + epoch, skip


def plan_stages(
    settings: Settings, data: Dataset, model: PointModel, precision: str, devices: Devices
) -> tuple[Stage, Stage]:
    """Both stages, with copies of the model that are not yet compiled. The late one may have no epochs."""

    def copy(**changes: Any) -> PointModel:
        with devices.scope():
            copied = model.with_config(dtype=precision, **changes)
            if settings.freeze:
                copied.freeze_body()
        return copied

    def feed(split: str, **options: Any) -> Feed:
        shard = (devices.worker, devices.workers)
        return Feed(data, split, model, devices.share(settings.batch_size), settings.seed, shard=shard, **options)

    drawing = {name: getattr(settings, name) for name in DRAWING}
    training = feed("train", **drawing)
    validation = [feed("val", limit=settings.validation_batches)] if data.sizes.get("val") else []
    early = Stage(copy(), [training, *validation], range(settings.early_epochs))
    late = dataclasses.replace(early, epochs=range(settings.early_epochs, settings.epochs), first_step=early.last_step)
    if not late.epochs:
        return early, late

    changes = dict(settings.late_changes or {})
    if redrawn := {name: changes.pop(name) for name in DRAWING if name in changes}:
        training = feed("train", **drawing | redrawn)
    late.feeds = [training.with_points(settings.late_points) if settings.late_points else training, *validation]
    if changes:
        try:
            late.model = copy(**changes | {"augmentation": model.augmentation | changes.get("augmentation", {})})
        except (TypeError, ValueError) as error:
            raise InputError(f"The recipe's `late_changes` are not usable: {str(error).splitlines()[0]}") from error
    return early, late
