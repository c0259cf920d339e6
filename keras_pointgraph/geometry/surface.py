"""From a user's cloud to the points and channels that a spec asks for."""

from dataclasses import dataclass

import numpy as np

from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.spec import NO_COLOR, UNLABELLED, InputSpec

UP_AXES = ("x", "y", "z", "-x", "-y", "-z")
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "in": 0.0254, "ft": 0.3048, "us-ft": 1200 / 3937}
ORIGIN_PILE = 16  # so many rows of (0, 0, 0) are a scanner's missing returns
MESH_POINTS = 2048
MOST_MESH_POINTS = 20_000_000


@dataclass
class Surface:
    """Points (N, 3) in the model's axes, with their features (N, F) and, in training, labels (N,)."""

    points: np.ndarray
    features: np.ndarray
    labels: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: np.ndarray | slice) -> Surface:
        return Surface(self.points[rows], self.features[rows], None if self.labels is None else self.labels[rows])


def turn_up(vectors: np.ndarray, up: str, wanted: str) -> np.ndarray:
    """Rotate (N, 3) vectors so that the axis `up`, such as "y" or "-z", lies along the axis `wanted`."""
    if up not in UP_AXES:
        raise unknown_name("up axis", up, UP_AXES)
    if up == wanted:
        return vectors
    axis = "xyz".index(up[-1])
    if up.startswith("-"):
        vectors = vectors * np.where(np.arange(3) == (axis + 1) % 3, 1, -1).astype(vectors.dtype)
    return np.roll(vectors, "xyz".index(wanted) - axis, axis=1)


def rank(points: np.ndarray) -> np.ndarray:
    """A number for each point that sorts a cloud alike whatever its row order, position and scale."""
    return points[:, 0] * 0.7548776662466927 + points[:, 1] * 0.5698402909980532 + points[:, 2] * 0.3247179572447460


def model_points(cloud: PointCloud, spec: InputSpec, up: str | None = None, unit: str | float = "m") -> np.ndarray:
    """Every row of the cloud in metres and in the spec's axes."""
    if isinstance(unit, str) and unit not in METRES:
        raise unknown_name("unit", unit, METRES)
    factor = METRES[unit] if isinstance(unit, str) else float(unit)
    if not 0 < factor < np.inf:
        raise InputError(f"`unit` must be a name or a positive number of metres, not {unit}.")
    points = turn_up(cloud.points, up or spec.up, spec.up)
    return points if factor == 1 else points * factor


def measured_surface(cloud: PointCloud, points: np.ndarray, spec: InputSpec, up: str | None = None) -> Surface:
    """The real points among `points`, the cloud's `model_points`; for a mesh, a sample of its faces by area."""
    normals = None if cloud.normals is None else turn_up(cloud.normals, up or spec.up, spec.up)
    colors, labels = cloud.colors, cloud.labels
    if cloud.faces is not None and (sample := _sample_faces(points, cloud.faces, spec)):
        corners, shares, normals = sample
        points = np.einsum("nc,ncd->nd", shares, points[corners])
        colors = None if colors is None else np.einsum("nc,ncd->nd", shares, colors[corners])
        labels = None if labels is None else labels[corners[np.arange(len(corners)), shares.argmax(axis=1)]]
    real = ~np.isnan(points[:, 0] + points[:, 1] + points[:, 2])
    if not real.any():
        raise InputError(f"{cloud.name} has no points with coordinates. Check the file's x, y and z.")
    at_origin = (points[:, 0] == 0) & (points[:, 1] == 0) & (points[:, 2] == 0)
    if ORIGIN_PILE <= at_origin.sum() < real.sum():
        real &= ~at_origin
    rows = slice(None) if real.all() else real
    points = points[rows]

    features = [np.empty((len(points), 0), np.float32)]
    for channel in spec.channels:
        if channel == "position":
            features.append((points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9))
        elif channel == "colors":
            features.append(np.broadcast_to(np.float32(NO_COLOR), points.shape) if colors is None else colors[rows])
        elif normals is None:
            raise InputError(
                f"{cloud.name} has no normals, which this model needs. Give a mesh or a file with normals."
            )
        else:
            features.append(np.nan_to_num(normals[rows]))
    joined = np.concatenate(features, axis=1, dtype=np.float32)
    return Surface(points, joined, None if labels is None else np.maximum(labels[rows], UNLABELLED).astype(np.int32))


def _sample_faces(points: np.ndarray, faces: np.ndarray, spec: InputSpec) -> tuple[np.ndarray, ...]:
    """Each sample's corners (S, 3), barycentric shares (S, 3) and normal; nothing if the faces have no area."""
    # Faces and corners go in a standard order, so that the file's order does not matter.
    ranks = rank(points)[faces]
    order = np.argsort(ranks.sum(axis=1))
    faces, ranks = faces[order], ranks[order]
    normals = np.cross(points[faces[:, 1]] - points[faces[:, 0]], points[faces[:, 2]] - points[faces[:, 0]])
    doubled_areas = np.nan_to_num(np.linalg.norm(normals, axis=1))
    total = doubled_areas.sum()
    if not total > 0:
        return ()
    count = MESH_POINTS
    if spec.task == "scene":  # a few points to a voxel
        count = int(np.clip(2 * total / (spec.voxel or 0.05) ** 2, spec.max_points + 1, MOST_MESH_POINTS))
    chosen = np.searchsorted(np.cumsum(doubled_areas), (np.arange(count) + 0.5) * (total / count))
    corners = np.take_along_axis(faces[chosen], np.argsort(ranks[chosen], axis=1), axis=1)
    shares = np.random.default_rng(0).dirichlet(np.ones(3), count)
    return corners, shares, normals[chosen] / doubled_areas[chosen, None]
