import json
import struct
import zipfile

import numpy as np
import pytest
import trimesh

from keras_pointgraph import InputError, PointCloud, read, write
from keras_pointgraph.io import READ_SUFFIXES, WRITE_SUFFIXES

POINTS = np.random.default_rng(0).random((321, 3))


def sample(folder, suffix):
    path = folder / f"scan{suffix}"
    if suffix in WRITE_SUFFIXES:
        write(path, PointCloud(POINTS))
    elif suffix == ".npy":
        np.save(path, POINTS)
    else:
        trimesh.creation.icosphere(1).export(path)
    return path


def refusal(path):
    with pytest.raises(InputError) as caught:
        read(path)
    message = str(caught.value)
    assert message.startswith(f"{path}: ") and message.isprintable()
    return message


@pytest.mark.parametrize("suffix", READ_SUFFIXES)
def test_missing_empty_and_random_files(tmp_path, suffix):
    path = tmp_path / f"scan{suffix}"
    assert "No such file" in refusal(path)
    path.touch()
    assert "empty" in refusal(path)
    for seed in range(5):
        path.write_bytes(np.random.default_rng(seed).bytes(3000))
        assert len(refusal(path)) < len(str(path)) + 400


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".las", ".laz", ".npy", ".npz", ".off", ".stl", ".glb"])
def test_truncated_and_mislabelled_files(tmp_path, suffix):
    path = sample(tmp_path, suffix)
    content = path.read_bytes()
    for length in 2, 30, len(content) // 2, len(content) - 40:
        path.write_bytes(content[:length])
        assert "again" in refusal(path) or "extension" in refusal(path)
    if suffix != ".stl":
        (tmp_path / "scan.xyz").write_bytes(content)
        assert f"Rename it to end in {suffix[:3]}" in refusal(tmp_path / "scan.xyz")


@pytest.mark.parametrize(("count", "message"), [(4_000_000_000, "limit is 500,000,000"), (400_000_000, "again")])
@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".las", ".laz", ".npy", ".off"])
def test_headers_that_promise_too_much(tmp_path, suffix, count, message):
    path = sample(tmp_path, suffix)
    content = path.read_bytes()
    if suffix in (".las", ".laz"):
        content = content[:247] + struct.pack("<Q", count) + content[255:]
    elif suffix == ".npy":
        content = content.replace(b"(321, 3), }" + b" " * 7, f"({count}, 3), }}".encode().ljust(18))
    else:
        content = content.replace(
            b"42 80" if suffix == ".off" else b" 321\n", f" {count}{' 80' * (suffix == '.off')}\n".encode()
        )
    path.write_bytes(content)
    assert message in refusal(path)


def test_folders_and_unknown_extensions(tmp_path):
    (tmp_path / "scan.dat").write_text("1 2 3\n")
    assert "is a folder" in refusal(tmp_path)
    assert "columns=" in refusal(tmp_path / "scan.dat")


def test_an_archive_entry_outside_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "scan.npz", "w") as archive:
        archive.write(sample(tmp_path, ".npy"), "points.npy")
        archive.writestr("../other.npy", b"")
    assert "outside the archive" in refusal(tmp_path / "scan.npz")


def test_a_glb_may_not_name_another_file(tmp_path):
    (tmp_path / "other.bin").write_bytes(bytes(36))
    description = json.dumps(
        {"asset": {"version": "2.0"}, "buffers": [{"uri": "other.bin", "byteLength": 36}]}
    ).encode()
    header = b"glTF" + struct.pack("<III", 2, 20 + len(description), len(description)) + b"JSON"
    (tmp_path / "scan.glb").write_bytes(header + description)
    assert "not opened" in refusal(tmp_path / "scan.glb")
