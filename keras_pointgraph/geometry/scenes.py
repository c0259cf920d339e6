"""Cutting scans into tiles, for training and for prediction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry import columns
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.geometry.objects import distinct
from keras_pointgraph.geometry.surface import Surface, measured_surface, model_points
from keras_pointgraph.geometry.voxels import thin, without_strays
from keras_pointgraph.spec import UNLABELLED, InputSpec

STRAY_CELL = 10  # in voxels
WIDEST_SPACING = 8  # in voxels
PROBE_POINTS = 4000
COVERED = 0.8  # every point lies within this share of some tile's radius


@dataclass
class Tile:
    """Rows of a thinned scan, and how far each one's prediction is trusted."""

    rows: np.ndarray
    weights: np.ndarray


def ground_plan(points: np.ndarray, spec: InputSpec) -> np.ndarray:
    """The two horizontal coordinates."""
    return np.delete(points, "xyz".index(spec.up), axis=1)


def require_metres(surface: Surface, spec: InputSpec, name: str) -> None:
    """Refuse a scan whose size or spacing is implausible for the model."""
    probe = surface.points[:: max(1, len(surface) // PROBE_POINTS)]
    share = len(probe) / len(surface)
    probe = distinct(Surface(probe, probe[:, :0])).points
    if len(probe) < 32:
        return
    extent = np.subtract(*np.quantile(probe, [0.95, 0.05], axis=0))
    height, width = extent["xyz".index(spec.up)], ground_plan(extent[None], spec).max()
    # On a surface, spacing falls with the square root of the count.
    spacing = np.median(KDTree(probe).query(probe[::10], k=[2])[0]) * np.sqrt(share)
    cure = "If it is not in metres, pass `unit` (--unit), such as unit='mm'; project longitude and latitude first."
    if width < 2 * spec.voxel:
        raise InputError(f"{name} is only {width:.3g} m wide, too small for this model. {cure}")
    if spec.max_height and height > spec.max_height:
        raise InputError(f"{name} is {height:.4g} m tall, but this model expects {spec.max_height:g} m at most. {cure}")
    if spec.voxel and spacing > WIDEST_SPACING * spec.voxel:
        raise InputError(f"{name} has points {spacing:.3g} m apart, but this model expects {spec.voxel:g} m. {cure}")


def cleaned_scene(surface: Surface, spec: InputSpec) -> Surface:
    """The scan without strays, which would shift the voxel grid and the tiles' lowest point."""
    return without_strays(surface, STRAY_CELL * (spec.voxel or 0.1))


def cut_scan(
    cloud: PointCloud, spec: InputSpec, up: str | None = None, unit: str | float = "m"
) -> tuple[Surface, Iterator[Tile]]:
    """A scan as a scene model sees it: its thinned points in metres, and the tiles that cover them.

    Neither depends on the order of the rows. A scan of up to `max_points` is not thinned, and is one tile.

    >>> scan, tiles = cut_scan(kpg.geometry.generated.room(50_000), kpg.zoo.load("ps2net_nyu").spec)
    >>> scan[next(tiles).rows].points.shape
    (1536, 3)
    """
    surface = measured_surface(cloud, model_points(cloud, spec, up, unit), spec, up)
    surface.labels = None
    require_metres(surface, spec, cloud.name)
    surface = cleaned_scene(surface, spec)
    whole = len(surface) <= spec.max_points
    scan = thin(surface, spec.voxel) if spec.voxel and not whole else distinct(surface)
    return scan, tiles(scan.points, spec, whole)


def tiles(points: np.ndarray, spec: InputSpec, whole: bool) -> Iterator[Tile]:
    """Overlapping tiles that cover every point. With `whole`, the scan is small enough to be one."""
    plan = ground_plan(points, spec)
    if spec.columns is not None and not (whole and np.ptp(plan, axis=0).max() <= spec.columns.width):
        for rows, inside in columns.covering_draws(plan, spec.columns, spec.sample_points):
            yield Tile(rows, inside.astype(np.float32))
    elif whole or len(points) <= spec.sample_points:
        yield Tile(np.arange(len(points)), np.ones(len(points), np.float32))
    else:
        tree, covered = KDTree(plan), np.zeros(len(points), bool)
        for center in range(len(points)):
            if not covered[center]:
                distances, rows = tree.query(plan[center], k=spec.sample_points)
                rows[0] = rows[0] if center in rows else center
                reach = distances / (distances[-1] or 1.0)
                covered[rows[reach <= COVERED]] = True
                # Weights fade to nothing at the rim, so tiles meet without seams.
                yield Tile(rows, (1.001 - reach**2).astype(np.float32))


def training_crops(
    surface: Surface, spec: InputSpec, rng: np.random.Generator, vary: bool, balance: float = 0.0
) -> Iterator[Surface]:
    """Random tiles of at most `sample_points` that hold about as many points as the thinned scan.

    With `vary`, the density changes from call to call. `balance`, from 0 to 1, centres more tiles on rare classes.
    """
    assert surface.labels is not None
    if spec.voxel:
        if vary and rng.random() < 0.2:
            surface = surface[rng.permutation(len(surface))[: 1 + int(len(surface) * rng.uniform(0.15, 0.6))]]
        surface = thin(surface, spec.voxel * (np.exp(np.clip(rng.normal(0, 0.2), -0.6, 0.6)) if vary else 1), rng)
    assert surface.labels is not None
    plan = ground_plan(surface.points, spec)
    if spec.columns is not None:
        for rows, inside in columns.training_draws(surface, plan, spec.columns, spec.sample_points, rng):
            crop = surface[rows]
            yield Surface(crop.points, crop.features, np.where(inside, surface.labels[rows], UNLABELLED))
        return
    if len(surface) <= spec.sample_points:
        yield surface[rng.permutation(len(surface))]
        return
    sizes = np.bincount(surface.labels + 1)[surface.labels + 1].astype(float)
    chances = np.where(surface.labels == UNLABELLED, 1e-9 / len(surface), sizes**-balance)
    count = round(np.count_nonzero(surface.labels != UNLABELLED) / spec.sample_points)
    tree = KDTree(plan)
    for center in rng.choice(len(surface), max(1, count), p=chances / chances.sum()):
        yield surface[tree.query(plan[center], k=spec.sample_points)[1]]
