"""From solids to a point cloud of their exposed surfaces."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.geometry.generated.solids import Solid, Vector

_GAP = 0.002  # a surface this close to another solid is covered by it
_LIGHT = np.array([0.25, -0.45, 0.86])
_BATCH = 250_000  # bounds the scratch memory


def scan(
    solids: Sequence[Solid],
    num_points: int,
    rng: np.random.Generator,
    stations: Sequence[Vector] = (),
    colored: bool = False,
) -> PointCloud:
    """Exactly `num_points` points, spread by area, in random order.

    Surfaces that another solid covers are left out, and so are those that face none of the scanner's `stations`.
    """
    if not isinstance(num_points, Integral) or num_points < 1:
        raise InputError(f"num_points is {num_points!r}. Give a whole number of at least 1.")
    areas = np.array([solid.area for solid in solids])
    low, high = np.stack([solid.bounds() for solid in solids], axis=1)
    touching = (low[:, None] < high + _GAP).all(axis=2) & (high[:, None] > low - _GAP).all(axis=2)
    np.fill_diagonal(touching, False)

    pieces, found = [], 0
    while found < num_points:
        counts = rng.multinomial(min(2 * (num_points - found) + 100, _BATCH), areas / areas.sum())
        for index in np.flatnonzero(counts):
            solid = solids[index]
            points, normals = solid.surface(counts[index], rng)
            keep = _exposed(points + _GAP * normals, [solids[other] for other in np.flatnonzero(touching[index])])
            if stations:
                keep &= (np.array(stations) @ normals.T).max(axis=0) > np.einsum("ij,ij->i", points, normals)
            points, normals = points[keep], normals[keep]
            colors = _shade(solid, points, normals, rng) if colored else np.empty((len(points), 0))
            pieces.append((points, colors, np.full(len(points), solid.label, np.int32)))
            found += len(points)
    order = rng.permutation(found)[:num_points]
    points, colors, labels = (np.concatenate(column).take(order, axis=0) for column in zip(*pieces, strict=True))
    return PointCloud(points, colors=colors if colored else None, labels=labels)


def _exposed(points: np.ndarray, others: Sequence[Solid]) -> np.ndarray:
    keep = np.ones(len(points), bool)
    x, y, z = points.T.copy()
    for other in others:
        low, high = other.bounds()  # few points are near, so the exact test is cheap
        near = np.flatnonzero(
            (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]) & (z > low[2]) & (z < high[2])
        )
        if len(near):
            keep[near] &= ~other.contains(points[near])
    return keep


def _shade(solid: Solid, points: np.ndarray, normals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    paint = solid.paint(points) if callable(solid.paint) else np.asarray(solid.paint)
    light = 0.86 + 0.14 * normals @ _LIGHT + rng.uniform(-0.02, 0.02, len(points))
    return np.clip(paint * light[:, None], 0, 1).astype(np.float32)
