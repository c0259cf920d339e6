"""`list` and `info`."""

from pathlib import Path
from typing import Annotated

import typer

import keras_pointgraph as kpg

Columns = Annotated[str | None, typer.Option(help='A text file\'s columns, such as "x y z _ red green blue".')]
SCORE_NAMES = {"instance_miou": "instance mIoU", "class_miou": "class mIoU", "miou": "mIoU"}


def score_name(key: str) -> str:
    return SCORE_NAMES.get(key, key.replace("_", " "))


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def list_presets() -> None:
    """Show the named models."""
    rows = [["name", "task", "data set", "parameters", "test scores"]]
    for preset in kpg.zoo.list_presets():
        scores = ", ".join(f"{value:.1f} {score_name(name)}" for name, value in list(preset.scores.items())[:2])
        note = scores if preset.has_weights else "a recipe without weights"
        rows.append([preset.name, preset.task, preset.dataset, f"{preset.parameters:,}", note])
    print_table(rows)
    print("\nThe weights are for non-commercial research and education, like their data.")


def info(file: Path, columns: Columns = None) -> None:
    """Show a file's point count, extent, spacing and channels."""
    import numpy as np

    from keras_pointgraph.geometry.spacing import typical_spacing

    cloud = kpg.read(file, columns)
    missing = np.isnan(cloud.points.sum(axis=1))
    points = cloud.points[~missing] if missing.any() else cloud.points
    rows = [["points", f"{len(cloud):,}" + (f" ({missing.sum():,} without coordinates)" if missing.any() else "")]]
    rows += [] if cloud.faces is None else [["faces", f"{len(cloud.faces):,}"]]
    if len(points):
        low, high = (np.array([extreme(axis) for axis in points.T]) for extreme in (np.min, np.max))
        rows.append(["extent", " x ".join(f"{length:.5g}" for length in high - low)])
        rows.append(["corner", ", ".join(f"{value:.10g}" for value in low)])
        rows.append(["spacing", f"about {typical_spacing(points):.2g}"])
    channels = [name for name in ("colors", "normals", "labels") if getattr(cloud, name) is not None]
    fields = [name if name.isprintable() else repr(name) for name in cloud.attributes]
    print_table([*rows, ["channels", ", ".join(["xyz", *channels, *fields])]])
