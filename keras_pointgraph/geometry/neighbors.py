"""Nearest neighbours by KD-tree."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial import KDTree

CARRY_NEIGHBORS = 3
CARRY_ROWS = 2**18


def nearest_neighbors(points: np.ndarray, k: int, workers: int = 1) -> np.ndarray:
    """What `layers.KNNGraph` finds for one cloud (N, 3), in N log N time."""
    tree = KDTree(points, leafsize=max(16, k))
    indices = tree.query(points, k=k, workers=workers)[1].reshape(len(points), k)
    return np.where(indices < len(points), indices, indices[:, :1]).astype(np.int32)


def neighbors_of_each(clouds: Sequence[np.ndarray], k: int) -> list[np.ndarray]:
    """`nearest_neighbors` for several clouds, on all cores."""
    cores = os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(lambda points: nearest_neighbors(points, k, max(1, cores // len(clouds))), clouds))


def carry(values: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Interpolate `values` (M, C) at `sources` to the `targets` that are not NaN. Yields (rows, values) in chunks."""
    tree = KDTree(sources)
    ranks = list(range(1, 1 + min(CARRY_NEIGHBORS, len(sources))))
    tiny = 1e-6 * np.ptp(sources, axis=0).max() or 1.0
    for start in range(0, len(targets), CARRY_ROWS):
        chunk = targets[start : start + CARRY_ROWS]
        rows = np.flatnonzero(~np.isnan(chunk[:, 0] + chunk[:, 1] + chunk[:, 2]))
        distances, indices = tree.query(chunk[rows], k=ranks, workers=-1 if len(rows) > 10_000 else 1)
        weights = ((distances[:, :1] + tiny) / (distances + tiny)).astype(np.float32) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        yield start + rows, np.einsum("nk,nkc->nc", weights, values[indices])
