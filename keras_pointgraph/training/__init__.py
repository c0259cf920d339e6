"""Resumable training from a recipe, and the evaluation protocols."""

from keras_pointgraph.recipe import Recipe, Settings, read_recipe
from keras_pointgraph.training.building import build_model, load_data
from keras_pointgraph.training.devices import find_devices
from keras_pointgraph.training.evaluation import Scores, evaluate
from keras_pointgraph.training.fine_tuning import evaluation_recipe, fine_tuning_recipe
from keras_pointgraph.training.run import train

__all__ = [
    "Recipe",
    "Scores",
    "Settings",
    "build_model",
    "evaluate",
    "evaluation_recipe",
    "find_devices",
    "fine_tuning_recipe",
    "load_data",
    "read_recipe",
    "train",
]
