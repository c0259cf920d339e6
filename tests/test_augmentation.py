import numpy as np

from keras_pointgraph import augmentation
from tests.helpers import array, cloud


def changed(layer, **batch):
    return {name: array(value) for name, value in layer({"points": cloud(batch=64), **batch}, training=True).items()}


def test_it_is_seeded_and_acts_only_in_training():
    first, second = (changed(augmentation.RandomJitter(0.1, seed=1))["points"] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert (first != cloud(batch=64)).any()
    np.testing.assert_array_equal(array(augmentation.RandomJitter(0.1)({"points": cloud()})["points"]), cloud())


def test_a_turn_keeps_heights_and_lengths():
    points = changed(augmentation.RandomTransform(turn=180, mirror=True, seed=0))["points"]
    np.testing.assert_allclose(points[..., 2], cloud(batch=64)[..., 2], atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(points, axis=-1), np.linalg.norm(cloud(batch=64), axis=-1), atol=1e-5)
    assert np.abs(points - cloud(batch=64)).mean() > 0.2


def test_normals_stay_normal():
    normals = np.cross(cloud(batch=64), cloud(batch=64, seed=1))
    batch = changed(augmentation.RandomTransform(180, 20, 0.2, 0.4, True, seed=0), normals=normals)
    np.testing.assert_allclose((batch["points"] * batch["normals"]).sum(-1), 0, atol=1e-5)


def test_colour_and_category_are_dropped_for_whole_clouds():
    colors = changed(augmentation.RandomColors(drop=0.5, seed=0), colors=np.abs(cloud(batch=64)).clip(0, 1))["colors"]
    assert 16 < (colors == 0.5).all(axis=(1, 2)).sum() < 48
    categories = changed(augmentation.RandomUnknownCategory(0.5, seed=0), category=np.full(64, 3, np.int32))["category"]
    assert set(categories) == {-1, 3}
