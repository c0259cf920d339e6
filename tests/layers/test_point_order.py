import numpy as np

from keras_pointgraph.layers import KNNGraph
from keras_pointgraph.layers.point_order import spread_order
from tests.helpers import array, cloud


def order(points, mask=None):
    return [array(part).astype(int) for part in spread_order(points, mask)]


def test_the_order_ignores_the_rows_and_puts_padding_last():
    points, shuffle = cloud(3000, batch=1), np.random.default_rng(0).permutation(3020)
    (rows,), (places,) = order(points)
    np.testing.assert_array_equal(rows[places], np.arange(3000))
    padded = np.pad(points, ((0, 0), (0, 20), (0, 0)))[:, shuffle]
    np.testing.assert_array_equal(shuffle[order(padded, shuffle[None] < 3000)[0][0, :3000]], rows)


def test_the_first_points_cover_the_cloud():
    line = np.linspace(0, 1, 5000, dtype=np.float32)[None, :, None] * np.ones(3, np.float32)
    first = order(line)[0][0, :200]
    assert np.ptp(np.bincount(first // 500)) <= 4


def test_only_nodes_are_neighbors_of_other_points():
    line = np.array([[[0.0, 0, 0], [1, 0, 0], [3, 0, 0], [2.5, 0, 0], [2.6, 0, 0]]], np.float32)
    assert array(KNNGraph(2, nodes=3)(line))[0].tolist() == [[0, 1], [1, 0], [2, 1], [3, 2], [4, 2]]
