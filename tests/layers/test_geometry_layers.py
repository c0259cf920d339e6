import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from keras_pointgraph.geometry import generated
from keras_pointgraph.geometry.surface import turn_up
from keras_pointgraph.layers import KNNGraph, NormalizePoints, SurfaceFeatures, surface_features
from tests.helpers import array

CHAIR = turn_up(generated.chair(500).points, "y", "z")[None]


@pytest.mark.parametrize("degrees", [33, 90, 180, 251])
def test_position_scale_and_heading_are_taken_out(degrees):
    layer, turn = NormalizePoints(heading=True), Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    np.testing.assert_allclose(array(layer(7 * CHAIR @ turn + 20)), array(layer(CHAIR)), atol=1e-4)


def test_a_tile_keeps_its_scale_and_stands_on_zero():
    tile = array(NormalizePoints("tile")(CHAIR + 5))
    np.testing.assert_allclose(tile - tile[:, :1], CHAIR - CHAIR[:, :1], atol=1e-5)
    assert tile[..., 2].min() == 0


@pytest.mark.parametrize("counts", [(), (30,)])
def test_a_plane_gives_its_normal(counts):
    turn = Rotation.from_euler("xy", [30, 50], degrees=True).as_matrix()
    points = (np.random.default_rng(0).uniform(-1, 1, (1, 600, 3)) * [1, 1, 0]) @ turn
    features = array(SurfaceFeatures((0.15,), counts)(points, neighbors=KNNGraph(30)(points)))[0]
    x, y, z = turn[2]
    wanted = [2 * (x * x - y * y), 3 * z * z - 1, 4 * x * y, 4 * x * z, 4 * y * z]
    np.testing.assert_allclose(np.median(features[:, 10:15], axis=0), wanted, atol=0.03)


def test_a_support_gives_a_few_points_the_whole_clouds_features():
    layer = SurfaceFeatures((0.05, 0.1))
    np.testing.assert_allclose(array(layer(CHAIR[:, :20], support=CHAIR)), array(layer(CHAIR))[:, :20], atol=2e-3)


def test_windows_in_blocks_give_the_same_features(monkeypatch):
    layer = SurfaceFeatures((0.05, 0.1))
    whole = array(layer(CHAIR))
    monkeypatch.setattr(surface_features, "CACHED_POINTS", 100)
    np.testing.assert_allclose(array(layer(CHAIR)), whole, atol=2e-3)
