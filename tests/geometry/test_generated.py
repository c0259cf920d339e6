import numpy as np
import pytest

from keras_pointgraph import InputError
from keras_pointgraph.geometry.generated import ROOM_CLASSES, STREET_CLASSES, chair, lamp, room, street, table
from keras_pointgraph.geometry.generated.scanner import scan
from keras_pointgraph.geometry.generated.solids import Box, Cone


@pytest.mark.parametrize("make", [chair, table, lamp, room, street])
def test_a_seed_gives_one_cloud_of_the_size_asked(make):
    first, again, other = make(101, seed=3), make(101, seed=3), make(101, seed=4)
    assert first.points.shape == (101, 3) and first.labels.shape == (101,) and np.isfinite(first.points).all()
    np.testing.assert_array_equal(first.points, again.points)
    np.testing.assert_array_equal(first.labels, again.labels)
    assert not np.allclose(first.points, other.points)


@pytest.mark.parametrize(
    ("make", "seed", "bottom_to_top"),
    [
        (chair, 0, [14, 13, 15, 12]),
        (chair, 1, [14, 13, 12]),
        (table, 0, [48, 49, 47]),
        (table, 1, [48, 47]),
        (lamp, 0, [24, 27, 25]),
        (lamp, 1, [25, 27, 26]),
    ],
)
def test_shapes_have_shapenets_parts_and_scale_with_y_up(make, seed, bottom_to_top):
    cloud = make(seed=seed)
    assert sorted(set(cloud.labels), key=lambda i: cloud.points[cloud.labels == i, 1].mean()) == bottom_to_top
    low, high = cloud.points.min(axis=0), cloud.points.max(axis=0)
    assert np.linalg.norm(high - low) == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(low + high, 0, atol=0.02)


def test_shapes_face_the_way_shapenets_do():
    seat = chair()
    assert seat.points[seat.labels == 12, 0].max() < 0  # the back is behind, so it faces +x
    assert np.ptp(table().points, axis=0).argmax() == 2


def test_a_room_is_coloured_in_metres_with_z_up():
    cloud = room(10_000)
    names = np.array(ROOM_CLASSES)[cloud.labels]
    assert set(names) == set(ROOM_CLASSES) - {"bed"}
    np.testing.assert_allclose(cloud.points[names == "floor", 2], 0, atol=1e-9)
    assert 2.5 < cloud.points[names == "ceiling", 2].mean() < 3
    assert cloud.colors.shape == (10_000, 3) and 0 <= cloud.colors.min() < cloud.colors.max() <= 1


def test_noise_has_the_size_asked():
    assert (room(1000, noise=0.01).points - room(1000).points).std() == pytest.approx(0.01, rel=0.1)


def test_a_street_has_every_class_and_no_colour():
    cloud = street(5000)
    names = np.array(STREET_CLASSES)[cloud.labels]
    assert set(names) == set(STREET_CLASSES) and cloud.colors is None
    assert cloud.points[names == "ground", 2].max() < 0.3 and cloud.points[names == "wire", 2].min() > 6


def test_points_spread_by_area_over_exposed_surfaces():
    solids = [Box(0, (-1, -1, -1), (1, 1, 0)), Cone(1, (0, 0, 0), (0, 0, 1), 0.5)]
    cloud = scan(solids, 20_000, np.random.default_rng(0))
    x, y, z = cloud.points.T
    assert not ((np.hypot(x, y) < 0.49) & (np.abs(z) < 1e-9)).any()  # where they touch
    assert cloud.labels.mean() == pytest.approx(1.25 * np.pi / (16 + np.pi), abs=0.01)


@pytest.mark.parametrize("options", [{"num_points": 0}, {"num_points": 10.5}, {"noise": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        room(**options)
