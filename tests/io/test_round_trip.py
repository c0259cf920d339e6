import numpy as np
import pytest

from keras_pointgraph import InputError, PointCloud, read, write
from keras_pointgraph.io import WRITE_SUFFIXES


def random_cloud(seed):
    rng = np.random.default_rng(seed)
    count = rng.choice([1, 2, 3, 60])
    points = (rng.normal(size=(count, 3)) * rng.choice([0.01, 100]) + rng.choice([0, 5e6])).astype(
        rng.choice(["f4", "f8"])
    )
    points[rng.random(count) < 0.1] = np.nan
    optional = {
        "colors": rng.integers(256, size=(count, 3), dtype=np.uint8),
        "normals": rng.normal(size=(count, 3)),
        "labels": rng.integers(-1, 300, count),
        "faces": rng.integers(count, size=(5, 3)),
    }
    attributes = {"time": rng.random(count) * 1e9, "ring": rng.integers(64, size=count, dtype=np.uint8)}
    return PointCloud(points, attributes=attributes, **{k: v for k, v in optional.items() if rng.random() < 0.6})


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_write_then_read(tmp_path, suffix, seed):
    cloud = random_cloud(seed)
    first = read(write(tmp_path / f"first{suffix.upper()}", cloud))
    np.testing.assert_allclose(first.points, cloud.points, rtol=0, atol=1e-6 if suffix in (".las", ".laz") else 0)
    for name in ["colors", "normals", "labels"] + ["faces"] * (suffix in (".ply", ".npz")):
        np.testing.assert_array_equal(getattr(first, name), getattr(cloud, name), name)
    for name, values in cloud.attributes.items():
        np.testing.assert_array_equal(first.attributes[name], values)

    labels, confidence = np.arange(len(cloud)) - 1, np.linspace(0, 1, len(cloud))
    second = read(write(tmp_path / f"second{suffix}", first, labels, confidence))
    for name in "points", "colors", "normals", "faces":
        np.testing.assert_array_equal(getattr(second, name), getattr(first, name), name)
    for name, values in first.attributes.items():
        np.testing.assert_array_equal(second.attributes[name], values, name)
    np.testing.assert_array_equal(second.labels, labels)
    np.testing.assert_allclose(second.attributes["confidence"], confidence, atol=1e-7)
    np.testing.assert_array_equal(second.attributes.get("original_label"), cloud.labels)


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_earlier_results_are_kept_and_colours_replaced(tmp_path, suffix):
    cloud = PointCloud([[1, 2, 3]], labels=[0], attributes={"confidence": [0.25]})
    for turn in 1, 2:
        cloud = read(write(tmp_path / f"{turn}{suffix}", cloud, [turn], [turn / 2], colors=[[turn - 1.0, 1, 0]]))
    names = "original_label", "original_label_2", "original_confidence", "original_confidence_2", "confidence"
    assert [cloud.attributes[name][0] for name in names] == [0, 1, 0.25, 0.5, 1]
    assert (cloud.labels.tolist(), cloud.colors.tolist()) == ([2], [[1, 1, 0]])


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_edits_are_written(tmp_path, suffix):
    cloud = read(write(tmp_path / f"a{suffix}", PointCloud([[0, 0, 0], [9, 9, 9]], attributes={"a": [1, 2]})))
    cloud.points[0] += 0.1
    cloud.attributes = {"b": np.array([3, 4])}
    edited = read(write(tmp_path / f"b{suffix}", cloud))
    np.testing.assert_allclose(edited.points[0], 0.1, atol=1e-12)
    assert "a" not in edited.attributes and edited.attributes["b"].tolist() == [3, 4]


def test_the_input_is_never_replaced(tmp_path):
    path = write(tmp_path / "a.ply", random_cloud(0))
    before = path.read_bytes()
    (tmp_path / "link").symlink_to(tmp_path)
    for target in path, tmp_path / "link" / "a.ply", tmp_path / "new" / ".." / "a.ply":
        with pytest.raises(InputError, match="is the input"):
            write(target, read(path))
    assert path.read_bytes() == before


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_a_full_disk_leaves_the_old_output(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    cloud = PointCloud(np.random.default_rng(0).random((5000, 3)))
    path = write(tmp_path / f"a{suffix}", cloud)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(InputError, match=f"a{suffix}: cannot write"):
            write(path, cloud)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("a.obj", {}, "cannot write '.obj'"),
        ("a.ply", {"labels": [1]}, "labels have shape"),
        ("a.ply", {"confidence": [1, np.inf]}, "infinite"),
        ("a.ply", {"labels": [1, 2], "classification": True}, "needs labels and a .las"),
        ("a.las", {"labels": [1, 256], "classification": True}, "label 256 does not fit"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, name, arguments, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path / name, PointCloud(np.zeros((2, 3))), **arguments)
    assert not list(tmp_path.iterdir())


def test_text_in_a_binary_format_is_left_out_with_a_warning(tmp_path):
    cloud = PointCloud([[1, 2, 3]], attributes={"note": ["oak"], "scan angle": [2], "uv": [[3, 4]]})
    with pytest.warns(UserWarning, match="'note' is not numbers"):
        assert list(read(write(tmp_path / "a.ply", cloud)).attributes) == ["scan_angle", "uv_0", "uv_1"]
