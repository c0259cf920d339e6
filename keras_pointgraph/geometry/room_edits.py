"""Changes to training scans that make views of furnished rooms more like whole rooms."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.scenes import ground_plan
from keras_pointgraph.geometry.surface import Surface
from keras_pointgraph.spec import NO_COLOR, InputSpec

FLUSH = 0.06  # in metres, as are the next two
ROOM_HEIGHTS = (2.2, 3.0)
ROUGHEST = 0.01
PLANE_POINTS = 100  # enough to tell a floor's or a ceiling's level and tilt


def require_room(spec: InputSpec, names: Sequence[str]) -> None:
    """Refuse a model whose scans these changes cannot be made to."""
    cure = "Leave `wall_hangings` and `closed_share` out"
    if spec.task != "scene" or set(spec.channels) - {"colors"}:
        raise InputError(f"{cure}: they are for scans with no channel but colour.")
    if missing := [name for name in names if name not in spec.class_names]:
        raise InputError(f"{cure}: the model has no class {missing[0]!r}.")


def bare_walls(surface: Surface, spec: InputSpec, hangings: Sequence[str], rng: np.random.Generator) -> Surface:
    """The scan with wall, in the nearest wall's colour, where one of these classes lies flush with a wall.

    In furnished rooms, the middle of a large flat surface is often a picture or a board, and a network learns to expect
    one there. Only colour tells the two apart, so half of the results have none.
    """
    assert surface.labels is not None
    wall = spec.class_names.index("wall")
    walls = np.flatnonzero(surface.labels == wall)
    rows = np.flatnonzero(np.isin(surface.labels, [spec.class_names.index(name) for name in hangings]))
    if not len(walls):
        return surface
    plan = ground_plan(surface.points, spec)  # seen from above, a hanging falls on the wall over and under it
    rows = rows[np.isfinite(KDTree(plan[walls]).query(plan[rows], distance_upper_bound=FLUSH)[0])]
    nearest = walls[KDTree(surface.points[walls]).query(surface.points[rows])[1]]
    features, labels = surface.features.copy(), surface.labels.copy()
    features[rows], labels[rows] = features[nearest], wall
    if rng.random() < 0.5:
        features[:] = NO_COLOR
    return Surface(surface.points, features, labels)


def closed_room(surface: Surface, spec: InputSpec, rng: np.random.Generator) -> Surface:
    """A view of part of a room, with a flat ceiling over all of it and, if it shows some floor, floor under it.

    Few single views show much ceiling. A network takes it for a sign of those few rooms, and mislabels walls under it.
    """
    assert surface.labels is not None
    up, plan = "xyz".index(spec.up), ground_plan(surface.points, spec)
    heights, middle = surface.points[:, up], plan.mean(axis=0)
    parts = [surface]
    for name in ("floor", "ceiling"):
        number = spec.class_names.index(name)
        seen = np.flatnonzero(surface.labels == number)
        spots = middle + np.sqrt(rng.random((len(plan), 1))) * (plan - middle)
        features = np.full_like(surface.features, NO_COLOR)
        if len(seen) > PLANE_POINTS:
            slope = np.linalg.lstsq(np.c_[plan[seen], np.ones(len(seen))], heights[seen])[0]
            level = spots @ slope[:2] + slope[2]
            features[:] = np.median(surface.features[seen], axis=0)
        elif name == "ceiling":
            level = np.full(len(spots), max(np.quantile(heights, 0.99), heights.min() + rng.uniform(*ROOM_HEIGHTS)))
            if (surface.features != NO_COLOR).any():
                features[:] = rng.uniform(0.5, 1.0)
        else:
            continue
        points = np.insert(spots, up, level + rng.normal(0, rng.uniform(0, ROUGHEST), len(spots)), axis=1)
        parts.append(Surface(points, features, np.full(len(spots), number, np.int32)))
    return Surface(*(np.concatenate([getattr(p, n) for p in parts]) for n in ("points", "features", "labels")))
