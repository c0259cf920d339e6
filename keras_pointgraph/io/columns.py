"""Naming the columns of a table that has no header."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.io.fields import roles

Columns = str | Sequence[str] | None
SKIP = "_"
NAME_THEM = "Name the columns, as in columns='x y z red green blue' or 'x y z nx ny nz label', with _ to skip one."


def given_names(path: Path, columns: str | Sequence[str], width: int) -> list[str]:
    """The names that the user gave, checked against the table."""
    names = columns.replace(",", " ").split() if isinstance(columns, str) else [str(name) for name in columns]
    if len(names) != width:
        raise InputError(f"{path}: has {width} columns, but columns= names {len(names)}. Name each; _ skips one.")
    if len(roles(names).get("points", ())) != 3:
        raise InputError(f"{path}: columns= lacks x, y or z. {NAME_THEM}")
    if twice := [name for name in names if name != SKIP and names.count(name) > 1]:
        raise InputError(f"{path}: columns= has {twice[0]!r} twice. Give each column its own name; _ skips one.")
    return names


def guessed_names(path: Path, table: Sequence[np.ndarray]) -> list[str]:
    """x, y and z, then whatever the values leave no doubt about. One or two further columns keep their numbers."""
    width = len(table)
    if width < 3:
        raise InputError(f"{path}: has {width} column{'s' * (width != 1)}. A point cloud needs x, y and z.")
    if any(column.dtype.kind == "U" for column in table[:3]):
        raise InputError(f"{path}: has text in its first three columns, and no header with x, y and z. {NAME_THEM}")
    names = ["x", "y", "z"] + [f"column_{number}" for number in range(4, width + 1)]
    end = width  # the columns from here on are explained
    if width >= 6 and _is_colour(table[-3:]):
        if width == 7 and _is_colour_then_label(table[3:]):
            raise InputError(f"{path}: columns 4-7 could be colour and a label, or intensity and colour. {NAME_THEM}")
        names[-3:], end = ["red", "green", "blue"], width - 3
    for start in (3, end - 3):
        if 3 <= start <= end - 3 and _is_normal(table[start : start + 3]):
            names[start : start + 3] = ["nx", "ny", "nz"]
            if start == 6 and "red" not in names and _is_colour(table[3:6]):
                names[3:6] = ["red", "green", "blue"]
            break
    unknown = [number for number, name in enumerate(names, 1) if name.startswith("column_")]
    if len(unknown) >= 3:
        span = f"{unknown[0]}-{unknown[-1]}"
        raise InputError(f"{path}: columns {span} are ambiguous: colour, normals or something else? {NAME_THEM}")
    if 4 in unknown and len(table[0]) >= 10 and table[3].dtype.kind == "f" and (np.diff(table[0]) == 1).all():
        raise InputError(f"{path}: column 1 counts up, so it could be a point number or x. {NAME_THEM}")
    if path.suffix.lower() == ".pts" and unknown == [4]:
        names[3] = "intensity"  # Leica's layout
    return names


def _is_colour(columns: Sequence[np.ndarray]) -> bool:
    if any(column.dtype.kind == "U" or not ((column >= 0) & (column <= 255)).all() for column in columns):
        return False
    return all(column.dtype.kind != "f" or (column == np.rint(column)).all() for column in columns) and any(
        column.dtype.kind != "f" or column.max() > 1  # 0.0 0.0 1.0 is as likely a normal
        for column in columns
    )


def _is_colour_then_label(columns: Sequence[np.ndarray]) -> bool:
    """Three bright columns and a last that stays small: no real scan is that short of blue."""
    bright = _is_colour(columns[:3]) and all(column.max() > 127 for column in columns[:3])
    return bright and len(columns[3]) >= 50 and bool(columns[3].max() < 64)


def _is_normal(columns: Sequence[np.ndarray]) -> bool:
    """Unit vectors, some pointing the negative way, which no colour does. Zero and NaN mark missing ones."""
    if any(column.dtype.kind == "U" for column in columns):
        return False
    vectors = np.stack(columns, axis=1, dtype=np.float64)
    lengths = np.linalg.norm(vectors, axis=1)
    return bool((vectors < 0).any() and np.mean(np.abs(lengths[lengths > 0] - 1) < 0.02) > 0.95)
