import json
from pathlib import Path

import pytest

import keras_pointgraph as kpg
from tests import helpers, layouts
from tests.helpers import tensorflow_only


def settings(**values):
    return [
        part for name, value in values.items() for part in ("--set", f"{name.replace('__', '.')}={json.dumps(value)}")
    ]


def narrow(options):
    return settings(**{f"model__{name}": value for name, value in options.items()})


def succeeded(outcome):
    assert outcome[0] == 0, outcome[2]
    return outcome[1]


@tensorflow_only
def test_the_papers_recipe_trains_and_is_scored_beside_its_row(pointgraph):
    layouts.shapenet(Path("data"), normals=True)
    small = [*narrow(helpers.TINY_RGCNN), *settings(model__spec__sample_points=64)]
    succeeded(pointgraph("train", "rgcnn_shapenet_paper", "--data", "data", "--out", "run", "--epochs", 1, *small))
    table = succeeded(pointgraph("evaluate", "run/model.keras", "--data", "data")).splitlines()
    assert [(line.split()[0], line.split()[-1]) for line in table[1:5]] == [
        ("chair", "89.2"),
        ("lamp", "83.3"),
        ("table", "80.4"),
        ("instance", "84.3"),
    ]
    Path("run/model.keras").rename("moved.keras")
    assert json.loads(succeeded(pointgraph("evaluate", "moved.keras", "--data", "data", "--json")))["scored"] == 3 * 154


@tensorflow_only
@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "layout", "options", "score"),
    [
        ("ps2net_s3dis", layouts.s3dis, [], "miou"),
        ("ps2net_s3dis", layouts.s3dis, settings(model__protocol="P2"), "voxel_accuracy"),
        ("ps2net_scannet", layouts.scannet, [], "voxel_accuracy"),
        ("ps2net_scannet", layouts.scannet, settings(model__protocol="P2"), "voxel_accuracy"),
        ("rgcnn_modelnet40_paper", lambda root: layouts.modelnet(root, "off"), [], "class_accuracy"),
    ],
)
def test_each_weightless_recipe_trains_as_it_is(pointgraph, preset, layout, options, score):
    layout(Path("data"))
    quick = ["--epochs", 1, *settings(training__batch_size=2), *options]
    succeeded(pointgraph("train", preset, "--data", "data", "--out", "run", *quick))
    assert 0 <= json.loads(succeeded(pointgraph("evaluate", "run", "--data", "data", "--json")))[score] <= 100


@tensorflow_only
def test_s3dis_folds_are_pooled(pointgraph):
    layouts.s3dis(Path("data"))
    for area in (1, 5):
        options = ["--epochs", 1, *narrow(helpers.TINY_PS2NET), *settings(data__test_area=area)]
        succeeded(pointgraph("train", "ps2net_s3dis", "--data", "data", "--out", f"area{area}", *options))
    one, five, both = (
        json.loads(succeeded(pointgraph("evaluate", *runs, "--data", "data", "--json")))
        for runs in (["area1"], ["area5"], ["area1", "area5"])
    )
    assert (both["clouds"], both["scored"]) == (4, one["scored"] + five["scored"])
    right = one["accuracy"] * one["scored"] + five["accuracy"] * five["scored"]
    assert both["accuracy"] == pytest.approx(right / both["scored"], abs=0.02)


@pytest.mark.parametrize(
    ("preset", "layout", "score", "least"),
    [
        ("rgcnn_modelnet40", layouts.class_folders, "accuracy", 100),
        pytest.param("ps2net_nyu", layouts.rooms, "accuracy", 70, marks=pytest.mark.slow),
    ],
)
def test_fine_tuning_needs_no_code(pointgraph, preset, layout, score, least):
    layout(Path("data"))
    succeeded(pointgraph("train", "--from", preset, "--data", "data", "--epochs", 5))
    scores = json.loads(succeeded(pointgraph("evaluate", "runs/data", "--data", "data", "--split", "val", "--json")))
    assert scores[score] >= least
    assert kpg.zoo.load("runs/data").spec.terms == kpg.zoo.preset(preset).terms
