"""The square columns of the S3DIS and ScanNet protocols. `plan` is a scan's horizontal coordinates (N, 2)."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from keras_pointgraph.geometry.surface import Surface
from keras_pointgraph.spec import UNLABELLED, Columns

Draw = tuple[np.ndarray, np.ndarray]  # rows, and which of them are inside the column rather than in its margin

# P3 accepts a random column if enough of it is annotated and enough cells of this grid are occupied.
TRIES, ANNOTATED, OCCUPIED, OCCUPANCY_GRID = 10, 0.7, 0.02, np.array([31, 31, 62])


def grid_columns(plan: np.ndarray, columns: Columns) -> Iterator[Draw]:
    """Each occupied column of each tiling, with its margin."""
    plan = plan - plan.min(axis=0)
    tree = KDTree(plan) if columns.margin else None
    for tiling in range(columns.tilings):
        offset = tiling / columns.tilings + 1e-7  # rounded coordinates lie exactly on the grid lines
        cells = np.floor(plan / columns.width + offset).astype(np.int64)
        _, first, owner, sizes = np.unique((cells[:, 0] << 32) + cells[:, 1], True, True, True)
        centers = (cells[first] + 0.5 - offset) * columns.width
        large = np.flatnonzero(sizes >= columns.min_points)
        if columns.join_small and len(large):
            owner = large[KDTree(centers[large]).query(centers)[1]][owner]
        order = np.argsort(owner, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(owner[order])) + 1):
            column = owner[rows[0]]
            if tree is not None:
                reach = columns.width / 2 + columns.margin
                rows = np.union1d(rows, tree.query_ball_point(centers[column], reach, p=np.inf)).astype(np.intp)
            yield rows, owner[rows] == column


def covering_draws(plan: np.ndarray, columns: Columns, size: int) -> Iterator[Draw]:
    """Draws of at most `size` points from each column, until every point is seen."""
    rng = np.random.default_rng(0)
    for rows, inside in grid_columns(plan, columns):
        order = rng.permutation(len(rows))
        for start in range(0, len(rows), size):
            chosen = order[max(0, min(start, len(rows) - size)) :][:size]
            yield rows[chosen], inside[chosen]


def single_draws(plan: np.ndarray, columns: Columns, size: int, rng: np.random.Generator) -> Iterator[Draw]:
    """One draw from each column that is large enough."""
    for rows, inside in grid_columns(plan, columns):
        if len(rows) >= columns.min_points:
            chosen = rng.permutation(len(rows))[:size]
            yield rows[chosen], inside[chosen]


def training_draws(
    surface: Surface, plan: np.ndarray, columns: Columns, size: int, rng: np.random.Generator
) -> Iterator[Draw]:
    """One pass of training draws over a scan."""
    if not columns.random:
        yield from single_draws(plan, columns, size, rng)
        return
    assert surface.labels is not None
    for _ in range(max(1, round(len(plan) / size))):
        for _ in range(TRIES):
            reach = np.abs(plan - plan[rng.integers(len(plan))]).max(axis=1)
            rows = np.flatnonzero(reach <= columns.width / 2 + columns.margin)
            points = surface.points[rows[reach[rows] <= columns.width / 2]]
            cells = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9) * OCCUPANCY_GRID
            occupied = len(np.unique(np.ravel_multi_index(tuple(cells.astype(np.intp).T), OCCUPANCY_GRID, "clip")))
            if (
                np.mean(surface.labels[rows] != UNLABELLED) >= ANNOTATED
                and occupied >= OCCUPIED * OCCUPANCY_GRID.prod()
            ):
                break
        rows = rng.permutation(rows)[:size]
        yield rows, reach[rows] <= columns.width / 2
