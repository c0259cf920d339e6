"""A street as a survey vehicle scans it. The road runs along x."""

from itertools import pairwise, product

import numpy as np

from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.geometry.generated.scanner import scan
from keras_pointgraph.geometry.generated.solids import Box, Cone, Foliage, Solid, placed

STREET_CLASSES = ("ground", "vegetation", "building", "pole", "wire", "vehicle")
GROUND, VEGETATION, BUILDING, POLE, WIRE, VEHICLE = range(len(STREET_CLASSES))


def street(num_points: int = 100_000, seed: int = 0) -> PointCloud:
    """About 50 m of street in metres, z up, without colour. Labels index `STREET_CLASSES`."""
    rng = np.random.default_rng(seed)
    length, kerb = rng.uniform(46, 54), rng.uniform(4.5, 5.5)
    frontage = kerb + rng.uniform(5, 6)

    solids: list[Solid] = [Box(GROUND, (0, -kerb, -0.1), (length, kerb, 0), face="+z")]
    for side in (-1, 1):
        solids.append(Box(GROUND, (0, side * kerb, 0), (length, side * (frontage + (side > 0) * 4), 0.15)))
        for x in rng.choice(np.arange(4, length - 3, 6), 3, replace=False):
            solids += placed(_car(rng), (x, side * (kerb - 1.2), 0), 90 + 90 * side + rng.uniform(-3, 3))
    for start, end in pairwise(np.linspace(0, length, 5)):
        wall, eaves = frontage + rng.uniform(0, 1), rng.uniform(7, 13)
        solids.append(Box(BUILDING, (start + rng.uniform(0, 2), wall, 0.15), (end - 0.5, frontage + 4, eaves)))
        for x, z in product(np.arange(start + 2.8, end - 2, 3), np.arange(3.2, eaves - 1, 3)):
            solids.append(Box(BUILDING, (x, wall - 0.35, z), (x + 1.4, wall, z + 0.25)))  # window ledges
    for x, y in [(0.2, kerb + 2.8), (0.82, kerb + 2.8), (0.08, -kerb - 3), (0.4, -kerb - 3)]:
        solids += placed(_tree(rng), (x * length + rng.uniform(-2, 2), y, 0.15))
    solids += [Foliage(VEGETATION, (x, 1 - frontage, 0.95), 0.8) for x in np.arange(0.65 * length, 0.9 * length)]
    solids += _power_line(np.linspace(2, length - 2, 4), kerb + 0.5, rng.uniform(7.5, 8.5))
    for x in (0.25 * length, 0.75 * length):  # street lights
        top = (x, -kerb - 0.5, 6)
        solids += [Cone(POLE, (x, -kerb - 0.5, 0.15), top, (0.11, 0.07)), Cone(POLE, top, (x, 1.2 - kerb, 6.4), 0.07)]

    cloud = scan(solids, num_points, rng, [(x, 0, 2.5) for x in np.linspace(-8, length + 8, 5)])
    cloud.points += rng.normal(0, 0.01, cloud.points.shape)
    return cloud


def _car(rng: np.random.Generator) -> list[Solid]:
    x, roof = rng.uniform(2, 2.4), rng.uniform(1.4, 1.7)
    body = [Box(VEHICLE, (-x, -0.88, 0.25), (x, 0.88, 0.9)), Box(VEHICLE, (0.5 - x, -0.78, 0.9), (x - 1.3, 0.78, roof))]
    wheels = product((0.8 - x, x - 0.8), (-1, 1))
    return [*body, *(Cone(VEHICLE, (i, j * 0.7, 0.33), (i, j * 0.92, 0.33), 0.33) for i, j in wheels)]


def _tree(rng: np.random.Generator) -> list[Solid]:
    height = rng.uniform(4, 5.5)
    crown = [Foliage(VEGETATION, rng.uniform(-0.9, 0.9, 3) + (0, 0, height), rng.uniform(1.2, 1.7)) for _ in range(6)]
    return [Cone(VEGETATION, (0, 0, 0), (0, 0, height), (0.24, 0.14)), *crown]


def _power_line(stops: np.ndarray, y: float, height: float) -> list[Solid]:
    solids: list[Solid] = []
    for x in stops:
        solids.append(Cone(POLE, (x, y, 0.15), (x, y, height + 0.5), (0.17, 0.12)))
        solids.append(Cone(POLE, (x, y - 0.8, height), (x, y + 0.8, height), 0.06))
    along = np.linspace(0, 1, 9)
    for (start, end), offset in product(pairwise(stops), (-0.7, 0.7)):
        sag = 2.4 * along * (1 - along)
        path = np.column_stack([start + (end - start) * along, np.full_like(along, y + offset), height - sag])
        # Thicker than a real wire, as a laser's footprint makes it.
        solids += [Cone(WIRE, a, b, 0.035, hollow=True) for a, b in pairwise(path)]
    return solids
