"""Fine-tuning against training from scratch, on few examples of classes that the preset never saw.

python -m benchmarks.fine_tuning SHAPENET_PART OAKLAND
"""

import itertools
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import keras
import numpy as np
import typer

import keras_pointgraph as kpg

NOT_IN_MODELNET = ("bag", "cap", "earphone", "knife", "motorbike", "pistol", "rocket", "skateboard")
SHAPES_A_CLASS, SEEDS = 3, (0, 1)
ROLES = {"train": "train", "val": "held_out"}  # with no split named val, no checkpoint is chosen
OAKLAND_TILES = {"part2_ai": "train", "part3_am": "train", "part2_ao": "held_out", "part3_an": "held_out"}
FINER_TILES = {"part2_ai": "train", "part3_am": "train", "part2_ag": "held_out"}  # the preset never trained on the last


def unseen_objects(path: Path) -> kpg.datasets.Dataset:
    shapenet = kpg.datasets.load("shapenet_part", path)
    rows: list[tuple[np.ndarray, str, str]] = []
    for split, most in (("train", SHAPES_A_CLASS), ("val", None)):
        named = [(shapenet.categories[example.group], example.cloud.points) for example in shapenet.examples(split)]
        for kind in NOT_IN_MODELNET:
            rows += itertools.islice(
                ((points[:1024], kind, ROLES[split]) for name, points in named if name == kind), most
            )
    clouds, labels, splits = zip(*rows, strict=True)
    return kpg.datasets.from_arrays(clouds, labels, splits=splits, validation=0, up="y")


def two_streets(path: Path) -> kpg.datasets.Dataset:
    oakland = kpg.training.load_data(kpg.zoo.recipe("ps2net_oakland"), path)
    rows = [
        (e.cloud, role)
        for e in oakland.examples("train")
        for tile, role in OAKLAND_TILES.items()
        if tile in e.cloud.name
    ]
    clouds, splits = zip(*rows, strict=True)
    return kpg.datasets.from_arrays(
        clouds, classes=oakland.class_names, splits=splits, validation=0, class_weights="balanced"
    )


def finer_streets(path: Path) -> kpg.datasets.Dataset:
    """Oakland's own finer labels, which the preset saw only merged: those with 200 points on both sides."""
    tiles = [kpg.read(path / f"oakland_{tile}.xyz_label_conf", "x y z label _") for tile in FINER_TILES]
    sizes = [Counter(np.asarray(tile.labels).tolist()) for tile in tiles]
    common = {label for label, size in sizes[-1].items() if min(size, sum(s[label] for s in sizes[:-1])) >= 200}
    label_map = {label: f"id {label}" if label in common else None for label in sorted(set().union(*sizes))}
    options: dict[str, Any] = {"label_map": label_map, "validation": 0, "class_weights": "balanced"}
    return kpg.datasets.from_arrays(tiles, splits=list(FINER_TILES.values()), **options)


def compare(preset: str, data: kpg.datasets.Dataset, score: str, epochs: int, **spec: float) -> None:
    """Both starts get the same network, recipe and number of steps, and so the same time. The last epoch is scored."""
    for seed, pretrained in itertools.product(SEEDS, (True, False)):
        keras.utils.set_random_seed(seed)
        model = kpg.zoo.load(preset, data.class_names, pretrained=pretrained).with_spec(**spec)
        recipe = kpg.training.fine_tuning_recipe(model).replace(epochs=epochs, seed=seed)
        with tempfile.TemporaryDirectory() as folder:
            best = kpg.training.train(recipe, data, folder, model, report=lambda _: None, verbose=0)
            value = kpg.evaluate(kpg.zoo.load(best), data, "held_out", progress=False).summary[score]
        print(f"{preset}, {'fine-tuned' if pretrained else 'from scratch'}, seed {seed}: {score} {value}", flush=True)


def main(shapenet_part: Path, oakland: Path) -> None:
    compare("ps2net_oakland", finer_streets(oakland), "miou", 5)
    compare("ps2net_nyu", two_streets(oakland), "miou", 5, voxel=0.3, max_height=0.0)
    compare("rgcnn_modelnet40", unseen_objects(shapenet_part), "class_accuracy", 30)


if __name__ == "__main__":
    typer.run(main)
