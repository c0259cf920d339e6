import numpy as np
import pytest

from keras_pointgraph.geometry.neighbors import nearest_neighbors
from keras_pointgraph.layers import EdgeConv, KNNGraph, NetVLAD, PS2Encoder, point_ops
from tests import reference
from tests.helpers import array, cloud, randomize, tensorflow_only

POINTS, FEATURES = cloud(batch=3), cloud(width=5, batch=3, seed=1)
NEIGHBORS = reference.nearest(POINTS, 6)


def built(layer):
    layer.build(FEATURES.shape)
    return randomize(layer)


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
def test_edge_conv_is_equations_2_to_4(training):
    layer = built(EdgeConv(7, 4))
    layer.second.norm.gamma.assign([1.0, -0.7, 0.4, -1.2])  # a negative scale turns the maximum into a minimum
    wanted = reference.edge_conv(FEATURES, NEIGHBORS, layer, training)
    np.testing.assert_allclose(array(layer(FEATURES, NEIGHBORS, training=training)), wanted, atol=1e-4)


@tensorflow_only
def test_edge_conv_gradients_match_finite_differences():
    import tensorflow as tf

    layer, pull = built(EdgeConv(7, 4)), cloud(width=7, batch=3, seed=2)
    variable = tf.Variable(FEATURES)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(layer(variable, NEIGHBORS, training=True) * pull)
    gradient, direction = array(tape.gradient(total, variable)), cloud(width=5, batch=3, seed=3).astype(float)
    ends = [
        (reference.edge_conv(FEATURES + step * direction, NEIGHBORS, layer, True) * pull).sum()
        for step in (1e-7, -1e-7)
    ]
    assert (gradient * direction).sum() == pytest.approx((ends[0] - ends[1]) / 2e-7, rel=1e-3)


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
