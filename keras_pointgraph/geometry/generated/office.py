"""A furnished office. Each piece is built on the floor about the origin, facing -y, and then placed."""

from itertools import product

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.geometry.generated.scanner import scan
from keras_pointgraph.geometry.generated.solids import Box, Cone, Foliage, Paint, Solid, Vector, placed

ROOM_CLASSES = (
    "bed", "books", "ceiling", "chair", "floor", "furniture", "objects",
    "picture", "sofa", "table", "tv", "wall", "window",
)  # fmt: skip
_, BOOKS, CEILING, CHAIR, FLOOR, FURNITURE, OBJECTS, PICTURE, SOFA, TABLE, TV, WALL, WINDOW = range(len(ROOM_CLASSES))

_DARK, _WHITE = (0.13, 0.13, 0.15), (0.95, 0.95, 0.93)
_FABRICS = np.array([(0.22, 0.35, 0.5), (0.6, 0.22, 0.18), (0.27, 0.42, 0.33), (0.78, 0.6, 0.25), (0.42, 0.42, 0.47)])


def room(num_points: int = 100_000, seed: int = 0, noise: float = 0.0) -> PointCloud:
    """A closed office in metres, z up, with colours. Labels index `ROOM_CLASSES`; it has all but a bed.

    `noise` is the standard deviation, in metres, of the error added to each coordinate.
    """
    if not 0 <= noise < np.inf:
        raise InputError(f"noise is {noise!r}. Give a distance in metres, such as 0.005.")
    rng = np.random.default_rng(seed)
    width, depth, height = rng.uniform(5.6, 6.6), rng.uniform(4.6, 5.3), rng.uniform(2.6, 2.9)
    sofa_fabric, chair_fabric, cushion_fabric = rng.permutation(_FABRICS)[:3]
    wood = _wood(np.array([0.62, 0.43, 0.26]) * rng.uniform(0.8, 1.1))
    desk, sofa = rng.uniform(2.7, 3.1), rng.uniform(1.5, 1.9)  # their places along the walls

    solids = _shell(width, depth, height, desk, rng)
    solids += placed(_shelf(wood, rng), (rng.uniform(0.8, 1.1), depth - 0.16, 0))
    solids += placed(_cabinet(rng), (width - 0.95, depth - 0.225, 0))
    solids += placed(_table(1.6, 0.75, 0.74, wood) + _desk_things(0.74), (desk, depth - 0.45, 0))
    solids += placed(_chair(chair_fabric), (desk, depth - 1.1, 0), 180 + rng.uniform(-25, 25))
    solids += placed(_sofa(rng.uniform(1.8, 2.2), sofa_fabric, cushion_fabric), (0.45, sofa, 0), 90)
    solids += placed(_picture(rng), (0, sofa, 1.65), 90)
    solids += placed(_table(1.0, 0.5, 0.42, wood) + _book_pile(0.42, rng), (1.55, sofa, 0), 90)
    solids += placed(_plant(rng), (0.4, sofa + 1.55, 0))
    solids.append(Cone(OBJECTS, (desk + 1.02, depth - 0.3, 0), (desk + 1.02, depth - 0.3, 0.34), (0.11, 0.14), _DARK))

    meeting = _table(1.5, 0.9, 0.74, _WHITE) + [Cone(OBJECTS, (0.2, 0, 0.74), (0.2, 0, 0.94), 0.05, cushion_fabric)]
    for x, side in product((-0.38, 0.38), (-1, 1)):
        turn = 90 - 90 * side + rng.uniform(-12, 12)
        meeting += placed(_chair(chair_fabric), (x, side * rng.uniform(0.6, 0.75), 0), turn)
    solids += placed(meeting, (width - 1.8, rng.uniform(1.6, 1.8), 0), rng.uniform(-10, 10))

    stations = [
        (x * width, y * depth, 1.5) for x, y in [(0.15, 0.15), (0.25, 0.7), (0.5, 0.3), (0.97, 0.7), (0.92, 0.1)]
    ]
    cloud = scan(solids, num_points, rng, stations, colored=True)
    if noise:
        cloud.points += rng.normal(0, noise, cloud.points.shape)
    return cloud


def _wood(color: Vector, plank: float = 0.09) -> Paint:
    def paint(points: np.ndarray) -> np.ndarray:
        row = np.floor(points[:, 1] / plank)
        board = np.floor(points[:, 0] / 1.3 + 0.37 * row)
        return np.outer(1 + 0.06 * np.sin(12.9 * row + 78.2 * board), color)

    return paint


def _shell(width: float, depth: float, height: float, window: float, rng: np.random.Generator) -> list[Solid]:
    """Floor, ceiling and walls, with a window centred at x = `window` in the far wall."""
    plaster = np.array([0.93, 0.9, 0.84]) + rng.uniform(-0.02, 0.02, 3)
    left, right, sill, lintel = window - 1.0, window + 1.0, 1.0, 2.25
    solids: list[Solid] = [
        Box(FLOOR, (0, 0, -0.1), (width, depth, 0), _wood((0.74, 0.62, 0.47), 0.18), "+z"),
        Box(CEILING, (0, 0, height), (width, depth, height + 0.1), (1.2, 1.2, 1.18), "-z"),  # white, though in shade
        Box(WALL, (-0.1, 0, 0), (0, depth, height), plaster, "+x"),
        Box(WALL, (width, 0, 0), (width + 0.1, depth, height), plaster, "-x"),
        Box(WALL, (0, -0.1, 0), (width, 0, height), plaster, "+y"),
        Box(WINDOW, (left, depth + 0.06, sill), (right, depth + 0.1, lintel), (0.72, 0.87, 1.0), "-y"),
    ]
    around = [(0, left, 0, height), (right, width, 0, height), (left, right, 0, sill), (left, right, lintel, height)]
    solids += [Box(WALL, (x0, depth, z0), (x1, depth + 0.1, z1), plaster, "-y") for x0, x1, z0, z1 in around]
    for x in np.linspace(left, right - 0.05, 4):
        solids.append(Box(WINDOW, (x, depth - 0.01, sill), (x + 0.05, depth + 0.06, lintel), _WHITE))
    for z, ledge in ((sill, 0.06), (lintel - 0.05, 0.015)):
        solids.append(Box(WINDOW, (left, depth - ledge, z), (right, depth + 0.06, z + 0.05), _WHITE))
    return solids


def _legs(label: int, x: float, y: float, height: float, radius: float) -> list[Solid]:
    return [Cone(label, (i, j, 0), (i, j, height), radius, _DARK) for i, j in product((-x, x), (-y, y))]


def _table(width: float, depth: float, height: float, paint: Paint) -> list[Solid]:
    x, y = width / 2, depth / 2
    top = Box(TABLE, (-x, -y, height - 0.04), (x, y, height), paint)
    return [top, *_legs(TABLE, x - 0.07, y - 0.07, height - 0.04, 0.028)]


def _chair(fabric: Vector) -> list[Solid]:
    back: list[Solid] = [Box(CHAIR, (-0.22, -0.025, 0.13), (0.22, 0.025, 0.45), fabric)]
    back += [Cone(CHAIR, (x, 0, 0), (x, 0, 0.13), 0.016, _DARK) for x in (-0.19, 0.19)]
    seat = Box(CHAIR, (-0.23, -0.23, 0.41), (0.23, 0.23, 0.47), fabric)
    return [seat, *_legs(CHAIR, 0.19, 0.19, 0.41, 0.018), *placed(back, (0, 0.2, 0.46), -8, "x")]


def _sofa(width: float, fabric: np.ndarray, accent: Vector) -> list[Solid]:
    x = width / 2
    solids: list[Solid] = [
        Box(SOFA, (-x, -0.42, 0), (x, 0.45, 0.28), fabric),
        Box(SOFA, (-x, 0.27, 0.28), (x, 0.45, 0.8), fabric),
    ]
    for side in (-1, 1):
        inner, outer = side * 0.012, side * (x - 0.18)
        solids.append(Box(SOFA, (outer, -0.42, 0.28), (side * x, 0.27, 0.62), fabric))
        solids.append(Box(SOFA, (inner, -0.45, 0.28), (outer, 0.27, 0.44), 1.15 * fabric))
        solids += placed([Box(SOFA, (inner, -0.07, 0), (outer, 0.07, 0.45), 1.15 * fabric)], (0, 0.15, 0.43), -12, "x")
    return solids + placed(
        [Box(OBJECTS, (-0.18, -0.05, 0), (0.18, 0.05, 0.34), accent)], (x - 0.42, -0.06, 0.44), -25, "x"
    )


def _shelf(wood: Paint, rng: np.random.Generator) -> list[Solid]:
    x, levels = 0.6, np.linspace(0.05, rng.uniform(1.8, 2.0), 6)
    solids: list[Solid] = [Box(FURNITURE, (-x, 0.14, 0), (x, 0.16, levels[-1]), wood)]
    solids += [Box(FURNITURE, (side, -0.16, 0), (1.05 * side, 0.16, levels[-1]), wood) for side in (-x, x)]
    solids += [Box(FURNITURE, (-x, -0.16, z - 0.03), (x, 0.14, z), wood) for z in levels]
    for z in levels[:-1]:
        edges = np.arange(-x, rng.uniform(0.1, x), 0.07) * rng.choice([-1, 1])
        for start, end in zip(edges, edges[1:], strict=False):
            cover = rng.choice(_FABRICS) * rng.uniform(0.8, 1.4)
            solids.append(Box(BOOKS, (start, -0.14, z), (end, 0.14, z + rng.uniform(0.2, 0.29)), cover))
    return solids


def _cabinet(rng: np.random.Generator) -> list[Solid]:
    """A low cabinet with a television on it."""
    top = rng.uniform(0.75, 0.9)
    solids: list[Solid] = [Box(FURNITURE, (-0.6, -0.225, 0), (0.6, 0.225, top), (0.6, 0.62, 0.64))]
    for side in (-1, 1):
        solids.append(Box(FURNITURE, (side * 0.01, -0.245, 0.06), (side * 0.58, -0.225, top - 0.03), (0.8, 0.82, 0.84)))
        solids.append(Box(FURNITURE, (side * 0.05, -0.27, top - 0.3), (side * 0.07, -0.245, top - 0.15), _DARK))
    solids.append(Box(TV, (-0.15, -0.06, top), (0.15, 0.1, top + 0.07), _DARK))
    return [*solids, Box(TV, (-0.52, 0, top + 0.07), (0.52, 0.04, top + 0.67), _DARK)]


def _picture(rng: np.random.Generator) -> list[Solid]:
    x, z, phase = rng.uniform(0.45, 0.65), rng.uniform(0.3, 0.4), rng.uniform(0, 6)

    def hills(points: np.ndarray) -> np.ndarray:
        level = points[:, 2] + 0.07 * np.sin(7 * points[:, 1] + phase)
        return np.array([(0.2, 0.4, 0.35), (0.85, 0.5, 0.25), (0.98, 0.85, 0.6)])[np.digitize(level, [1.55, 1.72])]

    frame = Box(PICTURE, (-x, -0.03, -z), (x, 0, z), _DARK)
    return [frame, Box(PICTURE, (0.04 - x, -0.035, 0.04 - z), (x - 0.04, -0.03, z - 0.04), hills, "-y")]


def _desk_things(z: float) -> list[Solid]:
    """A laptop, a mug and a lamp."""
    return [
        Box(OBJECTS, (-0.18, -0.22, z), (0.18, 0.02, z + 0.02), (0.7, 0.7, 0.73)),
        *placed([Box(OBJECTS, (-0.18, 0, 0), (0.18, 0.012, 0.24), _DARK)], (0, 0.02, z + 0.02), -15, "x"),
        Cone(OBJECTS, (0.42, -0.1, z), (0.42, -0.1, z + 0.1), 0.042, _WHITE),
        Cone(OBJECTS, (-0.58, 0.12, z), (-0.58, 0.12, z + 0.3), (0.04, 0.012), _DARK),
        Cone(OBJECTS, (-0.58, 0.12, z + 0.27), (-0.58, 0.12, z + 0.43), (0.12, 0.07), (1.0, 0.85, 0.5)),
    ]


def _book_pile(z: float, rng: np.random.Generator) -> list[Solid]:
    solids = []
    for level in range(3):
        book = Box(BOOKS, (-0.14, -0.1, 0), (0.14, 0.1, 0.03), rng.choice(_FABRICS))
        solids += placed([book], (-0.2, 0, z + 0.03 * level), rng.uniform(-20, 20))
    return solids


def _plant(rng: np.random.Generator) -> list[Solid]:
    pot = Cone(OBJECTS, (0, 0, 0), (0, 0, 0.36), (0.13, 0.18), (0.72, 0.4, 0.28))
    stem = Cone(OBJECTS, (0, 0, 0.36), (0, 0, 0.9), 0.015, (0.35, 0.25, 0.15))
    leaves = [Foliage(OBJECTS, (*rng.uniform(-0.1, 0.1, 2), z), 0.21, (0.25, 0.5, 0.22)) for z in (0.75, 0.9, 1.1)]
    return [pot, stem, *leaves]
