"""How the object presets cope with noise, missing points, turns and an unknown category, on validation shapes.

python -m benchmarks.robustness SHAPENET_PART MODELNET40
"""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import typer
from scipy.spatial.transform import Rotation

import keras_pointgraph as kpg

PART_SHAPES = 120
CHANGES: dict[str, dict[str, Any]] = {
    "none": {},
    "turned at random about the up axis": {"turn": True},
    **{f"noise, σ = {noise}": {"noise": noise} for noise in (0.02, 0.05, 0.1, 0.2)},
    **{f"{share:.0%} of the points dropped": {"dropped": share} for share in (0.5, 0.75, 0.85, 0.95)},
}


def changed(cloud: kpg.PointCloud, up: str, seed: int, turn: bool = False, noise: float = 0, dropped: float = 0) -> Any:
    """Noise is in units of the bounding box's diagonal, as ShapeNet Part's coordinates are."""
    rng = np.random.default_rng(seed)
    kept = rng.permutation(len(cloud))[round(dropped * len(cloud)) :]
    points = cloud.points[kept] + rng.normal(0, noise * np.linalg.norm(np.ptp(cloud.points, axis=0)), (len(kept), 3))
    points = Rotation.from_euler(up, turn * rng.uniform(0, 2 * np.pi)).apply(points)
    return kpg.PointCloud(points, labels=None if cloud.labels is None else cloud.labels[kept])


def main(shapenet_part: Path, modelnet40: Path) -> None:
    parts, classifier = kpg.zoo.load("rgcnn_shapenet"), kpg.zoo.load("rgcnn_modelnet40")
    shapenet = kpg.datasets.load("shapenet_part", shapenet_part)
    shapes = list(itertools.islice(shapenet.examples("val"), PART_SHAPES))
    things = list(itertools.islice(kpg.datasets.load("modelnet40", modelnet40).examples("val"), 2 * PART_SHAPES))
    for name, change in CHANGES.items():
        scores = []
        for model, examples, labels in ((parts, shapes, None), (classifier, things, [e.group for e in things])):
            clouds = [changed(example.cloud, model.spec.up, seed, **change) for seed, example in enumerate(examples)]
            data = kpg.datasets.from_arrays(clouds, labels, model.spec.class_names, splits=["val"] * len(clouds))
            scores.append(next(iter(kpg.evaluate(model, data, "val", progress=False).summary.values())))
        print(f"| {name} | {scores[0]:.1f} | {scores[1]:.1f} |", flush=True)
    shapes = list(itertools.islice(shapenet.examples("val"), 3 * PART_SHAPES))
    right = [kpg.predict(parts, e.cloud.points[:1024]).category == shapenet.categories[e.group] for e in shapes]
    print(f"The category is worked out rightly for {sum(right)} of {len(right)} shapes.")


if __name__ == "__main__":
    typer.run(main)
