"""The colour of each class."""

import numpy as np
from numpy.typing import ArrayLike

from keras_pointgraph.errors import InputError

# Spaced in CIELAB under normal vision and simulated protanopia, deuteranopia and tritanopia, and clear of GREY and
# white. Ids less than 6 apart, such as the parts of one object, are spaced the widest.
_HEX = (
    "f0cd7a 25894e 80a3e9 c86207 786a70 9d328c e9f02c 332088 47b584 d0a400 "
    "221b24 c5deff 096dc7 ea8d52 0b4b5b cc7db9 6a1a27 8554ff a1ecb7 664707"
)
_BASE = np.frombuffer(bytes.fromhex(_HEX), np.uint8).reshape(-1, 3) / 255
_PALETTE = np.concatenate([_BASE, 0.86 * _BASE + 0.12, 0.88 * _BASE])  # later laps differ in tone, so 60 are unique
GREY = (0.72, 0.72, 0.72)


def class_colors(labels: ArrayLike) -> np.ndarray:
    """(N, 3) colours in 0-1 for (N,) class ids. An id always has the same colour, and -1 is grey."""
    ids = class_ids(labels)
    return np.where(ids[..., None] < 0, GREY, _PALETTE[ids % len(_PALETTE)])


def class_ids(labels: ArrayLike, name: str = "labels") -> np.ndarray:
    """Labels as int64, with every negative one as -1."""
    ids = np.asarray(labels)
    if ids.dtype.kind not in "biuf" or not np.isfinite(ids).all() or (ids.dtype.kind == "f" and (ids % 1).any()):
        raise InputError(f"{name} must be whole class ids, with -1 for unlabelled. Plot other numbers with values=.")
    return np.maximum(ids.astype(np.int64), -1)
