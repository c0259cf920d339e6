import matplotlib.pyplot as plt
import numpy as np
import pytest

from keras_pointgraph import InputError, PointCloud, viz
from keras_pointgraph.geometry import generated
from keras_pointgraph.viz import raster

# A post along z, 4 high, with class 0 below class 1, and a foot along x, 2 long.
STEPS = np.linspace(0, 1, 100)[:, None]
POST = np.concatenate([STEPS * [2, 0, 0], STEPS * [0, 0, 2], STEPS * [0, 0, 2] + [0, 0, 2]])
LABELS = np.repeat([0, 0, 1], 100)
FRONT = {"azimuth": -90, "elevation": 0}


@pytest.fixture(autouse=True)
def _small_pictures(monkeypatch):
    monkeypatch.setattr(raster, "_SIDE", 240)


def pixels(figure, panel=0):
    return np.asarray(figure.axes[panel].images[0].get_array())


def names(figure):
    return [text.get_text() for text in (figure.axes[0].get_legend() or figure.legends[0]).get_texts()]


def where(image, color):
    """The rows and columns that show a colour, however it is shaded."""
    rgb = image[..., :3] / np.maximum(np.linalg.norm(image[..., :3], axis=-1, keepdims=True), 1)
    return np.nonzero((rgb @ color / np.linalg.norm(color) > 0.9999) & (image[..., 3] > 0))


def test_axes_are_equal_and_up_is_up():
    figure = viz.plot(POST, LABELS, point_size=0.2, **FRONT)
    image = pixels(figure)
    rows, columns = np.nonzero(image[..., 3])
    assert np.ptp(rows) / np.ptp(columns) == pytest.approx(2, abs=0.05)
    assert figure.axes[0].get_aspect() == 1
    assert where(image, viz.class_colors(1))[0].mean() < where(image, viz.class_colors(0))[0].mean()


@pytest.mark.parametrize(
    ("up", "order", "signs"),
    [
        ("y", [0, 2, 1], [1, 1, -1]),
        ("-y", [0, 2, 1], [1, -1, 1]),
        ("x", [2, 1, 0], [1, 1, -1]),
        ("-x", [2, 1, 0], [-1, 1, 1]),
        ("-z", [0, 1, 2], [1, -1, -1]),
    ],
)
def test_every_up_axis_gives_the_same_unmirrored_picture(up, order, signs):
    points = np.random.default_rng(0).random((50, 3))
    np.testing.assert_array_equal(pixels(viz.plot(points[:, order] * signs, up=up)), pixels(viz.plot(points)))


def test_near_points_hide_far_ones():
    for points, seen in (([[0, -1, 0], [0, 1, 0]], 0), ([[0, 1, 0], [0, -1, 0]], 1)):
        image = pixels(viz.plot([*points, [2, 0, 2]], [0, 1, 2], **FRONT))
        assert len(where(image, viz.class_colors(seen))[0]) and not len(where(image, viz.class_colors(1 - seen))[0])


def test_missing_points_outliers_and_a_far_origin_change_nothing():
    points = np.concatenate([POST, [[np.nan, 0, 0], [0, np.nan, 0], [1e5, 0, 0]]]) + [5e5, 4e6, 0]
    figure = viz.plot(points, [*LABELS, 2, 2, 2])
    assert names(figure) == ["0", "1"]
    assert pixels(figure).shape == pixels(viz.plot(POST, LABELS)).shape


@pytest.mark.parametrize("points", [[[1, 2, 3]], np.ones((5, 3)), STEPS * [0, 0, 9]])
def test_clouds_with_no_volume_are_drawn(points):
    assert pixels(viz.plot(points))[..., 3].any()


def test_a_dense_surface_has_no_pinholes():
    wall = np.random.default_rng(0).random((20_000, 3)) * [1, 0, 1]
    assert pixels(viz.plot(wall, **FRONT))[20:-20, 20:-20, 3].all()


def test_names_stay_text_and_unlabelled_comes_last(tmp_path):
    classes = [r"$\frac{$", "_<b>leg</b>", "absent"]
    figure = viz.plot(POST, np.repeat([-1, 0, 1], 100), classes, title=r"$\oops$", path=tmp_path / "post.png")
    assert names(figure) == [*classes[:2], "unlabelled"]
    assert (tmp_path / "post.png").read_bytes().startswith(b"\x89PNG")
    assert not plt.get_fignums()


def test_a_long_name_does_not_squeeze_the_picture():
    widths = []
    for name in ("leg", "leg " * 15):
        figure = viz.plot(POST, LABELS, [name, "top"])
        figure.draw_without_rendering()
        widths.append(figure.axes[0].bbox.width)
    assert widths[1] > 0.9 * widths[0]


def test_a_closed_room_is_cut_open_and_classes_can_be_hidden():
    room = generated.room(3000)
    shown = names(viz.plot(room, class_names=generated.ROOM_CLASSES, hide=["sofa"]))
    assert {"wall", "floor", "table"} <= set(shown) and not {"ceiling", "sofa"} & set(shown)
    assert "ceiling" in names(viz.plot(room, class_names=generated.ROOM_CLASSES, cutaway=False))


def test_a_cloud_shows_its_colours_unless_classes_are_named():
    cloud = PointCloud(POST, colors=np.tile([1.0, 0, 0], (300, 1)), labels=LABELS)
    assert not pixels(viz.plot(cloud))[..., 1:3].any()
    assert names(viz.plot(cloud, class_names=["a", "b"])) == ["a", "b"]


def test_values_match_their_colour_bar_and_missing_ones_are_grey():
    figure = viz.plot(POST, values=np.where(LABELS, 0.25, np.nan), limits=(0, 1))
    image = pixels(figure)
    assert figure.axes[1].get_ylim() == (0, 1)
    drawn = np.unique(image[image[..., 3] > 0][:, :3], axis=0) / 255
    np.testing.assert_allclose(drawn, [plt.get_cmap("viridis")(0.25)[:3], viz.class_colors(-1)], atol=0.005)


def test_compare_marks_errors_and_does_not_score_unlabelled_points():
    figure = viz.compare(POST, np.repeat([-1, 0, 1], 100), np.repeat([2, 0, 0], 100), ["a", "b", "c"], **FRONT)
    assert [ax.get_title() for ax in figure.axes] == ["Truth", "Prediction", "Errors, in red: 50.0%"]
    assert names(figure) == ["a", "b", "c", "unlabelled"]
    errors = pixels(figure, 2)
    red = np.nonzero((errors[..., 0] / 2 > errors[..., 1]) & (errors[..., 3] > 0))
    np.testing.assert_array_equal(red, where(pixels(figure), viz.class_colors(1)))


def test_a_grid_is_saved_whole(tmp_path):
    figure, axes = viz.grid(1, 2, size=1)
    viz.plot(POST, ax=axes[0])
    assert viz.plot(POST, ax=axes[1], path=tmp_path / "grid.svg") is figure
    assert (tmp_path / "grid.svg").read_text().count("<image") == 2


def test_colours_are_stable_and_distinct():
    colors = viz.class_colors(np.arange(-1, 60))
    assert len(np.unique(colors, axis=0)) == 61
    np.testing.assert_array_equal(viz.class_colors([7, -1, -100]), colors[[8, 0, 0]])


@pytest.mark.parametrize(
    "vision",
    [  # Machado et al. 2009, on linear RGB: normal, protanopia, deuteranopia, tritanopia
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
)
def test_twenty_colours_stay_apart_for_colour_blind_readers(vision):
    linear = np.clip(viz.class_colors(np.arange(-1, 20)) ** 2.2 @ np.transpose(vision), 0, 1)
    x, y, z = np.cbrt(np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]) @ linear.T)
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    assert np.linalg.norm(lab[:, None] - lab, axis=2)[np.triu_indices(21, 1)].min() > 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"points": POST[:, :2]}, r"\(N, 3\)"),
        ({"points": "scan.ply"}, "array of numbers"),
        ({"points": POST * np.nan}, "no points to draw"),
        ({"labels": LABELS[1:]}, "one entry per point"),
        ({"labels": LABELS / 2}, "values="),
        ({"labels": LABELS, "class_names": ["a"]}, "Name every class"),
        ({"labels": LABELS, "class_names": ["wall", "roof"], "hide": ["rof"]}, "Did you mean 'roof'"),
        ({"hide": ["roof"]}, "no labels"),
        ({"up": "w"}, "Unknown up axis"),
        ({"path": "post.ply"}, "not a picture format"),
    ],
)
def test_bad_input_names_the_cure(options, message):
    with pytest.raises(InputError, match=message):
        viz.plot(**{"points": POST, **options})
