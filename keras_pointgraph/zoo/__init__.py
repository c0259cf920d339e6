"""Named models with trained weights. They ship inside the package."""

from keras_pointgraph.zoo.loading import load, recipe, recipe_behind, require_weights
from keras_pointgraph.zoo.registry import Preset, list_presets, preset

__all__ = ["Preset", "list_presets", "load", "preset", "recipe", "recipe_behind", "require_weights"]
