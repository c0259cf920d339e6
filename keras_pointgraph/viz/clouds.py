"""Still pictures of point clouds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.files import PathLike
from keras_pointgraph.viz import staging
from keras_pointgraph.viz.figures import PLAIN, finish, legend, new_figure
from keras_pointgraph.viz.inputs import Points, as_cloud, as_colors, as_labels, classes_present, per_point
from keras_pointgraph.viz.palette import GREY, class_colors
from keras_pointgraph.viz.raster import Raster, rasterize

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_POINTS = 400_000  # about one a pixel
_CORRECT, _WRONG, _UNSCORED = (0.82, 0.85, 0.88), (0.84, 0.1, 0.11), (0.6, 0.6, 0.6)


def plot(
    points: Points,
    labels: ArrayLike | None = None,
    class_names: Sequence[str] | None = None,
    *,
    values: ArrayLike | None = None,
    colors: ArrayLike | None = None,
    limits: tuple[float, float] | None = None,
    up: str = "z",
    hide: Sequence[str] = (),
    cutaway: bool | None = None,
    azimuth: float = staging.AZIMUTH,
    elevation: float | None = None,
    point_size: float = 1.0,
    title: str | None = None,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Figure:
    """Draw a cloud, coloured by `values`, `colors` or `labels`: the first of them that is given.

    With none of them, a PointCloud shows its own colours, or its own labels if it has no colours or `class_names`
    is given. Bare points are coloured by height. Missing points and far outliers are left out.

    Args:
        points: An (N, 3) array or a PointCloud.
        labels: (N,) class ids, -1 for unlabelled. The legend lists the classes drawn.
        class_names: The name of each id.
        values: (N,) numbers, drawn with a colour bar. Values of both signs get a scale centred on zero.
        colors: (N, 3) RGB, in 0-1 or 0-255.
        limits: The ends of the colour bar.
        up: The cloud's up axis: x, y, z, -x, -y or -z.
        hide: Names of classes to leave out.
        cutaway: Whether to take off the ceiling and the near walls. The default does so for a closed room.
        azimuth: The viewer's bearing about the up axis, in degrees.
        elevation: The viewer's angle above the horizon, in degrees. The default is 25, or 38 for a cutaway.
        point_size: A factor on the size of the dots, which suits the density.
        title: Text above the picture.
        ax: Ordinary 2D axes to draw in, such as those of `grid`.
        path: Where to save the figure: .png, .jpg, .svg or .pdf.
    """
    cloud = as_cloud(points)
    if ax is not None and ax.name == "3d":
        raise InputError("ax is a 3D axes, but plot does its own projection. Use viz.grid() or plt.subplots().")
    if values is None and colors is None and labels is None and (class_names is None or cloud.labels is None):
        colors = cloud.colors
    labels = cloud.labels if labels is None else labels
    ids = None if labels is None else as_labels(labels, class_names, len(cloud))
    numbers = None if values is None else per_point(values, "values", len(cloud))
    rgb = None if colors is None else as_colors(colors, len(cloud))

    rows, upright, raster = _view(
        cloud.points, up, _shown(ids, class_names, hide), cutaway, azimuth, elevation, point_size
    )
    entries = _entries(ids[rows], class_names) if ids is not None and numbers is None and rgb is None else []
    columns = -(-len(entries) // 20)
    if ax is None:
        width, height = _panel_size(raster)
        beside = max(columns * _column_width(entries), 1.5)
        ax = new_figure(1.3 * width + beside, 1.3 * height + 0.4, path).add_subplot()
    if numbers is not None:
        image = raster.paint(_color_bar(ax, numbers[rows], limits), shaded=False)  # shade would change the reading
    elif rgb is not None:
        image = raster.paint(rgb[rows])
    elif ids is not None:
        image = raster.paint(class_colors(ids[rows]))
        legend(ax, entries, loc="center left", bbox_to_anchor=(1, 0.5), ncols=columns)
    else:
        height_share = (upright[:, 2:] - upright[:, 2].min()) / (np.ptp(upright[:, 2]) or 1)
        image = raster.paint(np.array([0.1, 0.3, 0.55]) + height_share * [0.45, 0.48, 0.4])
    _show(ax, image, title)
    return finish(ax, path)


def compare(
    points: Points,
    truth: ArrayLike,
    predicted: ArrayLike,
    class_names: Sequence[str] | None = None,
    *,
    up: str = "z",
    hide: Sequence[str] = (),
    cutaway: bool | None = None,
    azimuth: float = staging.AZIMUTH,
    elevation: float | None = None,
    point_size: float = 1.0,
    path: PathLike | None = None,
) -> Figure:
    """Truth beside prediction beside errors. The options are `plot`'s, and `hide` goes by the truth.

    A point whose truth is -1 is not an error. The error rate counts every other point, drawn or not.
    """
    cloud = as_cloud(points)
    true = as_labels(truth, class_names, len(cloud), "true labels")
    guess = as_labels(predicted, class_names, len(cloud), "predicted labels")
    scored = true >= 0
    wrong = scored & (true != guess)
    rows, _, raster = _view(cloud.points, up, _shown(true, class_names, hide), cutaway, azimuth, elevation, point_size)

    entries = _entries(np.concatenate([true[rows], guess[rows]]), class_names)
    width, height = _panel_size(raster)
    across = max(3 * width, 7)
    columns = int(np.clip(across / _column_width(entries), 1, len(entries)))
    figure = new_figure(across, height + 0.7 + 0.22 * ((len(entries) - 1) // columns), path)
    axes = figure.subplots(1, 3)
    _show(axes[0], raster.paint(class_colors(true[rows])), "Truth")
    _show(axes[1], raster.paint(class_colors(guess[rows])), "Prediction")
    verdicts = np.array([_UNSCORED, _CORRECT, _WRONG])[scored[rows].astype(int) + wrong[rows]]
    title = f"Errors, in red: {wrong.sum() / scored.sum():.1%}" if scored.any() else "Errors: no truth"
    _show(axes[2], raster.paint(verdicts), title)
    legend(figure, entries, loc="outside lower center", ncols=columns)
    return finish(axes[0], path)


def grid(rows: int = 1, columns: int = 1, *, size: float = 3.6) -> tuple[Figure, np.ndarray]:
    """A figure and a flat array of its axes, row by row, for `plot(..., ax=)`. Each panel is `size` inches high.

    To save the whole figure, give `path` to the last `plot`.
    """
    if rows < 1 or columns < 1:
        raise InputError(f"A grid of {rows} by {columns} is empty. Ask for at least one row and one column.")
    axes = new_figure(1.15 * size * columns, size * rows).subplots(rows, columns, squeeze=False).ravel()
    for ax in axes:
        ax.set_axis_off()
    return finish(axes[0], None), axes


def _shown(ids: np.ndarray | None, class_names: Sequence[str] | None, hide: Sequence[str]) -> np.ndarray | None:
    hidden = [hide] if isinstance(hide, str) else [str(name) for name in hide]
    if not hidden:
        return None
    if ids is None:
        raise InputError("hide names classes, but there are no labels. Pass labels, or use cutaway=True.")
    names = classes_present(np.append(ids if class_names is None else np.arange(len(class_names)), -1), class_names)
    for name in hidden:
        if name not in names.values():
            raise unknown_name("class", name, names.values())
    return ~np.isin(ids, [i for i, name in names.items() if name in hidden])


def _view(
    points: np.ndarray,
    up: str,
    keep: np.ndarray | None,
    cutaway: bool | None,
    azimuth: float,
    elevation: float | None,
    point_size: float,
) -> tuple[np.ndarray, np.ndarray, Raster]:
    """The rows drawn, their upright points, and where they land in the picture."""
    rows, upright = staging.stage(points, up, _MAX_POINTS, keep)
    if cutaway is None:
        cutaway = staging.is_closed_room(upright)
    if cutaway and not (cut := staging.in_the_way(upright, azimuth)).all():
        rows, upright = rows[~cut], upright[~cut]
    if elevation is None:
        elevation = 38 if cutaway else 25
    return rows, upright, rasterize(upright @ staging.camera(azimuth, elevation).T, point_size)


def _panel_size(raster: Raster) -> tuple[float, float]:
    """Inches, in the picture's proportions."""
    height, width = raster.rows.shape
    scale = min(4.6 / width, 3.5 / height)
    return max(scale * width, 1.5), max(scale * height, 2.4)


def _entries(ids: np.ndarray, class_names: Sequence[str] | None) -> list[tuple[str, np.ndarray]]:
    return [(name, class_colors(i)) for i, name in classes_present(ids, class_names).items()]


def _column_width(entries: Sequence[tuple[str, np.ndarray]]) -> float:
    """Inches for one column of a legend, so that long names do not squeeze the picture."""
    return 0.5 + 0.075 * max((len(name) for name, _ in entries), default=0)


def _color_bar(ax: Axes, values: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
    """Add a colour bar, and return each value's colour on it. Missing values are grey."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    finite = np.isfinite(values)
    if limits is None:
        low, high = (values[finite].min(), values[finite].max()) if finite.any() else (0, 1)
        limits = (-max(-low, high), max(-low, high)) if low < 0 < high else (low, high)
    scale = ScalarMappable(Normalize(*limits), "coolwarm" if limits[0] == -limits[1] else "viridis")
    ax.figure.colorbar(scale, ax=ax, shrink=0.6, fraction=0.05, pad=0.03).ax.tick_params(labelsize=9)
    return np.where(finite[:, None], scale.to_rgba(values)[:, :3], GREY)


def _show(ax: Axes, image: np.ndarray, title: str | None) -> None:
    ax.imshow(image, origin="upper", aspect="equal")
    ax.set_axis_off()
    if title is not None:
        ax.set_title(title, **PLAIN)
