"""The presets: each is a folder with a recipe and, once trained, weights and their measured scores."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_pointgraph.errors import unknown_name
from keras_pointgraph.recipe import Recipe, read_recipe

FOLDER = Path(__file__).with_name("presets")
TASKS = {
    "RGCNNSegmenter": "parts",
    "PointGraphSegmenter": "parts",
    "RGCNNClassifier": "classification",
    "PS2Net": "scene",
}


@dataclass(frozen=True)
class Preset:
    """A preset's record. `scores` are percentages on the test split; a recipe without weights has none."""

    name: str
    task: str
    dataset: str
    scores: dict[str, float]
    parameters: int
    terms: str
    has_weights: bool

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]

    @property
    def folder(self) -> Path:
        return FOLDER / self.name

    @property
    def recipe(self) -> Recipe:
        return read_recipe(self.folder / "recipe.toml")


def names() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/recipe.toml"))


def measurements(name: str) -> dict[str, Any]:
    """What was recorded when the preset's weights were released."""
    path = FOLDER / name / "scores.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def preset(name: str) -> Preset:
    """One preset's record."""
    if name not in names():
        raise unknown_name("preset", name, names())
    recipe, measured = read_recipe(FOLDER / name / "recipe.toml"), measurements(name)
    task, terms = TASKS[recipe.model["network"]], recipe.model["spec"]["terms"]
    scores = measured.get("scores", {})
    return Preset(name, task, recipe.about["dataset"], scores, recipe.about["parameters"], terms, "sha256" in measured)


def list_presets() -> list[Preset]:
    """Every preset's record, those with weights first.

    >>> [preset.task for preset in list_presets() if preset.name == "ps2net_nyu"]
    ['scene']
    """
    return sorted(map(preset, names()), key=lambda record: not record.has_weights)
