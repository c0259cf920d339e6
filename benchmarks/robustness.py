"""How the object presets cope with noise, missing points, turns and an unknown category, on test shapes.

python -m benchmarks.robustness SHAPENET_PART MODELNET40
"""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import typer
from scipy.spatial.transform import Rotation

import keras_pointgraph as kpg
from benchmarks.pages import replace_section, table
from keras_pointgraph.cli.process import keep_freed_memory

PART_SHAPES, CLASSIFIED_SHAPES = 300, 600
SEGMENTERS = ("pointgraph_shapenet", "rgcnn_shapenet")
CHANGES: dict[str, dict[str, Any]] = {
    "none": {},
    "turned at random about the up axis": {"turn": True},
    **{f"noise, σ = {noise}": {"noise": noise} for noise in (0.02, 0.05, 0.1, 0.2)},
    **{f"{share:.0%} of the points dropped": {"dropped": share} for share in (0.5, 0.75, 0.85, 0.95)},
}


def changed(cloud: kpg.PointCloud, up: str, seed: int, turn: bool = False, noise: float = 0, dropped: float = 0) -> Any:
    """Noise is that of a shape scaled to the unit sphere."""
    rng = np.random.default_rng(seed)
    kept = rng.permutation(len(cloud))[round(dropped * len(cloud)) :]
    radius = np.linalg.norm(cloud.points - cloud.points.mean(axis=0), axis=1).max()
    points = cloud.points[kept] + rng.normal(0, noise * radius, (len(kept), 3))
    points = Rotation.from_euler(up, turn * rng.uniform(0, 2 * np.pi)).apply(points)
    return kpg.PointCloud(points, labels=None if cloud.labels is None else cloud.labels[kept])


def scores(model: kpg.models.PointModel, data: kpg.datasets.Dataset, split: str, count: int) -> list[float]:
    """The headline score of the split's first shapes, under each of the changes."""
    examples, found = list(itertools.islice(data.examples(split), count)), []
    labels = [example.group for example in examples] if model.spec.task == "classification" else None
    for change in CHANGES.values():
        clouds = [changed(example.cloud, model.spec.up, seed, **change) for seed, example in enumerate(examples)]
        altered = kpg.datasets.from_arrays(clouds, labels, model.spec.class_names, splits=["val"] * len(clouds))
        found.append(next(iter(kpg.evaluate(model, altered, "val", progress=False).summary.values())))
    return found


def table_of(columns: dict[str, list[float]]) -> str:
    rows = zip(CHANGES, *columns.values(), strict=True)
    return table(["Change", *columns], [[change, *(f"{value:.1f}" for value in values)] for change, *values in rows])


def category_accuracy(model: kpg.models.PointModel, data: kpg.datasets.Dataset) -> float:
    right = [kpg.predict(model, e.cloud).category == data.categories[e.group] for e in data.examples("test")]
    return 100 * float(np.mean(right))


def main(shapenet_part: Path, modelnet40: Path) -> None:
    keep_freed_memory()
    shapenet, modelnet = kpg.datasets.load("shapenet_part", shapenet_part), kpg.datasets.load("modelnet40", modelnet40)
    columns = {f"`{name}`": scores(kpg.zoo.load(name), shapenet, "test", PART_SHAPES) for name in SEGMENTERS}
    columns["`rgcnn_modelnet40`"] = scores(kpg.zoo.load("rgcnn_modelnet40"), modelnet, "test", CLASSIFIED_SHAPES)
    right = " and ".join(f"{category_accuracy(kpg.zoo.load(name), shapenet):.1f} %" for name in SEGMENTERS)
    sentence = f"Without `category`, the two part models work it out rightly for {right} of all test shapes."
    replace_section("results.md", "robustness", table_of(columns), sentence)


if __name__ == "__main__":
    typer.run(main)
