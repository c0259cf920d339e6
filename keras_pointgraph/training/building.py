"""The data, model and optimiser that a recipe describes."""

from collections.abc import Sequence
from typing import Any

import keras

from keras_pointgraph import class_lists, datasets, models
from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.files import PathLike
from keras_pointgraph.protocols import PROTOCOLS
from keras_pointgraph.recipe import Recipe, Settings
from keras_pointgraph.spec import categories_of
from keras_pointgraph.training.schedules import build_schedule

SEGMENTERS = (models.RGCNNSegmenter, models.PointGraphSegmenter)
NETWORKS = {network.__name__: network for network in (*SEGMENTERS, models.RGCNNClassifier, models.PS2Net)}


def load_data(recipe: Recipe, path: PathLike) -> datasets.Dataset:
    """The recipe's data set, from the folder or archive at `path`."""
    options = dict(recipe.data)
    name = options.pop("name", "folder")
    if name != "folder":
        return datasets.load(name, path, **options)
    if "labels" in options:  # TOML keys are text, so a recipe lists each class's file labels
        options["label_map"] = {label: name for name, labels in options.pop("labels").items() for label in labels}
    try:
        return datasets.from_folder(path, **options)
    except TypeError as error:
        raise InputError(f"The recipe's [data] table is not usable: {error}.") from error


def recipe_classes(recipe: Recipe) -> Sequence[str] | None:
    """The class names, if the recipe fixes them."""
    return class_lists.BY_DATASET.get(recipe.data.get("name", "")) or recipe.data.get(
        "classes", recipe.data.get("labels")
    )


def build_model(recipe: Recipe, classes: Sequence[str] | None = None, **overrides: Any) -> models.PointModel:
    """The recipe's network, untrained, for these classes or the recipe's own."""
    arguments = {**recipe.model, **overrides}
    name = arguments.pop("network", None)
    if name not in NETWORKS:
        raise unknown_name("network", name, NETWORKS)
    names = tuple(classes or recipe_classes(recipe) or ())
    protocol = arguments.pop("protocol", None)
    if protocol not in (None, *PROTOCOLS):
        raise unknown_name("protocol", protocol, PROTOCOLS)
    spec = {**arguments.pop("spec", {}), **PROTOCOLS.get(protocol, {}), "class_names": names}
    if NETWORKS[name] in SEGMENTERS:
        spec["categories"] = categories_of(names)
        arguments["num_categories"] = len(spec["categories"])
    try:
        return NETWORKS[name](len(names), num_features=3 * len(spec.get("channels", ())), spec=spec, **arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"The recipe's [model] table is not usable: {str(error).splitlines()[0]}") from error


def build_optimizer(settings: Settings, early_steps: int, late_steps: int) -> keras.optimizers.Optimizer:
    rate = build_schedule(settings, early_steps, late_steps)
    if settings.optimizer == "adam":
        return keras.optimizers.Adam(rate)
    if settings.optimizer == "adamw":
        optimizer = keras.optimizers.AdamW(rate, weight_decay=settings.weight_decay)
    else:
        # Muon is for hidden layers; on the large once-a-cloud matrices it would also cost more than the step itself.
        decay = {"weight_decay": settings.weight_decay, "adam_weight_decay": settings.weight_decay}
        optimizer = keras.optimizers.Muon(rate, exclude_layers=["logits", "summary", "reduce", "net_vlad"], **decay)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    return optimizer


def forget_moments(optimizer: keras.optimizers.Optimizer) -> None:
    """What follows then depends on the weights and the step alone, not on earlier gradients."""
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    for variable in optimizer.variables:
        if variable.ndim:
            variable.assign(keras.ops.zeros(variable.shape, variable.dtype))


def add_l2(model: models.PointModel, strength: float) -> None:
    """Adam's coupled weight decay: the gradient of each kernel gains strength × kernel."""
    for weight in model.trainable_weights:
        if weight.name == "kernel":
            weight.regularizer = keras.regularizers.L2(strength / 2)
