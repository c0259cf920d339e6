"""Charts of scores and of training."""

from __future__ import annotations

import csv
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike
from keras_pointgraph.viz.figures import PLAIN, finish, legend, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SPLITS = [("training", "", "#096dc7"), ("validation", "val_", "#c86207")]


def confusion(
    matrix: ArrayLike, class_names: Sequence[str], *, title: str | None = None, path: PathLike | None = None
) -> Figure:
    """A confusion matrix of counts, with truth in the rows, drawn as percentages of each row."""
    counts, size = np.asarray(matrix, float), len(class_names)
    if counts.shape != (size, size) or not size:
        raise InputError(
            f"The matrix has shape {counts.shape} for {size} class names. Give a row and column per class."
        )
    totals = counts.sum(axis=1, keepdims=True)
    percent = 100 * counts / np.where(totals > 0, totals, np.nan)

    side = min(2.6 + 0.3 * size, 12)
    font = min(9, 400 / size)
    ax = new_figure(side + 1, side, path).add_subplot()
    image = ax.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    ax.set_facecolor("0.85")  # shows through the row of a class with no true points
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label="% of the true class")
    ax.set_xticks(range(size), class_names, rotation=45, ha="right", rotation_mode="anchor", size=font, **PLAIN)
    ax.set_yticks(range(size), class_names, size=font, **PLAIN)
    ax.set(xlabel="Prediction", ylabel="Truth")
    ax.set_title(title or "", **PLAIN)
    ax.tick_params(length=0)
    for row, column in np.argwhere(percent >= 1):
        share = percent[row, column]
        ink = "white" if share > 55 else "black"
        ax.text(column, row, f"{share:.0f}", ha="center", va="center", size=font - 1, color=ink, in_layout=False)
    return finish(ax, path)


def curves(history: Any, *, path: PathLike | None = None) -> Figure:
    """Training curves: a panel for each quantity, with `x` and `val_x` together. Missing values are skipped.

    `history` is a Keras History, a dict of lists, or the path of a CSV log with an `epoch` column.
    """
    columns = {name: np.array([_number(cell) for cell in cells]) for name, cells in _columns(history).items()}
    epochs = columns.pop("epoch", np.array([]))
    columns.pop("seconds", None)  # a run's clock is no curve
    columns = {name: values for name, values in columns.items() if np.isfinite(values).any()}
    quantities = sorted(dict.fromkeys(name.removeprefix("val_") for name in columns), key=lambda name: name != "loss")
    if not quantities:
        raise InputError("The history has no numbers to draw. Train for at least one epoch first.")
    length = max(map(len, columns.values()))
    epochs = epochs if len(epochs) >= length else np.arange(length)

    across = 2 if len(quantities) == 4 else min(len(quantities), 3)
    down = -(-len(quantities) // across)
    figure = new_figure(3.8 * across, 2.7 * down + 0.3, path)
    drawn = {}
    for place, quantity in enumerate(quantities, 1):
        ax = figure.add_subplot(down, across, place, sharex=figure.axes[0] if figure.axes else None)
        for split, prefix, color in _SPLITS:
            if (values := columns.get(prefix + quantity)) is not None:
                known = np.flatnonzero(np.isfinite(values))
                x = epochs[known]
                if len(values) < length and prefix:  # with validation_freq, a History holds only the epochs scored
                    x = epochs[(known + 1) * (length // len(values)) - 1]
                ax.plot(x, values[known], color=color, marker="." if len(known) < 25 else "")
                drawn[split] = color
        ax.set_title(quantity, **PLAIN)
        if place > len(quantities) - across:
            ax.set_xlabel("epoch")
        ax.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=6)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
    legend(figure, list(drawn.items()), loc="outside lower center", ncols=2)
    return finish(ax, path)


def _columns(history: Any) -> Mapping[str, Sequence[Any]]:
    if isinstance(history, str | os.PathLike):
        try:
            with Path(history).expanduser().open(newline="", encoding="utf-8-sig") as file:
                rows = list(reader := csv.DictReader(file))
                names = reader.fieldnames or []
        except (OSError, UnicodeError, csv.Error) as error:
            raise InputError(f"{history}: cannot read it: {error}. Give the path of a CSV training log.") from error
        if "epoch" not in names:
            raise InputError(f"{history}: line 1 names no epoch column. Give a log such as Keras' CSVLogger writes.")
        return {name: [row[name] for row in rows] for name in names}
    if isinstance(history, Mapping):
        return history
    if hasattr(history, "history"):
        return {"epoch": getattr(history, "epoch", []), **history.history}
    raise InputError(f"Cannot draw curves from a {type(history).__name__}. Give a History, a dict of lists or a path.")


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except TypeError, ValueError:
        return np.nan
