"""Making, labelling and handing back matplotlib figures, the same way in scripts, notebooks and servers."""

from __future__ import annotations

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike, atomic

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # for users' text, where "$" is a dollar sign
_OPEN: WeakSet[Figure] = WeakSet()  # figures made here that pyplot holds


def new_figure(width: float, height: float, path: PathLike | None = None) -> Figure:
    """A figure for `plt.show()` or, when it is bound for a file, one that needs no display and that nothing holds."""
    if path is not None:
        from matplotlib.figure import Figure

        return Figure((width, height), layout="constrained")
    import matplotlib.pyplot as plt

    figure = plt.figure(figsize=(width, height), layout="constrained")
    _OPEN.add(figure)
    return figure


def finish(ax: Axes, path: PathLike | None) -> Figure:
    """Save the figure that holds `ax` if there is a path, and make it display once in a notebook."""
    figure = ax.figure.figure  # past any subfigure
    if path is not None:
        formats = figure.canvas.get_supported_filetypes()
        if Path(path).suffix[1:].lower() not in formats:
            raise InputError(f"{path}: not a picture format. End the name with .png, .jpg, .svg or .pdf.")
        with atomic(path) as scratch:
            figure.savefig(scratch, dpi=150, bbox_inches="tight")
        if figure in _OPEN:
            import matplotlib.pyplot as plt

            plt.close(figure)
    vars(figure)["_repr_mimebundle_"] = partial(_display, figure)
    return figure


def legend(owner: Axes | Figure, entries: Sequence[tuple[str, Any]], **options: Any) -> None:
    """A dot and a name for each (name, colour)."""
    from matplotlib.lines import Line2D

    dots = [Line2D([], [], color=color, marker="o", markersize=8, linestyle="") for _, color in entries]
    box = owner.legend(
        dots, ["-"] * len(dots), frameon=False, fontsize=9, handletextpad=0.2, columnspacing=1, **options
    )
    # Named afterwards, because a legend drops labels that start with an underscore.
    for text, (name, _) in zip(box.get_texts(), entries, strict=True):
        text.set(text=name, **PLAIN)


def _display(figure: Figure, **_: Any) -> dict[str, bytes]:
    """IPython calls this for a cell's last expression."""
    import matplotlib.pyplot as plt

    if figure.canvas.manager is None:  # pyplot never saw it, so IPython may not know how to draw it
        png = io.BytesIO()
        figure.savefig(png, format="png", bbox_inches="tight")
        return {"image/png": png.getvalue()}
    if "inline" in plt.get_backend():
        plt.close(figure)  # or the end of the cell would show it again
    return {}
