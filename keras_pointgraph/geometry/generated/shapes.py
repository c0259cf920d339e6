"""Objects in ShapeNet's pose: y up, facing +x, centred, with a bounding box whose diagonal is 1."""

from itertools import product

import numpy as np

from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.geometry.generated.scanner import scan
from keras_pointgraph.geometry.generated.solids import Box, Cone, Solid, placed


def chair(num_points: int = 2048, seed: int = 0) -> PointCloud:
    """A chair, with ShapeNet's part ids: back 12, seat 13, leg 14 and, for even seeds, arm 15."""
    rng = np.random.default_rng(seed)
    back, seat, leg, arm = 12, 13, 14, 15
    x, z = rng.uniform(0.21, 0.25), rng.uniform(0.22, 0.27)  # half the seat's depth and width
    height, cushion, post = rng.uniform(0.42, 0.48), rng.uniform(0.04, 0.07), rng.uniform(0.035, 0.05)
    rise, lean = rng.uniform(0.42, 0.55), rng.uniform(5, 13)

    solids: list[Solid] = [Box(seat, (-x, height - cushion, -z), (x, height, z))]
    solids += _legs(leg, x, z, height - cushion, post)
    gap = float(rng.choice([0.0, 0.12]))  # between the seat and the backrest
    backrest = [Box(back, (0, gap, -z), (0.04, rise, z))]
    backrest += [Box(back, (0, -0.01, side * z), (0.04, gap, side * (z - post))) for side in (-1, 1)]
    solids += placed(backrest, (-x, height, 0), lean)
    if seed % 2 == 0:
        rest = height + rng.uniform(0.19, 0.24)
        for side in (-1, 1):
            inner, outer = side * (z - 0.02), side * (z + 0.03)
            solids.append(Box(arm, (-x - 0.01, rest - 0.03, inner), (x - 0.03, rest, outer)))
            solids.append(Box(arm, (x - 0.09, height - 0.02, inner), (x - 0.055, rest - 0.03, outer)))
    return _normalised(solids, num_points, rng)


def table(num_points: int = 2048, seed: int = 0) -> PointCloud:
    """A table, with ShapeNet's part ids: top 47, leg 48 and, for even seeds, drawer 49."""
    rng = np.random.default_rng(seed)
    top, leg, drawer = 47, 48, 49
    x, z = rng.uniform(0.3, 0.42), rng.uniform(0.55, 0.8)
    height, post = rng.uniform(0.62, 0.74), rng.uniform(0.05, 0.075)

    solids: list[Solid] = [Box(top, (-x, height, -z), (x, height + rng.uniform(0.03, 0.05), z))]
    solids += _legs(leg, x - 0.03, z - 0.04, height, post)
    if seed % 2 == 0:
        solids.append(
            Box(
                drawer,
                (0.06 - x, height - rng.uniform(0.15, 0.24), 0.4 - z + post),
                (x - 0.03, height, post + 0.04 - z),
            )
        )
    return _normalised(solids, num_points, rng)


def lamp(num_points: int = 2048, seed: int = 0) -> PointCloud:
    """A lamp, with ShapeNet's part ids: shade 25, tube 27, and base 24 or, for odd seeds, a ceiling canopy 26."""
    rng = np.random.default_rng(seed)
    base, shade, canopy, tube = 24, 25, 26, 27
    stem, thickness = rng.uniform(0.32, 0.48), rng.uniform(0.011, 0.018)
    drop, rim = rng.uniform(0.18, 0.25), rng.uniform(0.15, 0.2)

    if seed % 2 == 0:
        foot = rng.uniform(0.09, 0.12)
        solids = [
            Cone(base, (0, 0, 0), (0, 0.03, 0), (foot, 0.9 * foot)),
            Cone(tube, (0, 0.03, 0), (0, stem + 0.03, 0), thickness),
            Cone(shade, (0, stem, 0), (0, stem + drop, 0), (rim, rim * rng.uniform(0.5, 0.8)), hollow=True),
        ]
    else:
        solids = [
            Cone(shade, (0, 0, 0), (0, 0.6 * drop, 0), (rim, 0.7 * rim), hollow=True),
            Cone(shade, (0, 0.6 * drop, 0), (0, drop, 0), (0.7 * rim, thickness), hollow=True),
            Cone(tube, (0, drop, 0), (0, drop + stem, 0), 0.7 * thickness),
            Cone(canopy, (0, drop + stem, 0), (0, drop + stem + 0.03, 0), (0.055, 0.07)),
        ]
    return _normalised(list(solids), num_points, rng)


def _legs(label: int, x: float, z: float, height: float, post: float) -> list[Solid]:
    return [
        Box(label, (i * x, 0, k * z), (i * (x - post), height, k * (z - post))) for i, k in product((-1, 1), repeat=2)
    ]


def _normalised(solids: list[Solid], num_points: int, rng: np.random.Generator) -> PointCloud:
    cloud = scan(solids, num_points, rng)
    corners = np.concatenate([solid.bounds() for solid in solids])
    low, high = corners.min(axis=0), corners.max(axis=0)
    return PointCloud((cloud.points - (low + high) / 2) / np.linalg.norm(high - low), labels=cloud.labels)
