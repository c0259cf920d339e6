"""Sampling single objects."""

import numpy as np

from keras_pointgraph.geometry.surface import Surface, rank
from keras_pointgraph.spec import InputSpec

STRAY_SHARE = 0.05  # at most this share of an object's points can be strays
STRAY_GAP = 2.0  # a stray is this many times as far from the middle as every point of the object


def distinct(surface: Surface) -> Surface:
    """One point for each position, in an order that does not depend on the rows'."""
    return surface[np.unique(rank(surface.points - surface.points[0]), return_index=True)[1]]


def object_sample(surface: Surface, spec: InputSpec) -> tuple[Surface, np.ndarray]:
    """At most `max_points` distinct points without strays, as float32 about an origin, and that origin."""
    surface = distinct(surface)
    origin = np.median(surface.points, axis=0)
    radii = np.linalg.norm(surface.points - origin, axis=1)
    outer = np.sort(radii)[-1 - int(STRAY_SHARE * len(radii)) :]
    gaps = np.flatnonzero(outer[1:] > STRAY_GAP * outer[:-1])
    if len(gaps):
        surface = surface[radii <= outer[gaps[0]]]
    if len(surface) > spec.max_points:
        surface = surface[np.linspace(0, len(surface) - 1, spec.max_points).astype(np.intp)]
    return Surface((surface.points - origin).astype(np.float32), surface.features, surface.labels), origin


def draw(surface: Surface, spec: InputSpec, rng: np.random.Generator, vary: bool) -> Surface:
    """`sample_points` random points, then `support_points` more. Too few are repeated.

    With `vary`, a quarter of the draws come from a sparser cloud.
    """
    wanted = spec.sample_points + spec.support_points
    available = min(len(surface), wanted)
    if vary and spec.support_points and rng.random() < 0.25:
        available = min(available, int(spec.sample_points * (wanted / spec.sample_points) ** rng.random()))
    return surface[np.resize(rng.permutation(len(surface))[:available], wanted)]
