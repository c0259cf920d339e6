import numpy as np
import pytest

from keras_pointgraph import InputError, InputSpec, PointCloud
from keras_pointgraph.geometry import columns, generated, objects, scenes, voxels
from keras_pointgraph.geometry.spacing import typical_spacing
from keras_pointgraph.geometry.surface import UP_AXES, Surface, measured_surface, turn_up
from keras_pointgraph.protocols import PROTOCOLS

OBJECT = InputSpec("parts", ("a",), max_points=500)
SCENE = InputSpec("scene", ("a",), sample_points=300, voxel=0.2, max_height=30)
ROOM = generated.room(20_000)


def surface(points, labels=None):
    return Surface(points, points[:, :0], labels)


@pytest.mark.parametrize("up", UP_AXES)
@pytest.mark.parametrize("wanted", "yz")
def test_turning_up_is_a_rotation(up, wanted):
    rotation = turn_up(np.eye(3), up, wanted)
    direction = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)
    assert (direction @ rotation).tolist() == np.eye(3)["xyz".index(wanted)].tolist()
    assert np.linalg.det(rotation) == pytest.approx(1)


def test_meshes_are_sampled_by_area_whatever_their_order():
    vertices = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [3, 0, 1], [0, 1, 1.0]])
    mesh = PointCloud(vertices, labels=[0, 0, 0, 1, 1, 1], faces=[[0, 1, 2], [3, 4, 5]])
    sample = measured_surface(mesh, vertices, OBJECT)
    assert sample.labels.mean() == pytest.approx(0.75, abs=0.001)
    np.testing.assert_allclose(sample.points[:, 2], sample.labels)
    backwards = PointCloud(vertices[::-1], faces=[[1, 0, 2], [5, 4, 3]])
    np.testing.assert_allclose(measured_surface(backwards, backwards.points, OBJECT).points, sample.points)


def test_an_objects_sample_ignores_order_position_duplicates_and_strays():
    points = generated.chair(3000).points
    dirty = (
        np.random.default_rng(0).permutation(np.concatenate([points, points[:900], [[40, 0, 0], [0, -900, 0]]])) + 1e6
    )
    (clean, origin), (other, other_origin) = (objects.object_sample(surface(p), OBJECT) for p in (points, dirty))
    assert len(clean) == 500
    np.testing.assert_allclose(other.points + other_origin - 1e6, clean.points + origin, atol=1e-6)


def test_thinning_gives_each_cubes_mean():
    points = np.array([[0, 0, 0], [0.1, 0.1, 0], [5, 0, 0.0]])
    thinned = voxels.thin(Surface(points, np.float32([[0], [1], [1]]), np.array([3, 3, 4])), 1.0)
    np.testing.assert_allclose(thinned.points, [[0.05, 0.05, 0], [5, 0, 0]])
    assert (thinned.features.tolist(), thinned.labels.tolist()) == ([[0.5], [1]], [3, 4])


def test_voxels_take_the_commonest_or_the_first_label():
    points, labels = np.zeros((3, 3)), [np.array([-1, 2, 2])]
    assert [voxels.voxel_labels(points, labels, 1.0, majority)[0].tolist() for majority in (True, False)] == [[2], [-1]]


@pytest.mark.parametrize("changes", [{}, *({**protocol, "sample_points": 300} for protocol in PROTOCOLS.values())])
def test_tiles_cover_every_point(changes):
    spec = InputSpec(**{**SCENE.to_dict(), **changes})
    points, trust = ROOM.points[:5000], np.zeros(5000)
    for tile in scenes.tiles(points, spec, whole=False):
        assert len(set(tile.rows)) == len(tile.rows) <= 300
        trust[tile.rows] += tile.weights
    assert trust.min() > 0.3


def test_published_columns_have_their_width_margin_and_least_size():
    plan = ROOM.points[:, :2]
    for rows, inside in columns.grid_columns(plan, PROTOCOLS["P3"]["columns"]):
        assert np.ptp(plan[rows[inside]], axis=0).max() <= 1.5 and np.ptp(plan[rows], axis=0).max() <= 1.9
    joined = list(columns.grid_columns(plan, PROTOCOLS["P2"]["columns"]))
    assert min(inside.sum() for _, inside in joined) >= 200
    assert sum(inside.sum() for _, inside in joined) == 2 * len(plan)


def test_margins_are_unlabelled_in_training():
    spec = InputSpec("scene", ("a",), **PROTOCOLS["P3"])
    crop = next(scenes.training_crops(surface(ROOM.points, ROOM.labels), spec, np.random.default_rng(0), True))
    assert (crop.labels == -1).any()
    assert np.ptp(crop.points[crop.labels >= 0, :2], axis=0).max() <= 1.5


@pytest.mark.parametrize("factor", [1000, 100, 0.001, [1e-5, 1e-5, 1]])
def test_other_units_are_refused(factor):
    scenes.require_metres(surface(ROOM.points), SCENE, "room")
    with pytest.raises(InputError, match="room .*`unit`"):
        scenes.require_metres(surface(ROOM.points * factor), SCENE, "room")


def test_spacing_ignores_duplicates():
    grid = np.stack(np.meshgrid(*[np.arange(30) * 0.02] * 3), axis=-1).reshape(-1, 3) + 5e6
    assert typical_spacing(np.concatenate([grid, grid])) == pytest.approx(0.02)
    assert typical_spacing(grid[:1]) == 0
