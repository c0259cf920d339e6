"""Which points a picture shows, and from where."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from keras_pointgraph.errors import InputError, unknown_name

AZIMUTH = -55.0  # shows the front of a ShapeNet object, and a depth camera's view from behind the camera

# Rotations, never reflections, that take each axis to +z.
_UPRIGHT = {
    "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
}
_SHELL = 0.06  # how thick a ceiling, floor or wall is taken to be, as a share of the room's height


def stage(points: np.ndarray, up: str, limit: int, keep: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """At most `limit` rows of those to `keep`, and their points with z up about a local origin.

    Missing points are left out, and so are far outliers, which would shrink the rest to a dot.
    """
    if up not in _UPRIGHT:
        raise unknown_name("up axis", up, _UPRIGHT)
    finite = np.isfinite(points).all(axis=1)
    rows = np.flatnonzero(finite if keep is None else finite & keep)
    if not len(rows):
        raise InputError("There are no points to draw. Give a cloud with finite coordinates, and hide fewer classes.")
    if len(rows) > limit:
        rows = np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
    chosen = points[rows].astype(np.float64)
    low, high = np.quantile(chosen, [0.02, 0.98], axis=0, method="nearest")
    local, span = chosen - (low + high) / 2, (high - low).max()
    near = np.abs(local).max(axis=1) <= (2 * span or np.inf)
    return rows[near], local[near] @ np.array(_UPRIGHT[up], float).T


def camera(azimuth: float, elevation: float) -> np.ndarray:
    """Rows: the picture's right, its up, and the direction of the viewer."""
    turn, tilt = np.radians([azimuth, elevation])
    right = np.array([-np.sin(turn), np.cos(turn), 0])
    viewer = np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
    return np.array([right, np.cross(viewer, right), viewer])


def is_closed_room(points: np.ndarray) -> bool:
    """Whether a level ceiling covers most of the floor plan, with a floor at least two units below it."""
    if np.ptp(points[:, 2]) <= 2:  # objects are normalised to a unit ball
        return False
    plan = points[:, :2] - points[:, :2].min(axis=0)
    cells = (11.99 * plan / np.maximum(plan.max(axis=0), 1e-9)).astype(int) @ [12, 1]
    ceiling, floor = ceiling_and_floor(points)
    whole, covered, floored = (len(np.unique(cells[part])) for part in (slice(None), ceiling, floor))
    return covered > 0.6 * whole and floored > 0.3 * whole and ceiling.mean() < 0.45


def ceiling_and_floor(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height = points[:, 2]
    low, high = np.quantile(height, [0.01, 0.99])
    return height > high - _SHELL * (high - low), height < low + _SHELL / 2 * (high - low)


def in_the_way(points: np.ndarray, azimuth: float) -> np.ndarray:
    """A room's ceiling and the walls nearest the viewer. Walls are the plan's outline, so they may run any way."""
    ceiling, floor = ceiling_and_floor(points)
    try:
        sides = ConvexHull(points[:: 1 + len(points) // 20_000, :2]).equations  # outward normal, offset
    except QhullError:  # a plan with no area has no walls
        return ceiling
    walls = np.zeros(len(points), bool)
    thickness = _SHELL * np.ptp(points[:, 2])
    for side in sides[sides[:, :2] @ camera(azimuth, 0)[2, :2] > 0.05]:
        walls |= points[:, :2] @ side[:2] + side[2] > -thickness
    return ceiling | (walls & ~floor)
