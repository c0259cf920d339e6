"""Loading a preset or a user's .keras file."""

from __future__ import annotations

import hashlib
import io
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike
from keras_pointgraph.recipe import Recipe, read_recipe
from keras_pointgraph.zoo import registry

if TYPE_CHECKING:
    from keras_pointgraph.models import PointModel


def load(
    name: PathLike,
    classes: Sequence[str] | None = None,
    *,
    pretrained: bool = True,
    freeze: bool = False,
    dtype: str = "float32",
) -> PointModel:
    """A preset by name, or a saved .keras file. It needs no network.

    Args:
        classes: keep the trained body, and give it an output layer for these classes.
        pretrained: False builds a preset's network untrained.
        freeze: train only the output layer.
        dtype: a Keras dtype policy, such as "mixed_bfloat16".

    >>> load("ps2net_oakland", classes=["ground", "tree"]).spec.class_names
    ('ground', 'tree')
    """
    if isinstance(classes, str):
        raise InputError(f"`classes` must be a list of names, not the text {classes!r}.")
    if pretrained:
        require_weights(name)
    model = _from_file(Path(name).expanduser(), dtype) if is_file(name) else _from_preset(str(name), pretrained, dtype)
    if classes is not None:
        model = model.with_classes(classes)
    if freeze:
        model.freeze_body()
    return model


def is_file(name: PathLike) -> bool:
    """Whether a model's name is a path rather than a preset's."""
    if not isinstance(name, str):
        return True
    return name not in registry.names() and ("." in name or os.sep in name or Path(name).exists())


def require_weights(name: PathLike) -> None:
    """Refuse a name that `load` could not serve, without starting Keras."""
    if not is_file(name) and not registry.preset(str(name)).has_weights:
        raise InputError(
            f"{name} is a recipe without weights. Train it with: pointgraph train {name} --data DIR --out runs/{name}"
        )


def recipe(name: PathLike) -> Recipe:
    """A preset's recipe, or the one in a file."""
    return read_recipe(name) if is_file(name) else registry.preset(str(name)).recipe


def recipe_behind(name: PathLike) -> Recipe | None:
    """The recipe that trained a preset, or a model that is still in its run folder."""
    path = Path(name).expanduser()
    if not is_file(name):
        return recipe(name)
    stored = (path if path.is_dir() else path.parent) / "recipe.json"
    return read_recipe(stored) if stored.is_file() and (path.is_dir() or path.name == "model.keras") else None


def _from_preset(name: str, pretrained: bool, dtype: str) -> PointModel:
    record = registry.preset(name)
    import numpy as np

    from keras_pointgraph.training.building import build_model

    model = build_model(record.recipe, dtype=dtype, name=name)
    if pretrained:
        path = record.folder / "weights.npz"
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != registry.measurements(name)["sha256"]:
            raise InputError(f"{path} is damaged: its checksum is wrong. Install keras_pointgraph again.")
        with np.load(io.BytesIO(content)) as arrays:
            for key, weight in model.named_weights().items():
                weight.assign(arrays[key])
    return model


def _from_file(path: Path, dtype: str) -> PointModel:
    path = path / "model.keras" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a .keras file, or a preset: {', '.join(registry.names())}.")
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):  # Keras' older formats can run code
        raise InputError(f"{path} is not a whole .keras file. Save the model again with model.save('NAME.keras').")
    import keras

    from keras_pointgraph.models import PointModel

    try:
        model = keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # zipfile, h5py, json and Keras each raise their own
        reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(f"{path} is damaged or not one of our models ({reason}). Save it again.") from error
    if not isinstance(model, PointModel):
        raise InputError(f"{path} has no input spec. Load other Keras models with keras.saving.load_model.")
    return model if model.dtype_policy.name == dtype else model.with_config(dtype=dtype)
