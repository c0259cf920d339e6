"""`kpg.export`: a model that takes raw points, for runtimes that do not have this package."""

import contextlib
import importlib.util
import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np

from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.files import PathLike, atomic
from keras_pointgraph.geometry import generated
from keras_pointgraph.inference.runtimes import Arrays, load_export
from keras_pointgraph.inference.serving import Serving
from keras_pointgraph.layers.point_ops import loop_free
from keras_pointgraph.models.base import PointModel, require_servable

SUFFIXES = {".onnx": "onnx", ".tflite": "litert"}
NEEDS = {"savedmodel": (), "onnx": ("tf2onnx", "onnxruntime"), "litert": ("ai_edge_litert",)}
SAVED_MODEL_ENTRIES = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def export(model: PointModel, path: PathLike, format: str | None = None) -> Path:
    """Export in float32, check the result against the live model, and only then move it to `path`.

    It takes raw `points` (B, N, 3), and `category` (B,) or `colors` (B, N, 3) where the model uses them. It returns
    `labels` and `probabilities`. B and N are free.

    Args:
        format: "savedmodel", "onnx" or "litert". By default it is a SavedModel, unless the suffix says otherwise.
    """
    path = Path(path).expanduser()
    format = format or SUFFIXES.get(path.suffix.lower(), "savedmodel")
    _refuse_impossible(model, path, format)
    import tensorflow as tf

    serving = Serving(model.with_config(dtype="float32", augmentation=None))
    names = "".join(f"{name}\n" for name in model.spec.class_names)
    assets = {"input_spec.json": json.dumps(model.spec.to_dict(), indent=2), "class_names.txt": names}
    write = {"savedmodel": _saved_model, "onnx": _onnx, "litert": _litert}[format]
    with atomic(path) as scratch:
        try:
            with loop_free(), contextlib.redirect_stdout(io.StringIO()):
                write(serving, scratch, assets)
        except tf.errors.OpError as error:  # TensorFlow's own kind of OSError
            raise OSError(error.message.split(";")[-1].splitlines()[0].strip()) from error
        _check(serving, load_export(scratch), path)
        if path.is_dir():
            path.rename(scratch.with_name(f"replaced-{path.name}"))
    return path


def _refuse_impossible(model: PointModel, path: Path, format: str) -> None:
    if format not in NEEDS:
        raise unknown_name("format", format, NEEDS)
    require_servable(model)
    if keras.backend.backend() != "tensorflow":
        raise InputError("Export needs KERAS_BACKEND=tensorflow. Save the model as .keras, and export it from there.")
    if not all(importlib.util.find_spec(module) for module in NEEDS[format]):
        raise InputError(f"{format} export needs its extra. In the project's folder, run: pip install '.[{format}]'")
    suffix = next((suffix for suffix, name in SUFFIXES.items() if name == format), None)
    if suffix and path.suffix != suffix:
        raise InputError(f"{path}: a {format} file's name must end in {suffix}.")
    ours = path.is_dir() and {entry.name for entry in path.iterdir()} <= SAVED_MODEL_ENTRIES
    if path.is_dir() if suffix else path.exists() and not ours:
        raise InputError(f"{path} exists and is not an earlier export, so it stays. Choose another path.")


def _export(serving: Serving, path: Path, keras_format: str) -> None:
    serving.export(str(path), keras_format, verbose=False, input_signature=[serving.raw_signature()])


def _saved_model(serving: Serving, path: Path, assets: dict[str, str]) -> None:
    _export(serving, path, "tf_saved_model")
    (path / "assets").mkdir(exist_ok=True)
    for name, text in assets.items():
        (path / "assets" / name).write_text(text, "utf-8")


def _onnx(serving: Serving, path: Path, assets: dict[str, str]) -> None:
    import onnx

    _export(serving, path, "onnx")
    graph = onnx.load(path)
    onnx.helper.set_model_props(graph, assets)
    onnx.save(graph, path)


def _litert(serving: Serving, path: Path, assets: dict[str, str]) -> None:
    _export(serving, path, "litert")
    with zipfile.ZipFile(path, "a") as archive:  # LiteRT's convention for a model's associated files
        for name, text in assets.items():
            archive.writestr(name, text)


def _check(serving: Serving, runtime: Callable[[Arrays], Arrays], path: Path) -> None:
    """Compare at two batch sizes and point counts."""
    rng = np.random.default_rng(0)
    make = generated.room if serving.network.spec.task == "scene" else generated.chair
    for batch, count in ((1, 200), (2, 333)):
        inputs = {name: rng.random((batch, count, 3), np.float32) for name in serving.raw_signature()}
        inputs["points"] = np.stack([make(count, seed).points for seed in range(batch)]).astype(np.float32)
        if "category" in inputs:
            inputs["category"] = np.arange(-1, batch - 1, dtype=np.int32)
        live, exported = np.asarray(serving(inputs)["probabilities"]), runtime(inputs)["probabilities"]
        if exported.shape != live.shape or not np.mean(np.abs(exported - live).max(axis=-1) < 0.01) >= 0.99:
            raise InputError(f"{path} was not written: the export disagrees with the model. Check for NaN weights.")
