import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import keras_pointgraph as kpg
from keras_pointgraph.geometry import generated
from keras_pointgraph.geometry.surface import turn_up
from keras_pointgraph.inference.runner import Runner
from tests import helpers

CHAIR, ROOM = generated.chair(1024), generated.room(40_000)
UTM = np.array([512_345.678, 5_412_345.678, 312.5])


@pytest.fixture(scope="module")
def parts(preset):
    return lambda points, category="chair", **options: kpg.predict(
        preset("rgcnn_shapenet"), points, category, **options
    )


@pytest.fixture(scope="module")
def scene(preset):
    return lambda points, colors=None, **options: kpg.predict(
        preset("ps2net_nyu"), kpg.PointCloud(points, colors), **options
    )


@pytest.fixture(scope="module")
def room_labels(scene):
    return scene(ROOM.points, ROOM.colors).labels


@pytest.mark.parametrize("kind", ["chair", "table", "lamp"])
def test_generated_shapes_get_their_category_and_parts(parts, kind):
    shape = getattr(generated, kind)(1024)
    result = parts(shape.points, None)
    assert result.category == kind
    assert (result.labels == shape.labels)[shape.labels != 49].mean() > 0.85  # ShapeNet's drawers are often "top"
    assert all(name.startswith(f"{kind}/") for name in result.names)


def test_parts_ignore_order_position_scale_heading_and_the_up_axis(parts):
    labels, order = parts(CHAIR.points).labels, np.random.default_rng(0).permutation(len(CHAIR))
    np.testing.assert_array_equal(parts(CHAIR.points[order]).labels, labels[order])
    np.testing.assert_array_equal(parts(CHAIR.points * 1000 + UTM).labels, labels)
    np.testing.assert_array_equal(parts(turn_up(CHAIR.points, "y", "z"), up="z").labels, labels)
    turned = Rotation.from_euler("y", 123, degrees=True).apply(CHAIR.points)
    assert (parts(turned).labels == labels).mean() > 0.995


def test_missing_points_duplicates_and_strays_spoil_nothing(parts):
    points = CHAIR.points + 0.2
    junk = np.concatenate([np.full((3, 3), np.nan), np.zeros((3000, 3)), [[50, 0, 0], [0, 0, -7000]]])
    result = parts(np.concatenate([junk, points]))
    np.testing.assert_array_equal(result.labels[len(junk) :], parts(points).labels)
    assert (result.names[:3].tolist(), result.confidence[:3].tolist()) == (["unlabelled"] * 3, [0, 0, 0])
    assert result.labels[3:].min() >= 12


def test_a_large_object_is_labelled_in_any_order(parts):
    chair, order = generated.chair(50_000), np.random.default_rng(0).permutation(50_000)
    labels = parts(chair.points).labels
    assert (labels == chair.labels).mean() > 0.85
    np.testing.assert_array_equal(parts(chair.points[order]).labels, labels[order])


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_few_points_are_labelled_too(parts, scene, count):
    for result in (parts(CHAIR.points[:count]), scene(ROOM.points[:count])):
        assert len(result.labels) == count and result.labels.min() >= 0 and np.isfinite(result.confidence).all()


def test_a_coarse_mesh_is_sampled_and_labelled_at_its_vertices(parts, preset, tmp_path):
    legs = [trimesh.creation.box(bounds=[[x, y, 0], [x + 0.06, y + 0.06, 0.7]]) for x in (0, 1.3) for y in (0, 0.7)]
    table = trimesh.util.concatenate([*legs, trimesh.creation.box(bounds=[[0, 0, 0.7], [1.36, 0.76, 0.74]])])
    table.export(tmp_path / "table.off")
    result = parts(tmp_path / "table.off", None, up="z")
    assert set(result.names[table.vertices[:, 2] == 0]) == {"table/leg"}
    assert set(result.names[table.vertices[:, 2] > 0.72]) == {"table/top"}
    assert kpg.read(result.write(tmp_path / "out.ply")).faces.shape == (60, 3)
    assert kpg.predict(preset("rgcnn_modelnet40"), tmp_path / "table.off").label == "table"


def test_the_classifier_ranks_classes_at_any_density(preset):
    for count in (1024, 100_000):
        result = kpg.predict(preset("rgcnn_modelnet40"), generated.chair(count).points, up="y")
        assert [result.label, len(result.top(5))] == ["chair", 5]
        assert result.top(2)[0] == ("chair", result.confidence) and result.probabilities.sum() == pytest.approx(1, 1e-4)


@pytest.mark.parametrize("colors", [ROOM.colors, None])
def test_a_rooms_shell_is_labelled(scene, colors):
    truth, names = np.array(generated.ROOM_CLASSES)[ROOM.labels], scene(ROOM.points, colors).names
    for name in ("ceiling", "floor", "wall"):
        assert (names[truth == name] == name).mean() > 0.8, name


def test_scene_labels_ignore_origin_order_unit_and_up_axis(scene, room_labels):
    order = np.random.default_rng(0).permutation(len(ROOM))
    assert (scene(ROOM.points[order] + UTM, ROOM.colors[order]).labels == room_labels[order]).mean() > 0.9999
    other = scene(turn_up(ROOM.points, "z", "y") * 1000, ROOM.colors, unit="mm", up="y")
    assert (other.labels == room_labels).mean() > 0.9999


def test_scene_strays_spoil_nothing(scene, room_labels):
    junk = np.concatenate([np.zeros((60_000, 3)), UTM + [[2, 2, -40], [900, 0, 0]], [[np.nan] * 3]])
    result = scene(np.concatenate([ROOM.points + UTM, junk]), np.pad(ROOM.colors, ((0, len(junk)), (0, 0))))
    assert (result.labels[: len(ROOM)] == room_labels).mean() > 0.9999
    assert result.labels[-1] == -1


def test_one_constant_colour_is_no_colour(scene):
    points = ROOM.points[:3000]
    np.testing.assert_array_equal(scene(points, np.zeros_like(points)).labels, scene(points).labels)


def test_a_street_is_labelled(preset):
    street = generated.street(30_000)
    names = kpg.predict(preset("ps2net_oakland"), street.points).names
    assert (names == np.array(generated.STREET_CLASSES)[street.labels]).mean() > 0.85


def test_bad_calls_say_what_to_do(parts, scene):
    for call, message in [
        (lambda: parts(CHAIR.points, "chiar"), "Did you mean 'chair'.*airplane, bag"),
        (lambda: parts(CHAIR.points.T), "Transpose"),
        (lambda: parts(np.full((4, 3), np.nan)), "no points"),
        (lambda: parts(np.empty((0, 3))), "no points"),
        (lambda: parts(CHAIR.points, up="w"), "up axis"),
        (lambda: scene(ROOM.points * 1000), "`unit`"),
        (lambda: scene(ROOM.points, unit="yard"), "Unknown unit"),
        (lambda: scene(ROOM.points, category="chair"), "no categories"),
        (lambda: kpg.predict("rgcnn_shapenet", CHAIR.points), "zoo.load"),
        (lambda: kpg.predict(kpg.models.RGCNNSegmenter(**helpers.TINY_RGCNN), CHAIR.points), "no normals"),
    ]:
        with pytest.raises(kpg.InputError, match=message):
            call()


def test_many_sizes_cause_few_traces(monkeypatch):
    model, traces = helpers.tiny_classifier(), []
    serving = Runner.of(model).serving
    call = serving.call
    monkeypatch.setattr(serving, "call", lambda inputs: traces.append(1) or call(inputs))
    for count in range(20, 220, 5):
        kpg.predict(model, CHAIR.points[:count])
    assert 1 <= len(traces) <= 3 or helpers.keras.backend.backend() == "torch"


def test_prediction_follows_later_training_and_leaves_the_model_saveable(tmp_path):
    model = helpers.tiny_classifier()
    before = kpg.predict(model, CHAIR.points).probabilities
    model.output_layer.bias.assign_add([1.0, 0.0])
    after = kpg.predict(model, CHAIR.points).probabilities
    assert after[0] / after[1] == pytest.approx(np.e * before[0] / before[1], rel=1e-4)
    model.save(tmp_path / "mine.keras")
    np.testing.assert_allclose(
        kpg.predict(kpg.zoo.load(tmp_path / "mine.keras"), CHAIR.points).probabilities, after, atol=1e-6
    )
