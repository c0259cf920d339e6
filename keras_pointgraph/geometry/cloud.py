"""The point cloud that every reader returns and every model takes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(eq=False, repr=False)
class PointCloud:
    """N points and what was measured at each."""

    points: np.ndarray  # (N, 3) float64; a row with NaN is a missing point
    colors: np.ndarray | None = None  # (N, 3) float32, 0-1
    normals: np.ndarray | None = None  # (N, 3) float32
    labels: np.ndarray | None = None  # (N,) integers
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    faces: np.ndarray | None = None  # (F, 3) triangles, for a mesh
    path: Path | None = None  # the file it was read from
    original: Any = None  # what its format's writer needs to give everything back

    def __len__(self) -> int:
        return len(self.points)

    @property
    def name(self) -> str:
        """What to call it in a message."""
        return str(self.path) if self.path else "the point cloud"
