"""Label 3D point clouds with Keras 3."""

import importlib
from typing import TYPE_CHECKING, Any

from keras_pointgraph.registration import announce_to_keras

if TYPE_CHECKING:
    from keras_pointgraph import (
        augmentation,
        class_lists,
        datasets,
        geometry,
        layers,
        losses,
        metrics,
        models,
        protocols,
        training,
        viz,
        zoo,
    )
    from keras_pointgraph.errors import InputError
    from keras_pointgraph.geometry.cloud import PointCloud
    from keras_pointgraph.inference.export import export
    from keras_pointgraph.inference.predict import predict
    from keras_pointgraph.io import read, write
    from keras_pointgraph.spec import InputSpec
    from keras_pointgraph.training.evaluation import evaluate

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "InputSpec",
    "PointCloud",
    "augmentation",
    "class_lists",
    "datasets",
    "evaluate",
    "export",
    "geometry",
    "layers",
    "losses",
    "metrics",
    "models",
    "predict",
    "protocols",
    "read",
    "training",
    "viz",
    "write",
    "zoo",
]

# Names load on first use, so that reading a file or asking for help does not start a Keras backend.
_HOMES = {
    "InputError": "errors",
    "InputSpec": "spec",
    "PointCloud": "geometry.cloud",
    "evaluate": "training.evaluation",
    "export": "inference.export",
    "predict": "inference.predict",
    "read": "io",
    "write": "io",
}

announce_to_keras()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
