"""The view that turns and zooms, in a notebook or as a page."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike, atomic
from keras_pointgraph.viz import staging
from keras_pointgraph.viz.inputs import Points, as_cloud, as_labels, classes_present, per_point
from keras_pointgraph.viz.palette import class_colors

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MAX_POINTS = 150_000
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head><meta charset="utf-8"><title>{title}</title><link rel="icon" href="data:,"></head>
<body style="margin: 0">{view}</body>
</html>
"""


def require_plotly() -> None:
    if importlib.util.find_spec("plotly") is None:
        raise InputError("The interactive view needs plotly. In the project's folder, run: pip install '.[view]'")


def interactive(
    points: Points,
    labels: ArrayLike | None = None,
    class_names: Sequence[str] | None = None,
    *,
    confidence: ArrayLike | None = None,
    up: str = "z",
    title: str | None = None,
    max_points: int = _MAX_POINTS,
    path: PathLike | None = None,
) -> Figure:
    """A plotly figure of a labelled cloud, thinned to `max_points`. It needs the `view` extra.

    Pointing at a point gives its class and `confidence`. Clicking a name in the legend hides or shows that class;
    a closed room starts with its ceiling hidden. A cloud with no labels is coloured by height.
    With `path`, it is also saved as a page that needs no network.
    """
    require_plotly()
    import plotly.graph_objects as go

    cloud = as_cloud(points)
    labels = cloud.labels if labels is None else labels
    ids = np.full(len(cloud), -1) if labels is None else as_labels(labels, class_names, len(cloud))
    sureness = None if confidence is None else per_point(confidence, "confidence", len(cloud))
    rows, upright = staging.stage(cloud.points, up, max_points, _thinned(cloud.points, ids, max_points))
    closed = staging.is_closed_room(upright)
    ceiling = staging.ceiling_and_floor(upright)[0] & closed

    figure = go.Figure()
    size = float(np.clip(200 / np.sqrt(len(rows)), 1.6, 3))
    for i, name in classes_present(ids[rows], class_names).items():
        members = ids[rows] == i
        x, y, z = upright[members].astype(np.float32).T
        color = "#" + np.round(255 * class_colors(i)).astype(np.uint8).tobytes().hex()
        figure.add_scatter3d(
            x=x,
            y=y,
            z=z,
            name=_plain(name),
            mode="markers",
            marker={"size": size, "color": z if labels is None else color, "colorscale": "Viridis"},
            visible="legendonly" if ceiling[members].mean() > 0.6 else True,
            customdata=None if sureness is None else sureness[rows[members]].astype(np.float32),
            hovertemplate="%{fullData.name}" + ("" if sureness is None else ": %{customdata:.0%}") + "<extra></extra>",
        )

    # Fixed ranges keep the scale equal, and keep the view still when a class is hidden.
    margin = 0.02 * (np.ptp(upright, axis=0).max() or 1)
    low, high = upright.min(axis=0) - margin, upright.max(axis=0) + margin
    eye = 1.5 * staging.camera(staging.AZIMUTH, 55 if closed else 25)[2]
    scene = {
        f"{axis}axis": {"range": [low[k], high[k]], "visible": False, "showspikes": False}
        for k, axis in enumerate("xyz")
    }
    figure.update_layout(
        template="none",
        title=None if title is None else _plain(title),
        scene=scene,
        scene_aspectmode="manual",
        scene_aspectratio=dict(zip("xyz", 1.1 * (high - low) / np.linalg.norm(high - low), strict=True)),
        scene_camera_eye=dict(zip("xyz", eye, strict=True)),
        showlegend=labels is not None,
        legend={"itemsizing": "constant", "y": 0.5},
        modebar_remove=["sendChartToCloud"],  # one click would offer to upload the user's scan
        margin={"l": 0, "r": 0, "b": 0, "t": 0 if title is None else 50},
    )
    if path is not None:
        view = figure.to_html(full_html=False, default_height="100vh", config={"displaylogo": False})
        with atomic(path) as scratch:
            scratch.write_text(_PAGE.format(title=escape(title or Path(path).stem), view=view), encoding="utf-8")
    return figure.update_layout(height=600)  # for a notebook; the page fills its window


def _thinned(points: np.ndarray, ids: np.ndarray, limit: int) -> np.ndarray | None:
    """Which points to keep: a tenth of the budget is shared equally, so that rare classes survive."""
    if limit < 1:
        raise InputError(f"max_points is {limit}. Give at least 1.")
    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(rows) <= limit:
        return None
    _, classes, counts = np.unique(ids[rows], return_inverse=True, return_counts=True)
    weight = 0.1 / (len(counts) * counts) + 0.9 / len(rows)
    lots = np.random.default_rng(0).random(len(rows)) / weight[classes]
    keep = np.zeros(len(ids), bool)
    keep[rows[np.argpartition(lots, limit)[:limit]]] = True
    return keep


def _plain(text: str) -> str:
    """Text that plotly shows as typed: it would read tags, `%{...}` templates and `$...$` formulas."""
    return "".join(f"&#{ord(letter)};" if letter in "&<>%$" else letter for letter in str(text))
