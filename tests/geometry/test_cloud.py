import numpy as np
import pytest

from keras_pointgraph import InputError, PointCloud

POINTS = np.arange(12.0).reshape(4, 3)


def test_arrays_take_the_documented_types():
    cloud = PointCloud(POINTS.tolist(), POINTS / 11, POINTS, [0.0, 1.0, np.nan, 3.0], {"a": [1, 2, 3, 4]}, [[0, 1, 2]])
    arrays = cloud.points, cloud.colors, cloud.normals, cloud.labels, cloud.faces
    assert [array.dtype.name for array in arrays] == ["float64", "float32", "float32", "int64", "int64"]
    assert cloud.labels.tolist() == [0, 1, -1, 3]
    assert repr(cloud) == "PointCloud(4 points, 1 faces, colors, normals, labels, 1 attribute)"


def test_float64_points_are_not_copied_and_may_be_missing():
    points = np.array([[np.nan, 0, 0], [1, 2, 3]])
    assert PointCloud(points).points is points


@pytest.mark.parametrize(("top", "dtype"), [(1, "f8"), (255, "u1"), (255, "u2"), (255, "f4"), (65535, "u2")])
def test_colors_come_out_in_the_unit_range(top, dtype):
    cloud = PointCloud(POINTS[:1], np.array([[top, top / 5, 0]], dtype))
    np.testing.assert_allclose(cloud.colors, [[1, 0.2, 0]], rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": POINTS.T}, r"shape \(3, 4\), not \(N, 3\). Transpose"),
        ({"points": POINTS[None]}, r"shape \(1, 4, 3\)"),
        ({"points": [[1, 2, 3], [1, 2]]}, "different lengths"),
        ({"points": [["a", "b", "c"]]}, "not real numbers"),
        ({"points": [[0, 0, 0], [0, -np.inf, 0]], "path": "scan.ply"}, "scan.ply: points .* infinite value in row 1"),
        ({"colors": POINTS[:2]}, "colors .* one for each point"),
        ({"colors": -POINTS}, "Scale them"),
        ({"normals": POINTS[:, :2]}, "normals have shape"),
        ({"labels": [1, 2, 3]}, "labels .* one for each point"),
        ({"labels": [0, 1, 2.5, 3]}, "2.5 in row 2"),
        ({"attributes": {"time": [1]}}, "attribute 'time'"),
        ({"faces": [[0, 1, 4]]}, "vertex 4 in row 0"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        PointCloud(**{"points": POINTS} | arguments)
