import shutil
import tarfile
import zipfile

import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.geometry import generated
from tests import layouts
from tests.helpers import tensorflow_only

pytestmark = tensorflow_only


def by_name(data, split):
    return {example.cloud.name: example for example in data.examples(split)}


@pytest.mark.parametrize("normals", [False, True])
def test_shapenet_gives_global_labels_and_keeps_test_shapes_out_of_training(normals, tmp_path):
    data = kpg.datasets.load("shapenet_part", layouts.shapenet(tmp_path / "outer" / "v0", normals).parent)
    assert data.sizes == {"train": 9, "val": 3, "test": 3}
    assert {name[-2:] for name in by_name(data, "train")} == {"s0", "s1", "s2"}
    lamp = by_name(data, "test")["03636649/s4"]
    np.testing.assert_allclose(lamp.cloud.points, generated.lamp(154, 4).points, atol=1e-6)
    np.testing.assert_array_equal(lamp.cloud.labels, generated.lamp(154, 4).labels)
    assert (data.categories[lamp.group], lamp.cloud.normals is not None) == ("lamp", normals)


@pytest.mark.parametrize(
    ("name", "layout"),
    [("modelnet40", "off"), ("modelnet40", "npy"), ("modelnet10", "resampled"), ("modelnet10", "hdf5")],
)
def test_every_modelnet_layout_comes_out_with_z_up(name, layout, tmp_path):
    data = kpg.datasets.load(name, layouts.modelnet(tmp_path, layout))
    assert (data.sizes["train"] + data.sizes["val"], data.sizes["test"]) == (6, 2)
    examples = list(data.examples("test"))
    assert sorted(data.class_names[example.group] for example in examples) == ["chair", "table"]
    assert np.ptp(examples[0].cloud.points, axis=0).argmax() == 2
    assert (examples[0].cloud.normals is None) == (layout == "npy")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_converted_once_and_again_when_it_changes(kind, tmp_path):
    folder, cache = layouts.modelnet(tmp_path / "ModelNet40", "npy"), tmp_path / "cache"
    archive = shutil.make_archive(tmp_path / "data", kind, folder)
    kpg.datasets.load("modelnet40", archive, cache)
    written = {path: path.stat().st_mtime_ns for path in cache.rglob("*.tfrecord*")}
    assert kpg.datasets.load("modelnet40", archive, cache).sizes["test"] == 2
    assert written == {path: path.stat().st_mtime_ns for path in cache.rglob("*.tfrecord*")} != {}
    (folder / "chair/test/chair_0003.npy").unlink()
    assert (
        kpg.datasets.load("modelnet40", shutil.make_archive(tmp_path / "data", kind, folder), cache).sizes["test"] == 1
    )


def test_bad_archives_and_folders_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "escape.zip", "w") as archive:
        archive.writestr("../outside.txt", "")
    with tarfile.open(tmp_path / "escape.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("../outside.txt"))
    (tmp_path / "cut.zip").write_bytes((tmp_path / "escape.zip").read_bytes()[:20])
    (tmp_path / "empty").mkdir()
    cases = {"escape.zip": "outside", "escape.tar": "outside", "cut.zip": "cannot unpack", "empty": "should hold"}
    for name, message in {**cases, "absent": "does not exist"}.items():
        with pytest.raises(kpg.InputError, match=message):
            kpg.datasets.load("modelnet40", tmp_path / name, tmp_path / "cache")
    assert not list(tmp_path.rglob("outside.txt"))


def test_s3dis_keeps_rooms_with_damaged_rows_and_says_so(tmp_path):
    layouts.s3dis(tmp_path)
    for room, damage in (
        ("office_1", b"1.0 2.0 3.0 18\x005 187 182\n"),
        ("office_2", b"1.0 2.0 3.0 103\x1000 100 90\n"),
    ):
        with (tmp_path / "Area_5" / room / "Annotations/ceiling_1.txt").open("ab") as file:
            file.write(damage)
    with pytest.warns(UserWarning, match="ceiling_1.txt: skipped the damaged line"):
        data = kpg.datasets.load("s3dis", tmp_path)
    assert data.sizes == {"train": 1, "val": 1, "test": 2}
    for name, seed in (("Area_5/office_1", 51), ("Area_5/office_2", 52)):
        labels = by_name(data, "test")[name].cloud.labels
        assert sorted(labels) == sorted(layouts.small_room(seed).labels)


def test_pointcept_s3dis_with_another_test_area(tmp_path):
    data = kpg.datasets.load("s3dis", layouts.s3dis(tmp_path, pointcept=True), test_area=1)
    room = by_name(data, "test")["Area_1/office_2"].cloud
    np.testing.assert_allclose(room.colors, layouts.small_room(12).colors, atol=0.003)
    assert all(name.startswith("Area_5") for split in ("train", "val") for name in by_name(data, split))


@pytest.mark.parametrize("pointcept", [False, True])
def test_scannet_labels_come_in_the_papers_order(pointcept, tmp_path):
    data = kpg.datasets.load("scannet", layouts.scannet(tmp_path, pointcept))
    assert data.sizes == {"train": 1, "val": 1, "test": 1}
    wanted = np.array([-1, 1, 0, *[2] * 10])[layouts.small_room(2).labels]
    np.testing.assert_array_equal(next(data.examples("test")).cloud.labels, wanted)
