import keras
import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.datasets import from_arrays, from_folder
from keras_pointgraph.geometry import generated
from tests import helpers, layouts

POINTS = np.random.default_rng(0).random((6, 3))


def labelled(path, labels, **options):
    return kpg.write(path, kpg.PointCloud(POINTS), labels, **options)


def labels_of(data, split="train"):
    return next(data.examples(split)).cloud.labels.tolist()


def one_pass(batches):
    return [keras.tree.map_structure(np.asarray, batch) for batch in batches]


def test_validation_is_cut_by_file_with_a_seed(tmp_path):
    layouts.class_folders(tmp_path)

    def held_out(seed):
        return {example.cloud.name for example in from_folder(tmp_path, seed=seed).examples("val")}

    data = from_folder(tmp_path)
    assert (data.task, data.class_names, data.sizes) == ("classification", ("chair", "lamp"), {"train": 10, "val": 2})
    assert held_out(0) == held_out(0) != held_out(1)
    assert not held_out(0) & {example.cloud.name for example in data.examples("train")}
    assert {example.group for example in data.examples("val")} == {0, 1}


def test_split_folders_a_label_map_and_an_ignored_label(tmp_path):
    for split in ("train", "val", "test"):
        labelled(tmp_path / split / "a.ply", [2, 5, 6, 0, 9, 2])
    data = from_folder(tmp_path, ["ground", "tree"], label_map={2: "ground", 5: "tree", 6: 1, 9: None}, ignore=0)
    assert data.sizes == {"train": 1, "val": 1, "test": 1}
    assert labels_of(data) == [0, 1, 1, -1, -1, 0]


def test_labels_come_from_a_file_beside_the_cloud_or_from_las(tmp_path):
    np.savetxt(layouts.made(tmp_path / "text" / "a.xyz"), POINTS)
    (tmp_path / "text" / "a.labels").write_text("1\n0\n1\n0\n1\n1\n")
    assert labels_of(from_folder(tmp_path / "text", ["a", "b"])) == [1, 0, 1, 0, 1, 1]
    kpg.write(
        tmp_path / "las" / "a.las", kpg.PointCloud(POINTS, attributes={"classification": np.uint8([2, 2, 5, 5, 2, 2])})
    )
    data = from_folder(tmp_path / "las")
    assert (data.class_names, labels_of(data)) == (("label 2", "label 5"), [0, 0, 1, 1, 0, 0])


def test_a_class_list_may_name_the_unlabelled_label(tmp_path):
    labelled(tmp_path / "a.ply", [0, 1, 2, 2, 1, 0])
    (tmp_path / "classes.txt").write_bytes("\ufeffunlabelled\r\nbed\r\nchair\r\n".encode())
    data = from_folder(tmp_path)
    assert (data.class_names, labels_of(data)) == (("bed", "chair"), [-1, 0, 1, 1, 0, -1])


def test_a_changed_file_is_noticed(tmp_path):
    labelled(tmp_path / "a.ply", [0] * 6)
    data = from_folder(tmp_path, ["a", "b"])
    labelled(tmp_path / "a.ply", [1] * 6)
    assert labels_of(data) == [1] * 6


def test_bad_labels_name_their_file_at_once(tmp_path):
    labelled(tmp_path / "train" / "good.ply", [0] * 6)
    labelled(tmp_path / "test" / "bad.ply", [0, 0, 7, 0, 0, 0])
    with pytest.raises(kpg.InputError, match=r"bad.ply: label 7 \(first at point 3\)"):
        from_folder(tmp_path, ["a", "b"])
    labelled(tmp_path / "test" / "bad.ply", None)
    with pytest.raises(kpg.InputError, match="bad.ply has no labels"):
        from_folder(tmp_path, ["a", "b"])
    (tmp_path / "test" / "bad.seg").write_text("0\n")
    with pytest.raises(kpg.InputError, match="bad.seg has 1 labels for 6 points"):
        from_folder(tmp_path, ["a", "b"])


def test_training_crops_are_fresh_each_epoch_and_validation_crops_are_not(tmp_path):
    data, model = from_folder(layouts.rooms(tmp_path)), helpers.tiny_ps2net()
    train, val = data.batches("train", model, 4), data.batches("val", model, 4)
    first, second, again = one_pass(train), one_pass(train), one_pass(data.batches("train", model, 4))
    assert {name: x.shape for name, x in first[0][0].items()} == {
        "points": (4, 128, 3),
        "features": (4, 128, 3),
        "neighbors": (4, 128, 4),
    }
    assert len(first) == len(second) == len(train)
    assert (first[0][0]["points"] != second[0][0]["points"]).any()
    np.testing.assert_array_equal(first[-1][0]["points"], again[-1][0]["points"])
    np.testing.assert_array_equal(one_pass(val)[0][1], one_pass(val)[0][1])


def test_class_weights_reach_the_batches(tmp_path):
    data, model = from_folder(layouts.rooms(tmp_path, 2), class_weights={"floor": 3.0}), helpers.tiny_ps2net()
    _, labels, weights = one_pass(data.batches("train", model))[0]
    np.testing.assert_array_equal(weights, np.where(labels == data.class_names.index("floor"), 3, 1))


def test_classes_are_matched_to_the_models_by_name():
    clouds = [generated.lamp(100, seed).points for seed in range(4)]
    data = from_arrays(clouds, ["lamp"] * 4)
    assert set(one_pass(data.batches("train", helpers.tiny_classifier()))[0][1]) == {1}
    with pytest.raises(kpg.InputError, match="no class 'lamp'"):
        data.batches("train", helpers.tiny_classifier(("a", "b")))
    with pytest.raises(kpg.InputError, match="task is scene"):
        data.batches("train", helpers.tiny_ps2net())


def test_parts_from_arrays_carry_their_category():
    lamps = [generated.lamp(50 + 30 * seed, seed) for seed in range(3)]
    data = from_arrays([lamp.points for lamp in lamps], [lamp.labels - 20 for lamp in lamps], helpers.PARTS)
    inputs, labels = one_pass(data.batches("train", helpers.tiny_segmenter(), 2))[0]
    assert (inputs["category"].tolist(), labels.shape, labels.min()) == ([1, 1], (2, 64), 4)


def test_balance_draws_rare_classes_more_often():
    data = from_arrays([POINTS] * 40, [0] * 36 + [1] * 4, ["chair", "lamp"], validation=0)
    shares = [one_pass(data.batches("train", helpers.tiny_classifier(), 40, balance=b))[0][1].mean() for b in (0, 1)]
    assert shares == pytest.approx([0.1, 0.5], abs=0.06)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "no clouds"),
        (([POINTS], [[0], [1]]), "2 entries for 1 clouds"),
        (([POINTS.T], [0]), "cloud 0: .*shape"),
        (([POINTS], [[0, 1]]), "cloud 0: .*one for each point"),
        (([POINTS], [2], ["a", "b"]), "cloud 0: Unknown class"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(kpg.InputError, match=message):
        from_arrays(*arguments)
