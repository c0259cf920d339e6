"""The papers' ablations, at one short budget, on validation. A stopped command goes on where it was.

python -m benchmarks.ablations rgcnn SHAPENET_PART
python -m benchmarks.ablations pointwise SHAPENET_PART
python -m benchmarks.ablations ps2net NYU_VIEWS
"""

import csv
import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import typer

import keras_pointgraph as kpg
from benchmarks import robustness
from benchmarks.contest import fresh
from benchmarks.pages import Rows, replace_section, table
from keras_pointgraph.cli.process import keep_freed_memory
from keras_pointgraph.datasets.feed import Feed
from keras_pointgraph.recipe import Recipe, Settings

Changes = Mapping[str, Any]
SEEDS, RUNS = (0, 1), Path("runs/ablations")
SHORT_PARTS = {"training.epochs": 1, "model.spec.sample_points": 128, "model.spec.support_points": 384}
SHORT_PARTS |= {"training.train_on_validation": False}
PAPERS_RGCNN = {"model.spec.channels": [], "model.spec.sample_points": 128, "training.epochs": 1}
PAPERS_RGCNN |= {"training.batch_size": 24}
GRAPHS: dict[str, tuple[Changes, str]] = {
    "Adaptive graphs, γ = 1e-7": ({}, ""),
    "Fixed graph": ({"model.graph": "fixed"}, ""),
    "kNN graphs, k = 8": ({"model.convolution.neighbors": 8}, "80.4, with k = 30 of 2,048"),
    "No graph (order 1)": ({"model.orders": [1, 1, 1], "model.convolution.smoothness": 0}, ""),
    **{
        f"γ = {gamma}": ({"model.convolution.smoothness": float(gamma)}, "Its setting" if gamma == "1e-9" else "")
        for gamma in ("0", "1e-9", "1e-5", "1e-4", "1e-3", "1e-2")
    },
}
POINTWISE: dict[str, Changes] = {
    "RGCNN": {},
    "Order 1": GRAPHS["No graph (order 1)"][0],
    "RGCNN without surface features": {"model.surface_radii": []},
    "Order 1 without surface features": {**GRAPHS["No graph (order 1)"][0], "model.surface_radii": []},
}
NARROW_PS2NET = {"network": "PS2Net", "encoders": 2, "neighbors": 10, "clusters": 16, "units": 64, "edge_units": 32}
NARROW_PS2NET |= {"head": [128, 64], "spec": {"channels": ["colors"], "sample_points": 1024, "voxel": 0.14}}
NARROW_PS2NET["augmentation"] = {
    "transform": {"turn": 180, "tilt": 2, "scale": 0.1, "stretch": 0.08, "mirror": True},
    "jitter": {"stddev": 0.02},
    "colors": {"strength": 0.25, "drop": 0.2},
}
PS2NET: dict[str, tuple[Changes, str]] = {
    "Whole: 2 encoders, 10 neighbours, 16 clusters": ({}, "53.0"),
    "No local features": ({"model.ablation": "no_local"}, "45.3"),
    "No EdgeConv": ({"model.ablation": "no_edgeconv"}, "50.4"),
    "No NetVLAD": ({"model.ablation": "no_netvlad"}, "50.2"),
    **{f"Encoders: {n}": ({"model.encoders": n}, "The best" if n == 4 else "") for n in (1, 4)},
    **{f"Neighbours: {n}": ({"model.neighbors": n}, "The best" if n == 20 else "") for n in (5, 20)},
    **{f"Clusters: {n}": ({"model.clusters": n}, "Below 16" if n > 16 else "") for n in (4, 32)},
}
app = typer.Typer(help=__doc__, add_completion=False)


def train_once(recipe: Recipe, path: Path, folder: Path) -> dict[str, float]:
    """The last epoch's validation scores, and for objects the prior's share of the training loss at the end."""
    keep_freed_memory(any_size=True)
    data = kpg.training.load_data(recipe, path)
    model = kpg.zoo.load(kpg.training.train(recipe, data, folder, verbose=2))
    *_, last = csv.DictReader((folder / "log.csv").read_text().splitlines())
    scores = {name: float(value) for name, value in last.items()}
    if model.spec.task == "scene":
        return scores
    loss, losses = kpg.losses.PointCrossentropy(iou_weight=recipe.training.iou_weight), []
    for inputs, labels, *_ in itertools.islice(Feed(data, "val", model, recipe.training.batch_size).batches(), 4):
        losses.append([float(loss(labels, model(inputs, training=True))), float(sum(model.losses))])
    fit, prior = np.sum(losses, axis=0)
    return {**scores, "prior": prior / (fit + prior)}


def outcome(name: str, recipe: Recipe, path: Path, runs: Path) -> tuple[dict[str, float], Path]:
    folder = runs / re.sub(r"\W+", "_", f"{name} {recipe.training.seed}")
    if not (record := folder / "outcome.json").exists():
        record.write_text(json.dumps(fresh(train_once, recipe, path, folder)))
    return json.loads(record.read_bytes()), folder


def compared(variants: Mapping[str, tuple[Recipe, str]], score: str, path: Path, runs: Path) -> Rows:
    """For each variant: its name, the mean score, each seed's, the prior's share if any, and the published value."""
    rows = []
    for name, (recipe, published) in variants.items():
        results = [outcome(name, recipe.replace(seed=seed), path, runs)[0] for seed in SEEDS]
        scores = [100 * result[score] for result in results]
        share = [f"{100 * np.mean([result['prior'] for result in results]):.2g} %"] if "prior" in results[0] else []
        each = ", ".join(f"{value:.1f}" for value in scores)
        rows.append([name, f"**{np.mean(scores):.1f}**", each, *share, published])
    return rows


@app.command()
def rgcnn(shapenet_part: Path, runs: Path = RUNS) -> None:
    """The kinds of graph, the strength of the prior, and the paper's exact network."""
    base = kpg.zoo.recipe("rgcnn_shapenet").with_changes(SHORT_PARTS)
    variants = {name: (base.with_changes(changes), published) for name, (changes, published) in GRAPHS.items()}
    variants["The paper's network and optimiser"] = (
        kpg.zoo.recipe("rgcnn_shapenet_paper").with_changes(PAPERS_RGCNN),
        "84.3",
    )
    rows = compared(variants, "val_instance_miou", shapenet_part, runs / "rgcnn")
    header = ["Variant", "Instance mIoU", "Each seed", "The prior's share of the loss", "The paper"]
    replace_section("results.md", "rgcnn", table(header, rows))


@app.command()
def pointwise(shapenet_part: Path, runs: Path = RUNS) -> None:
    """RGCNN against a pointwise network with global pooling, under noise and with points missing."""
    base = kpg.zoo.recipe("rgcnn_shapenet").with_changes({**SHORT_PARTS, "training.epochs": 3})
    data, columns = kpg.datasets.load("shapenet_part", shapenet_part), {}
    for name, changes in POINTWISE.items():
        folder = outcome(name, base.with_changes(changes), shapenet_part, runs / "pointwise")[1]
        columns[name] = robustness.scores(kpg.zoo.load(folder), data, "val", robustness.PART_SHAPES // 2)
    replace_section("results.md", "pointwise", robustness.table_of(columns))


@app.command()
def ps2net(nyu_views: Path, runs: Path = RUNS) -> None:
    """The three ablations, and the counts of encoders, neighbours and clusters."""
    settings = Settings(5, 6, "muon", learning_rate=0.006, weight_decay=0.05, balance=0.3)
    base = Recipe(kpg.zoo.recipe("ps2net_nyu").data, NARROW_PS2NET, settings)
    variants = {name: (base.with_changes(changes), published) for name, (changes, published) in PS2NET.items()}
    rows = compared(variants, "val_miou", nyu_views, runs / "ps2net")
    replace_section("results.md", "ps2net", table(["Variant", "mIoU", "Each seed", "The paper, on S3DIS"], rows))


if __name__ == "__main__":
    app()
