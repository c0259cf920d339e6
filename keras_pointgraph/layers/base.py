"""What all our layers and models share: a config that is their constructor's arguments."""

import inspect
from typing import Any

import keras

from keras_pointgraph.layers.gpus import keep_float32_exact

keep_float32_exact()
serializable = keras.saving.register_keras_serializable(package="keras_pointgraph")


def constructor_arguments(instance: object) -> dict[str, Any]:
    """The attributes named like the constructor's parameters."""
    parameters = inspect.signature(type(instance)).parameters.values()
    return {p.name: getattr(instance, p.name) for p in parameters if p.kind is not p.VAR_KEYWORD}


def require_positive(**values: int) -> None:
    for name, value in values.items():
        if value != int(value) or value < 1:
            raise ValueError(f"`{name}` must be a positive integer, not {value!r}.")


class PointLayer(keras.layers.Layer):
    """A layer that stores each constructor argument under its own name."""

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **constructor_arguments(self)}
