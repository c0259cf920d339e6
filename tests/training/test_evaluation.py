import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.protocols import PROTOCOLS
from tests import helpers

POINTS = np.random.default_rng(0).random((200, 3))


def always(model, label):
    model.output_layer.set_weights([np.zeros(model.output_layer.kernel.shape), np.eye(model.num_classes)[label]])
    return model


def held_for_test(clouds, labels, classes):
    return kpg.datasets.from_arrays(clouds, labels, classes, splits=["test"] * len(clouds))


def test_scene_scores_pool_labelled_points():
    model = always(helpers.tiny_ps2net(("a", "b", "never")), 0)
    folds = [np.repeat([0, 1, -1], [60, 20, 120]), np.repeat([0, 1], [40, 160])]
    first, second = (kpg.evaluate(model, held_for_test([POINTS], [labels], ["a", "b"])) for labels in folds)
    assert (first.summary, first.by_class) == ({"miou": 37.5, "accuracy": 75.0}, {"a": 75.0, "b": 0.0})
    assert (first + second).summary["accuracy"] == pytest.approx(100 * 100 / 280, abs=0.01)


def test_part_scores_average_shapes_and_categories():
    labels = [np.zeros(200, int), np.repeat([0, 1], 100), np.full(200, 5)]
    scores = kpg.evaluate(always(helpers.tiny_segmenter(), 0), held_for_test([POINTS] * 3, labels, helpers.PARTS))
    assert scores.by_class == {"chair": (100 + 62.5) / 2, "lamp": 50.0}
    assert scores.summary["instance_miou"] == pytest.approx((100 + 62.5 + 50) / 3, abs=0.01)


def test_classifier_scores_count_clouds_and_classes():
    data = held_for_test([POINTS] * 4, ["chair"] * 3 + ["lamp"], None)
    assert kpg.evaluate(always(helpers.tiny_classifier(), 0), data).summary == {
        "accuracy": 75.0,
        "class_accuracy": 50.0,
    }


def test_p1_scores_drawn_points_and_p3_scores_voxels():
    # A dense column of class a, and a column of class b whose 200 points share 100 positions.
    points = np.concatenate([np.random.default_rng(1).random((1000, 3)) * 0.9, *[POINTS[:100] * 0.5 + [3.2, 0, 0]] * 2])
    data, summaries = held_for_test([points], [np.repeat([0, 1], [1000, 200])], ["a", "b"]), {}
    for name in ("P1", "P3"):
        spec = {
            "class_names": ("a", "b"),
            "normalization": "tile",
            "sample_points": 256,
            "columns": PROTOCOLS[name]["columns"],
        }
        summaries[name] = kpg.evaluate(always(helpers.tiny_ps2net(("a", "b"), spec=spec), 0), data).summary
    assert summaries["P1"]["accuracy"] == 50
    assert summaries["P3"]["accuracy"] == pytest.approx(100 * 1000 / 1200, abs=0.01)
    assert summaries["P3"]["voxel_accuracy"] == pytest.approx(100 * 1000 / 1100, abs=0.3)
