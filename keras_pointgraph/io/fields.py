"""Between a file's named columns and a PointCloud. Every format goes through here."""

import re
import warnings
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.checks import check_count, shown

Fields = dict[str, np.ndarray]

# What files call each part of a cloud, as `key` spells it. One name alone is an (N, 3) array, or packed colour.
SPELLINGS = {
    "points": ["x y z", "easting northing elevation", "easting northing height", "easting northing z"]
    + ["points", "xyz", "coord", "coords", "pos", "positions", "vertices"],
    "colors": ["red green blue", "r g b", "diffusered diffusegreen diffuseblue", "rf gf bf"]
    + ["colors", "color", "colours", "colour", "rgb", "rgba"],
    "normals": ["nx ny nz", "normalx normaly normalz", "normals", "normal"],
    "labels": ["label", "labels"],
}
_NAMES = {"points": ("x", "y", "z"), "colors": ("red", "green", "blue"), "normals": ("nx", "ny", "nz")}
_ROWS = 1 << 14  # this many records stay in the cache while each of their fields is copied


@dataclass
class Original:
    """A file as it was stored, so that writing the same format gives everything back."""

    format: str
    fields: Fields
    header: Any = None


@lru_cache(maxsize=1024)
def key(name: str) -> str:
    """A field's name without case, punctuation, a unit in brackets or CloudCompare's prefix."""
    return re.sub(r"^scalar_|[(\[].*[)\]]|[\W_]", "", name.strip().lower())


def roles(names: Iterable[str]) -> dict[str, list[str]]:
    """Which of the names are the points, the colours, the normals and the labels."""
    known = {key(name): name for name in reversed(list(names))}
    found: dict[str, list[str]] = {}
    for role, spellings in SPELLINGS.items():
        for parts in map(str.split, spellings):
            if all(part in known for part in parts):
                found[role] = [known[part] for part in parts]
                break
    return found


def to_cloud(
    path: Path, fields: Fields, faces: np.ndarray | None = None, original: Original | None = None
) -> PointCloud:
    """The cloud that a file's fields describe; those without a role are its attributes."""
    found = _usable_roles(fields)
    if "points" not in found:
        raise InputError(f"{path}: has no x, y and z among its fields {shown(' '.join(fields), 200)}. Rename them.")
    parts = {role: _join(role, [fields[name] for name in names]) for role, names in found.items()}
    check_count(path, len(parts["points"]))
    used = {name for names in found.values() for name in names}
    attributes = {name: _native(values) for name, values in fields.items() if name not in used}
    return PointCloud(**parts, attributes=attributes, faces=faces, path=path, original=original)


def original_of(cloud: PointCloud, format: str) -> Original | None:
    """How the cloud was stored, if that was in this format."""
    return cloud.original if isinstance(cloud.original, Original) and cloud.original.format == format else None


def to_fields(cloud: PointCloud, format: str, split: bool = True) -> Fields:
    """The cloud's fields. What is unchanged since it was read from `format` keeps its names, types and order.

    Anything else is three columns each, with 8-bit colour, or with `split=False` one array each.
    """
    stored = original.fields if (original := original_of(cloud, format)) else {}
    found = _usable_roles(stored)
    fields: Fields = {}
    for role in SPELLINGS:
        if (values := getattr(cloud, role)) is None:
            continue
        if role in found and _unchanged(role, [stored[name] for name in found[role]], values):
            fields |= {name: stored[name] for name in found[role]}
        elif role == "labels":
            fields["label"] = narrowed(values, np.int32)
        elif split:
            values = np.rint(values * 255).astype(np.uint8) if role == "colors" else values
            fields |= dict(zip(_NAMES[role], values.T, strict=True))
        else:
            fields[role] = values
    for name, values in cloud.attributes.items():
        fields[free_name(str(name), fields)] = values
    return {name: fields[name] for name in stored if name in fields} | fields


def flat(fields: Fields) -> Fields:
    """One column a field: an (N, K) field becomes name_0, name_1 and so on."""
    columns: Fields = {}
    for name, values in fields.items():
        for index, column in enumerate(values.reshape(len(values), -1).T):
            columns[free_name(name if values.ndim == 1 else f"{name}_{index}", columns)] = column
    return columns


def numeric(fields: Fields, path: Path) -> Fields:
    """The fields that a binary format can hold: numbers, under names of one ASCII word."""
    kept: Fields = {}
    for name, values in fields.items():
        if values.dtype.kind not in "biuf":
            warnings.warn(f"{path.name}: {name!r} is not numbers and is left out; CSV and NPZ keep it.", stacklevel=2)
            continue
        dtype = {"b1": np.uint8, "f2": np.float32}.get(values.dtype.str[1:], values.dtype.newbyteorder("="))
        kept[free_name(re.sub(r"[^!-~]+", "_", name) or "field", kept)] = values.astype(dtype, copy=False)
    return kept


def compact_points(fields: Fields) -> Fields:
    """Coordinates as float32 where that loses nothing, since many programs read no other type."""
    names = roles(fields)["points"]
    small = {name: narrowed(fields[name], np.float32) for name in names}
    return fields | small if all(values.dtype == np.float32 for values in small.values()) else fields


def narrowed(values: np.ndarray, dtype: Any) -> np.ndarray:
    """`values` as `dtype` if every one survives, otherwise as they are."""
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype, copy=False)
    return cast if np.array_equal(cast, values, equal_nan=cast.dtype.kind == "f") else values


def free_name(name: str, taken: Container[str]) -> str:
    """`name`, or name_2, name_3 and so on if it is taken."""
    candidate, number = name, 1
    while candidate in taken:
        candidate = f"{name}_{(number := number + 1)}"
    return candidate


def _usable_roles(fields: Fields) -> dict[str, list[str]]:
    """`roles`, leaving as attributes those that only share a name with one, such as a label column of words."""

    def usable(role: str, names: list[str]) -> bool:
        first = fields[names[0]]
        if role == "labels":
            return first.dtype.kind in "biuf"
        packed = key(names[0]) in ("rgb", "rgba") and first.itemsize == 4 and first.dtype.kind in "iuf"
        return len(names) == 3 or first.ndim > 1 or packed

    return {role: names for role, names in roles(fields).items() if usable(role, names)}


def _join(role: str, columns: list[np.ndarray]) -> np.ndarray:
    first = columns[0]
    if role == "labels":
        return first[:, 0] if first.shape[1:] == (1,) else first
    if len(columns) == 1 and first.ndim == 1:  # PCL's colour: the bytes blue, green, red and alpha in one number
        return np.ascontiguousarray(first, first.dtype.newbyteorder("<")).view(np.uint8).reshape(-1, 4)[:, 2::-1].copy()
    if len(columns) == 1:
        return first[:, :3] if role == "colors" and first.shape[1:] == (4,) else first
    joined = np.empty((len(first), 3), np.float64 if role == "points" else np.result_type(*columns))
    for start in range(0, len(first), _ROWS):
        for axis, column in enumerate(columns):
            joined[start : start + _ROWS, axis] = column[start : start + _ROWS]
    return joined


def _unchanged(role: str, columns: list[np.ndarray], values: np.ndarray) -> bool:
    """Whether reading the stored columns gives `values`."""
    if len(columns[0]) != len(values):
        return False
    parts: dict[str, Any] = {"points": np.broadcast_to(0.0, (len(values), 3)), role: _join(role, columns)}
    return np.array_equal(getattr(PointCloud(**parts), role), values, equal_nan=True)


def _native(values: np.ndarray) -> np.ndarray:
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))
