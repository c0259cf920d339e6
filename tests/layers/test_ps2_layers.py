import keras
import numpy as np
import pytest

from keras_pointgraph.geometry.neighbors import nearest_neighbors
from keras_pointgraph.layers import EdgeConv, KNNGraph, NetVLAD, PS2Encoder, edge_ops, point_ops
from keras_pointgraph.layers.point_dropout import PointDropout
from tests import reference
from tests.helpers import array, cloud, gradient, randomize, tensorflow_only

POINTS, FEATURES = cloud(batch=3), cloud(width=5, batch=3, seed=1)
NEIGHBORS = reference.nearest(POINTS, 6)


def built(layer):
    layer.build(FEATURES.shape)
    return randomize(layer)


@pytest.fixture(params=["together", "in turns"])
def clouds_go(request, monkeypatch):
    if request.param == "in turns":
        monkeypatch.setattr(edge_ops, "CLOUD_EDGES", 10)


def test_neighbors_are_exact_whole_in_blocks_and_by_tree(monkeypatch):
    np.testing.assert_array_equal(array(KNNGraph(6)(POINTS)), NEIGHBORS)
    np.testing.assert_array_equal(nearest_neighbors(POINTS[0], 6), NEIGHBORS[0])
    monkeypatch.setattr(point_ops, "DENSE_POINTS", 10)
    monkeypatch.setattr(point_ops, "BLOCK_ROWS", 16)
    np.testing.assert_array_equal(array(KNNGraph(6)(POINTS)), NEIGHBORS)


def test_too_few_points_are_filled_up_with_the_point_itself():
    line = np.array([[0.0, 0, 0], [1, 0, 0], [3, 0, 0]], np.float32)
    wanted = [[0, 1, 2, 0, 0], [1, 0, 2, 1, 1], [2, 1, 0, 2, 2]]
    assert array(KNNGraph(5)(line[None]))[0].tolist() == nearest_neighbors(line, 5).tolist() == wanted


@pytest.mark.parametrize("training", [False, True])
def test_edge_conv_is_equations_2_to_4(training, clouds_go):
    layer = built(EdgeConv(7, 4))
    layer.second.norm.gamma.assign([1.0, -0.7, 0.4, -1.2])  # a negative scale turns the maximum into a minimum
    wanted = reference.edge_conv(FEATURES, NEIGHBORS, layer, training)
    np.testing.assert_allclose(array(layer(FEATURES, NEIGHBORS, training=training)), wanted, atol=1e-4)


@pytest.mark.parametrize("training", [False, True])
def test_edge_conv_gradients_match_finite_differences(training, clouds_go):
    layer, pull = built(EdgeConv(7, 4)), cloud(width=7, batch=3, seed=2)
    layer.second.norm.gamma.assign([1.0, -0.7, 0.4, -1.2])
    neighbors = NEIGHBORS[..., [0, 1, 2, 3, 3, 0]]  # repeats tie for the maximum
    found = gradient(lambda x: keras.ops.multiply(layer(x, neighbors, training=training), pull), FEATURES)
    direction = cloud(width=5, batch=3, seed=3).astype(float)
    ends = [
        (reference.edge_conv(FEATURES + step * direction, neighbors, layer, training) * pull).sum()
        for step in (1e-7, -1e-7)
    ]
    assert (found * direction).sum() == pytest.approx((ends[0] - ends[1]) / 2e-7, rel=1e-3)


@tensorflow_only
def test_edge_conv_weights_get_their_gradients_despite_padding(clouds_go):
    import tensorflow as tf

    layer, pull = built(EdgeConv(7, 4)), cloud(width=7, batch=3, seed=2)
    layer.second.norm.gamma.assign([1.0, -0.7, 0.4, -1.2])
    padded = [np.pad(x, ((0, 0), (0, 5), (0, 0)), constant_values=3) for x in (FEATURES, NEIGHBORS)]
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(layer(*padded, mask=np.tile(np.arange(45) < 40, (3, 1)), training=True)[:, :40] * pull)
    rng = np.random.default_rng(0)
    for weight, found in zip(layer.trainable_weights, tape.gradient(total, layer.trainable_weights), strict=True):
        start, ends, values = array(weight), [], []
        for step in 1e-5 * rng.normal(size=weight.shape) * np.array([1, -1]).reshape(2, *[1] * start.ndim):
            weight.assign(start + step)
            values.append(array(weight))
            ends.append((reference.edge_conv(FEATURES.astype(float), NEIGHBORS, layer, True) * pull).sum())
        weight.assign(start)
        assert (array(found) * (values[0] - values[1])).sum() == pytest.approx(ends[0] - ends[1], rel=0.02, abs=1e-7)


def test_dropout_has_its_rate_everywhere_and_no_pattern():
    layer, ones = PointDropout(0.3, seed=0), np.ones((2, 1000, 256), np.float32)
    first, second = (array(layer(ones, training=True)).reshape(-1, 256) for _ in range(2))
    np.testing.assert_allclose(np.unique(first), [0, 1 / 0.7], rtol=1e-6)
    assert np.quantile(np.abs((first == 0).mean(axis=0) - 0.3), 0.98) < 0.03
    assert np.quantile(np.abs((first == 0).mean(axis=1) - 0.3), 0.98) < 0.08
    for one, other in ((first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])):
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.02
    np.testing.assert_array_equal(array(layer(ones)), ones)


def test_the_moving_statistics_approach_the_batch():
    layer = built(EdgeConv(7, 4))
    for _ in range(100):
        learning = array(layer(FEATURES, NEIGHBORS, training=True))
    np.testing.assert_allclose(array(layer(FEATURES, NEIGHBORS)), learning, atol=0.02)


def test_net_vlad_is_equation_5():
    layer = built(NetVLAD(3))
    np.testing.assert_allclose(array(layer(FEATURES)), [reference.net_vlad(y, layer) for y in FEATURES], atol=1e-5)


@pytest.mark.parametrize("training", [False, True])
def test_the_encoder_joins_them(training):
    layer = built(PS2Encoder(7, 4, 3))
    wanted = reference.ps2_encoder(FEATURES, NEIGHBORS, layer, training)
    np.testing.assert_allclose(array(layer(FEATURES, NEIGHBORS, training=training)), wanted, atol=2e-3)


def test_a_batch_of_one_keeps_its_global_vector():
    layer = built(PS2Encoder(7, 4, 3))
    variance = array(layer.reduce.norm.moving_variance)
    first, second = (array(layer(FEATURES[[i]], NEIGHBORS[[i]], training=True))[0, 0, 7:] for i in (0, 1))
    assert np.abs(first - second).max() > 1e-3
    np.testing.assert_allclose(array(layer.reduce.norm.moving_variance), variance, rtol=1e-5)
