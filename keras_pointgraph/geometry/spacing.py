"""How far apart a cloud's points are. It avoids SciPy, whose import takes longer than the answer."""

import numpy as np

PATCHES, PATCH_POINTS, PROBES = 6, 2000, 50


def typical_spacing(points: np.ndarray) -> float:
    """The median distance to the nearest other position, in a few patches of finite points (N, 3)."""
    rng, found = np.random.default_rng(0), []
    for center in points[rng.integers(len(points), size=PATCHES)]:
        offsets = points - center
        squares = np.einsum("nd,nd->n", offsets, offsets)
        rows = np.argpartition(squares, min(PATCH_POINTS, len(points) - 1))[:PATCH_POINTS]
        patch = offsets[rows[np.argsort(squares[rows])]]
        probes = patch[rng.integers(len(patch) // 2 + 1, size=PROBES)]  # the inner half has all its neighbours
        gaps = sum((probes[:, None, axis] - patch[:, axis]) ** 2 for axis in range(3))
        found.append(np.where(gaps, gaps, np.inf).min(axis=1))
    nearest = np.concatenate(found)
    return float(np.sqrt(np.median(nearest[nearest < np.inf]))) if nearest.min() < np.inf else 0.0
