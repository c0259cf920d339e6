"""A small depth-buffer renderer. Unlike a 3D scatter plot, it hides what is behind and is quick on dense scans."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, grey_closing

_SIDE = 900  # pixels along the picture's longer side
_MAX_RADIUS = 7.0
_DENSE = 10_000  # from this many points, a cloud is drawn as surfaces rather than dots


@dataclass
class Raster:
    """Which point each pixel shows, so that one view can be painted several ways."""

    rows: np.ndarray  # (H, W), top row first; -1 is background
    light: np.ndarray  # (H, W), 0-1

    def paint(self, colors: np.ndarray, shaded: bool = True) -> np.ndarray:
        """An RGBA image, from a colour for each point."""
        rgb = colors[self.rows] * (self.light[..., None] if shaded else 1)
        return np.round(255 * np.dstack([rgb, self.rows >= 0])).astype(np.uint8)


def rasterize(view: np.ndarray, point_size: float = 1.0) -> Raster:
    """Draw a disc for each row of (right, up, towards the viewer), with one scale for all three."""
    view = view - view.min(axis=0)
    view *= _SIDE / (view[:, :2].max() or 1)
    radius = max(point_size * _radius(view), 1.0)
    reach = int(radius)
    margin = 2 * reach + 2
    x, y = np.round(view[:, :2]).astype(int).T + margin
    width, height = x.max() + margin + 1, y.max() + margin + 1

    order = np.argsort(view[:, 2])
    pixels, ranks = (y * width + x)[order], np.arange(len(order))
    nearest = np.full(height * width, -1)
    for dy, dx in np.argwhere(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius) - reach:
        np.maximum.at(nearest, pixels + dy * width + dx, ranks)
    nearest = nearest.reshape(height, width)[::-1]
    if len(view) >= _DENSE and point_size >= 1:  # random samples leave pinholes, which would look like a white class
        closed = grey_closing(nearest, min(2 * reach + 1, 7), mode="constant", cval=-1)  # wider gaps are real
        nearest = np.where(nearest < 0, closed, nearest)
    rows = np.where(nearest < 0, -1, order[nearest])
    return Raster(rows, _light(view[rows, 2].astype(np.float32), rows >= 0, radius))


def _radius(view: np.ndarray) -> float:
    """Large enough for the discs to close a scan's surfaces; a sparse object stays a set of dots."""
    cell = 15
    covered = len(np.unique((view[:, :2] // cell).astype(int) @ [_SIDE, 1])) * cell**2
    return float(np.clip(np.sqrt(2.2 * covered / len(view)), 1.5, _MAX_RADIUS))


def _light(depth: np.ndarray, drawn: np.ndarray, radius: float) -> np.ndarray:
    """Shading from depth alone, so that surfaces of one colour keep their shape."""

    def blurred(sigma: float) -> np.ndarray:
        total, weight = (gaussian_filter(a, sigma, truncate=2.5) for a in (depth * drawn, drawn.astype(np.float32)))
        return total / np.maximum(weight, 1e-6)

    surface = blurred(1.5 * radius)
    down, across = np.gradient(surface)
    facing = (0.75 + 0.35 * across + 0.55 * down) / np.sqrt(1 + across**2 + down**2)  # lit from the upper left
    recess = np.clip((blurred(14) - depth - radius) / 60, 0, 1)  # deeper than its surroundings
    return (0.82 + 0.18 * np.clip(facing / 0.9, 0, 1)) * (1 - 0.28 * recess)
