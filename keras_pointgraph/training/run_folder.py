"""A training run's files. Each is replaced whole, and the checkpoint alone says how far the run is."""

import csv
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import atomic
from keras_pointgraph.models import PointModel
from keras_pointgraph.recipe import Recipe, Settings

FORMAT = 1


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best: float | None = None  # the best validation score so far
    log: list[dict[str, float]] = field(default_factory=list)


@dataclass
class RunFolder:
    """recipe.json, checkpoint.npz, log.csv, curves.png and model.keras. Only a `writer` changes them."""

    path: Path
    identity: dict[str, Any]  # what must be unchanged for the run to go on
    writer: bool = True

    @property
    def model_file(self) -> Path:
        return self.path / "model.keras"

    def open(self, recipe: Recipe, model: PointModel) -> Progress:
        """Start the run, or put its last checkpoint into the model and its optimiser."""
        checkpoint = self.path / "checkpoint.npz"
        if not checkpoint.exists():
            if self.model_file.exists() and not (self.path / "recipe.json").exists():
                raise InputError(f"{self.model_file} is not from a training run. Choose another folder for this one.")
            if self.writer:
                with atomic(self.path / "recipe.json") as scratch:
                    scratch.write_text(json.dumps(recipe.to_dict(), indent=2), "utf-8")
            return Progress()
        try:
            with np.load(checkpoint) as arrays:
                state = json.loads(str(arrays["state"]))
                values = [arrays[f"arr_{index}"] for index in range(len(arrays.files) - 1)]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{checkpoint} is damaged. Delete it to train from the start.") from error
        if state["format"] != FORMAT:
            raise InputError(f"{checkpoint} has format {state['format']}. Upgrade keras_pointgraph to resume it.")
        stored = state["identity"]["settings"]  # a run from before a setting existed ran with its default
        stored["training"] = {**vars(Settings()), **stored["training"]}
        for name, value in json.loads(json.dumps(self.identity)).items():
            if state["identity"].get(name, value) != value:
                raise InputError(f"{self.path} holds a run with other {name}. Repeat its command, or use a new folder.")
        for variable, value in zip(state_variables(model), values, strict=True):
            variable.assign(value)
        return Progress(**state["progress"])

    def save_checkpoint(self, model: PointModel, progress: Progress) -> None:
        values = [keras.ops.convert_to_numpy(variable) for variable in state_variables(model)]
        if self.writer:
            state = json.dumps({"format": FORMAT, "identity": self.identity, "progress": vars(progress)})
            with atomic(self.path / "checkpoint.npz") as scratch:
                np.savez(scratch, *values, state=state)

    def save_model(self, model: PointModel) -> None:
        """A float32 copy without the optimiser."""
        if self.writer:
            with atomic(self.model_file) as scratch:
                model.with_config(dtype="float32", trainable=True).save(scratch)

    def save_log(self, progress: Progress) -> None:
        if self.writer and progress.log:
            from keras_pointgraph import viz

            with atomic(self.path / "log.csv") as scratch, scratch.open("w", newline="") as file:
                writer = csv.DictWriter(file, list(progress.log[0]), extrasaction="ignore")
                writer.writeheader()
                writer.writerows(progress.log)
            viz.curves(self.path / "log.csv", path=self.path / "curves.png")


def state_variables(model: PointModel) -> list[keras.Variable]:
    """Weights and the optimiser's state. Loss scaling is left out, so that a run can move between devices."""
    optimizer: Any = getattr(model.optimizer, "inner_optimizer", model.optimizer)
    return [*model.weights, *optimizer.variables]
