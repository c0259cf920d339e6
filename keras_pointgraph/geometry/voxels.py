"""Thinning a scan to one point in each cube, and dropping its strays."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from keras_pointgraph.geometry.surface import Surface

AXIS_BITS = 21  # cell numbers wrap round after two million cells
# Scanners round coordinates. An irrational offset keeps them off the cells' faces, where rounding would decide.
GRID_OFFSET = 0.3819660112501051


def cell_keys(points: np.ndarray, size: float, corner: np.ndarray) -> np.ndarray:
    """One integer for each point that names its cell."""
    keys = np.zeros(len(points), np.int64)
    for axis in range(points.shape[1]):
        cells = points[:, axis] - (corner[axis] - GRID_OFFSET * size)
        cells /= size
        keys <<= AXIS_BITS
        keys |= np.floor(cells, out=cells).clip(-(2.0**62), 2.0**62, out=cells).astype(np.int64) & (2**AXIS_BITS - 1)
    return keys


def lowest_corner(points: np.ndarray) -> np.ndarray:
    return np.array([points[:, axis].min() for axis in range(points.shape[1])])  # far faster than min(axis=0)


def thin(surface: Surface, size: float, rng: np.random.Generator | None = None) -> Surface:
    """The mean point and features of each occupied cube, sorted by cube. `rng` shifts the grid.

    A cube's label is that of one of its points, a random one with `rng`.
    """
    corner = lowest_corner(surface.points)
    keys = cell_keys(surface.points, size, corner - (0 if rng is None else size * rng.random(3)))
    cells = np.unique(keys, return_inverse=True)[1]
    counts = np.bincount(cells)

    def means(columns: np.ndarray, shift: np.ndarray) -> np.ndarray:
        sums = [np.bincount(cells, columns[:, i] - shift[i]) for i in range(columns.shape[1])]
        return np.reshape(sums, (len(sums), len(counts))).T / counts[:, None] + shift

    labels = None
    if surface.labels is not None:
        labels = np.empty(len(counts), surface.labels.dtype)
        order = slice(None) if rng is None else rng.permutation(len(cells))
        labels[cells[order]] = surface.labels[order]
    features = means(surface.features, np.zeros(surface.features.shape[1])).astype(np.float32)
    return Surface(means(surface.points, corner), features, labels)


def without_strays(surface: Surface, size: float) -> Surface:
    """Drop specks that fill at most two cells of this size and lie three cells from everything else."""
    keys = cell_keys(surface.points, size, lowest_corner(surface.points))
    occupied = np.unique(keys)
    cells = (occupied[:, None] >> AXIS_BITS * np.arange(3)) & (2**AXIS_BITS - 1)
    stray = KDTree(cells).query(cells, k=[3], distance_upper_bound=3.0)[0][:, 0] == np.inf
    if not stray.any():
        return surface
    kept = ~np.isin(keys, occupied[stray])
    return surface[kept] if kept.any() else surface


def voxel_labels(points: np.ndarray, labellings: list[np.ndarray], size: float, majority: bool) -> list[np.ndarray]:
    """For each labelling, every occupied cube's commonest label, or its first point's."""
    _, first, cells = np.unique(cell_keys(points, size, lowest_corner(points)), return_index=True, return_inverse=True)
    if not majority:
        return [labels[first] for labels in labellings]
    votes = (csr_array((np.ones(len(cells)), (cells, labels + 1))) for labels in labellings)
    return [tally.argmax(axis=1) - 1 for tally in votes]
