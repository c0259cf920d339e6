"""The point cloud that every reader returns and every model takes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from keras_pointgraph.errors import InputError


@dataclass(eq=False, repr=False)
class PointCloud:
    """N points and what was measured at each. The constructor checks the arrays and converts their types."""

    points: np.ndarray  # (N, 3) float64; a row with NaN is a missing point
    colors: np.ndarray | None = None  # (N, 3) float32, 0-1; 8-bit and 16-bit values are scaled
    normals: np.ndarray | None = None  # (N, 3) float32
    labels: np.ndarray | None = None  # (N,) int64; -1 is unlabelled
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    faces: np.ndarray | None = None  # (F, 3) int64 triangles, for a mesh
    path: Path | None = None  # the file it was read from
    original: Any = None  # what its format's writer needs to give everything back

    def __post_init__(self) -> None:
        self.path = None if self.path is None else Path(self.path)
        self.points = checked(self.points, (None, 3), f"{self.name}: points").astype(np.float64, copy=False)
        count = len(self.points)
        if self.colors is not None:
            self.colors = as_colors(self.colors, count, f"{self.name}: colors")
        if self.normals is not None:
            self.normals = checked(self.normals, (count, 3), f"{self.name}: normals").astype(np.float32, copy=False)
        if self.labels is not None:
            self.labels = as_labels(self.labels, count, f"{self.name}: labels")
        if self.faces is not None:
            self.faces = _as_faces(self.faces, count, f"{self.name}: faces")
        self.attributes = {name: np.asarray(values) for name, values in self.attributes.items()}
        for name, values in self.attributes.items():
            if values.shape[:1] != (count,):
                raise InputError(
                    f"{self.name}: attribute {name!r} has shape {values.shape}. Give one value for each of the "
                    f"{count:,} points."
                )

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} points"]
        parts += [] if self.faces is None else [f"{len(self.faces):,} faces"]
        parts += [name for name in ("colors", "normals", "labels") if getattr(self, name) is not None]
        parts += [f"{len(self.attributes)} attribute{'s' * (len(self.attributes) > 1)}"] if self.attributes else []
        parts += [f"from {self.path.name}"] if self.path else []
        return f"PointCloud({', '.join(parts)})"

    @property
    def name(self) -> str:
        """What to call it in a message."""
        return str(self.path) if self.path else "the point cloud"


def checked(values: Any, shape: tuple[int | None, ...], what: str) -> np.ndarray:
    """`values` as an array of real numbers with no infinity; None in `shape` is any length."""
    wanted = str(shape).replace("None", "N")
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{what} have rows of different lengths. Give an array of shape {wanted}.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} are of type {array.dtype}, not real numbers. Give numbers of shape {wanted}.")
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        cure = "Transpose the array" if array.shape[:1] == shape[1:] == (3,) and array.ndim == 2 else "Reshape them"
        cure = "Give one for each point" if array.ndim == len(shape) and array.shape[1:] == shape[1:] else cure
        raise InputError(f"{what} have shape {array.shape}, not {wanted}. {cure}.")
    if array.dtype.kind == "f" and np.isinf(array).any():
        row = np.argwhere(np.isinf(array))[0, 0]
        raise InputError(f"{what} have an infinite value in row {row}. Remove the row, or use NaN for a missing value.")
    return array


def as_colors(values: Any, count: int, what: str) -> np.ndarray:
    """Colours as float32 in 0-1, from floats, 8 bits, 16 bits, or 8 bits in a wider field."""
    colors = checked(values, (count, 3), what)
    if colors.dtype == np.uint8 or not count:
        return np.divide(colors, 255, dtype=np.float32)
    if np.isnan(high := colors.max()):
        colors = np.nan_to_num(colors)
        high = colors.max()
    low = 0 if colors.dtype.kind == "u" else colors.min()
    slack = 1e-3  # float colours overshoot a little after interpolation
    if low < -slack or float(high) > 65535:
        raise InputError(f"{what} run from {low:g} to {high:g}. Scale them to 0-1, 0-255 or 0-65535.")
    if colors.dtype.kind in "bf" and high <= 1 + slack:
        colors = colors.astype(np.float32, copy=False)
    else:
        colors = np.divide(colors, 255 if high <= 255 else 65535, dtype=np.float32)
    return colors.clip(0, 1) if low < 0 or 1 < high <= 1 + slack else colors


def as_labels(values: Any, count: int | None, what: str) -> np.ndarray:
    """Labels as int64. Whole floats count, since many programs store nothing else, and NaN is -1."""
    labels = checked(values, (count,), what)
    if labels.dtype.kind == "f":
        labels = np.nan_to_num(labels.astype(np.float64), nan=-1)
        if (wrong := (labels != np.rint(labels)) | (np.abs(labels) > 2**53)).any():
            row = wrong.argmax()
            raise InputError(f"{what} have {labels[row]:g} in row {row}. Use whole class numbers, or rename the field.")
    return labels.astype(np.int64, copy=False)


def _as_faces(values: Any, count: int, what: str) -> np.ndarray:
    faces = checked(values, (None, 3), what)
    if (wrong := (faces < 0) | (faces >= count) | (faces != np.floor(faces))).any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(f"{what} name vertex {faces[row, column]} in row {row}. Use indices from 0 to {count - 1}.")
    return faces.astype(np.int64, copy=False)
