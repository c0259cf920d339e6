"""Files as other programs write them."""

import struct
import subprocess
import sys

import laspy
import numpy as np
import pypcd4
import pytest
import trimesh

from keras_pointgraph import InputError, read, write

SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.5]]


@pytest.mark.parametrize("polygons", [[(0, 1, 2), (0, 2, 3)], [(0, 1, 2, 3)], [(0, 1, 2), (0, 2, 3, 1)]])
@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_meshes_keep_everything(tmp_path, encoding, polygons):
    def row(codes, *values):
        if encoding == "ascii":
            return " ".join(map(str, values)).encode() + b"\n"
        return struct.pack((">" if "big" in encoding else "<") + codes, *values)

    header = f"ply\nformat {encoding} 1.0\ncomment site 4\nelement camera 1\nproperty float focal\nelement vertex 4\n"
    header += "".join(f"property float {name}\n" for name in ("x", "y", "z", "scalar_Label", "scalar_Intensity"))
    header += f"element face {len(polygons)}\nproperty uchar flag\nproperty list uchar int vertex_indices\nend_header\n"
    faces = b"".join(row(f"BB{len(corners)}i", 9, len(corners), *corners) for corners in polygons)
    vertices = b"".join(row("5f", *point, 2.0, 0.5) for point in SQUARE)
    (tmp_path / "a.ply").write_bytes(header.replace("\n", "\r\n").encode() + row("f", 35) + vertices + faces)
    cloud = read(tmp_path / "a.ply")
    assert (cloud.points.tolist(), cloud.labels.tolist(), list(cloud.attributes)) == (
        SQUARE,
        [2] * 4,
        ["scalar_Intensity"],
    )
    assert cloud.faces[:2].tolist() == [[0, 1, 2], [0, 2, 3]]
    path = write(tmp_path / "b.ply", cloud, [0, 1, 2, -1])
    assert path.read_bytes().endswith(faces) and b"comment site 4" in path.read_bytes()
    assert (read(path).points.tolist(), read(path).labels.tolist()) == (SQUARE, [0, 1, 2, -1])


def test_ascii_ply_keeps_survey_coordinates_declared_as_float(tmp_path):
    header = (
        "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
    )
    (tmp_path / "a.ply").write_text(header + "665187.522 5648349.895 241.5\n")
    assert read(tmp_path / "a.ply").points.tolist() == [[665187.522, 5648349.895, 241.5]]


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_organised_pcd_with_packed_colour(tmp_path, encoding):
    points = np.repeat(np.array(SQUARE + [[np.nan] * 3], np.float32), 20, axis=0)
    columns = [*points.T, np.full(100, 0xFFFF3300, np.uint32)]
    source = pypcd4.PointCloud.from_points(columns, ("x", "y", "z", "rgba"), [column.dtype for column in columns])
    source.metadata = source.metadata.derive(width=20, height=5, viewpoint=(1, 2, 3, 1, 0, 0, 0))
    source.save(tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    cloud = read(tmp_path / "a.pcd")
    np.testing.assert_array_equal(cloud.points, points)
    np.testing.assert_allclose(cloud.colors, [[1, 0.2, 0]] * 100, rtol=1e-6)
    result = pypcd4.PointCloud.from_path(write(tmp_path / "b.pcd", cloud, np.zeros(100)))
    assert (result.metadata.height, result.metadata.viewpoint[:3]) == (5, (1, 2, 3))
    assert all(result.pc_data[name].tobytes() == source.pc_data[name].tobytes() for name in source.fields)


def test_compressed_pcd_with_several_values_a_field(tmp_path):
    import lzf

    data = np.zeros(150, "f4").tobytes() + np.tile(np.array([1, 2], "f4"), 50).tobytes()
    header = (
        "VERSION 0.7\nFIELDS x y z pair\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 2\nWIDTH 50\nHEIGHT 1\nPOINTS 50\n"
    )
    packed = lzf.compress(data)
    content = f"{header}DATA binary_compressed\n".encode() + struct.pack("<II", len(packed), len(data)) + packed
    (tmp_path / "a.pcd").write_bytes(content)
    assert read(write(tmp_path / "b.pcd", read(tmp_path / "a.pcd"))).attributes["pair"].tolist() == [[1, 2]] * 50


@pytest.mark.parametrize(
    ("version", "point_format", "suffix"), [("1.2", 1, ".las"), ("1.2", 3, ".laz"), ("1.4", 7, ".laz")]
)
def test_las_keeps_its_header_and_records(tmp_path, version, point_format, suffix):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = np.array([0.01, 0.01, 0.001]), np.array([6e5, 5e6, 0])
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr("LOCAL_CS[]"))
    header.add_extra_dim(laspy.ExtraBytesParams("height", "i2", scales=[0.1], offsets=[5]))
    header.add_extra_dim(laspy.ExtraBytesParams("direction", "3u1"))
    source = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(50, header=header))
    source.points.array.view(np.uint8)[:] = np.random.default_rng(0).integers(256, size=50 * header.point_format.size)
    if version == "1.4":
        source.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("survey", 1, record_data=b"notes")])
    source.write(tmp_path / f"a{suffix}")
    cloud, labels = read(tmp_path / f"a{suffix}"), np.arange(50) % 9 - 1
    np.testing.assert_array_equal(cloud.points, source.xyz)
    assert cloud.labels is None and np.array_equal(cloud.attributes["classification"], source.classification)

    result = laspy.read(write(tmp_path / f"b{suffix}", cloud, labels, np.ones(50)))
    for name in source.points.array.dtype.names:
        assert result.points.array[name].tobytes() == source.points.array[name].tobytes(), name
    assert np.array_equal([result.header.scales, result.header.offsets], [header.scales, header.offsets])
    assert result.vlrs.get("WktCoordinateSystemVlr")[0].string == "LOCAL_CS[]"
    assert [record.record_data for record in result.evlrs or ()] == [b"notes"] * (version == "1.4")
    assert np.array_equal(result["label"], labels)

    result = laspy.read(write(tmp_path / f"c{suffix}", cloud, labels, colors=np.ones((50, 3)), classification=True))
    assert np.array_equal(result.classification, labels.clip(0)) and (result.red == 65535).all()
    assert np.array_equal(result["original_classification"], source.classification)
    assert np.array_equal(result["height"], source["height"])


def test_e57_scans_are_posed_and_keep_invalid_rows(tmp_path):
    pye57 = pytest.importorskip("pye57")
    scan = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), np.array(SQUARE).T.copy(), strict=True))
    scan |= {f"color{name}": np.full(4, 51, np.uint8) for name in ("Red", "Green", "Blue")}
    scan["cartesianInvalidState"] = np.array([0, 2, 0, 0], np.int8)
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        for shift in 0.0, 10.0:
            file.write_scan_raw(scan, rotation=np.array([1.0, 0, 0, 0]), translation=np.full(3, shift))
    cloud = read(tmp_path / "a.e57")
    expected = np.concatenate([SQUARE, np.add(SQUARE, 10)])
    expected[[1, 5]] = np.nan
    np.testing.assert_allclose(cloud.points, expected)
    assert np.allclose(cloud.colors, 0.2) and cloud.attributes["scan"].tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.off", "OFF4 1 0\n0 0 0\n1 0 0\n1 1 0\n0 1 0.5\n3 3 1 0\n"),
        ("a.OFF", "\ufeffOFF\r\n# a note\r\n4 1 0\r\n0 0 0\r\n1 0 0\r\n1 1 0\r\n0 1 0.5\r\n3 3 1 0"),
        (
            "a.obj",
            "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv\t0 1 0.5\nvt 0 0\nvn 0 0 1\nusemtl a\nf 4/1/1 2/1/1 1/1/1\n",
        ),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0.5\nf -1 -3 -4\n"),
    ],
)
def test_meshes_keep_their_vertices_in_order(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    cloud = read(tmp_path / name)
    assert (cloud.points.tolist(), cloud.faces.tolist()) == (SQUARE, [[3, 1, 0]])


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "glb", "obj", "off", "ply"])
def test_meshes_agree_with_trimesh(tmp_path, kind):
    box, path = trimesh.creation.box(), tmp_path / f"a.{kind[:3]}"
    box.export(path, file_type=kind)
    cloud = read(path)
    np.testing.assert_array_equal(cloud.points[cloud.faces], box.triangles)
    np.testing.assert_array_equal(
        trimesh.load(write(tmp_path / "b.ply", cloud), process=False).triangles, box.triangles
    )


def test_glb_parts_are_placed_and_coloured(tmp_path):
    box, scene = trimesh.creation.box(), trimesh.Scene()
    box.visual.vertex_colors = [255, 0, 0, 255]
    for shift in 0, 10:
        scene.add_geometry(box, transform=trimesh.transformations.translation_matrix([shift, 0, 0]))
    scene.export(tmp_path / "a.glb")
    cloud = read(tmp_path / "a.glb")
    assert (len(cloud.faces), cloud.points[cloud.faces][..., 0].max()) == (24, 10.5)
    assert cloud.colors.tolist() == [[1, 0, 0]] * 16


def test_arrays(tmp_path):
    np.save(tmp_path / "a.npy", np.c_[SQUARE, [[255, 0, 0]] * 4].astype(np.float32))
    assert read(tmp_path / "a.npy").colors.tolist() == [[1, 0, 0]] * 4
    assert read(tmp_path / "a.npy", "x y z label _ _").labels.tolist() == [255] * 4
    np.save(tmp_path / "b.npy", np.rec.fromarrays(np.transpose(SQUARE), names="X,Y,Z"))
    np.savez(tmp_path / "c.npz", SQUARE)
    assert read(tmp_path / "b.npy").points.tolist() == read(tmp_path / "c.npz").points.tolist() == SQUARE

    arrays = {"xyz": np.float32(SQUARE), "rgb": np.ones((4, 3), "u1"), "pose": np.eye(3), "uv": np.ones((4, 2))}
    np.savez_compressed(tmp_path / "d.npz", **arrays)
    with np.load(write(tmp_path / "e.npz", read(tmp_path / "d.npz"), [1, 2, 3, 4])) as result:
        assert set(result) == {*arrays, "label"}
        assert all(result[name].tobytes() == values.tobytes() for name, values in arrays.items())


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((3, 50)), "Transpose"),
        (np.zeros((2, 5, 3)), r"shape \(2, 5, 3\)"),
        (np.zeros((0, 3)), "no points"),
        (np.array([[0, np.inf, 0]]), "infinite value in row 0"),
        (np.array([{}]), "pickled"),
        (np.zeros((5, 3), complex), "complex"),
    ],
)
def test_wrong_arrays(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", points=array)
    for name in "a.npy", "a.npz":
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            read(tmp_path / name)


def test_small_files_load_no_heavy_library(tmp_path):
    trimesh.creation.box().export(tmp_path / "a.ply")
    (tmp_path / "a.xyz").write_text("1 2 3\n")
    code = "import sys, keras_pointgraph as kpg; kpg.read('a.ply'); kpg.read('a.xyz'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"keras", "tensorflow", "scipy", "trimesh", "pandas", "pyarrow"} & set(loaded.stdout.split())
