import csv

import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.datasets.joined import JoinedSplits
from keras_pointgraph.geometry import generated
from keras_pointgraph.training import Recipe, Settings, devices, read_recipe, run, run_folder, schedules, train
from tests import helpers, layouts

MODEL = {"network": "RGCNNClassifier", **helpers.TINY_RGCNN, "dropout": 0.0, "spec": {"sample_points": 32}}
RECIPE = Recipe({"name": "folder"}, MODEL, Settings(epochs=3, batch_size=2, optimizer="muon", learning_rate=0.01))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return kpg.datasets.from_folder(layouts.class_folders(tmp_path_factory.mktemp("shapes")))


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    return train(RECIPE, data, tmp_path_factory.mktemp("run"), verbose=0).parent


def log_of(folder):
    return list(csv.DictReader((folder / "log.csv").read_text().splitlines()))


def state_of(folder):
    with np.load(folder / "checkpoint.npz") as arrays:
        return np.concatenate([arrays[name].ravel() for name in arrays.files if name != "state"])


def test_a_run_leaves_its_recipe_log_curves_and_best_model(finished, data):
    assert {path.name for path in finished.iterdir()} == {
        "recipe.json",
        "checkpoint.npz",
        "log.csv",
        "curves.png",
        "model.keras",
    }
    assert read_recipe(finished / "recipe.json").to_dict() == RECIPE.to_dict()
    model = kpg.zoo.load(finished)
    model.compile()
    scores = model.evaluate(data.batches("val", model, 2), verbose=0, return_dict=True)
    best = max(reversed(log_of(finished)), key=lambda row: float(row["val_accuracy"]))
    assert scores["loss"] == pytest.approx(float(best["val_loss"]), abs=1e-4)


def test_a_run_killed_in_an_epoch_ends_as_an_unbroken_one_does(finished, data, tmp_path, monkeypatch):
    save = run_folder.RunFolder.save_checkpoint

    def save_and_die(folder, model, progress):
        save(folder, model, progress)
        if progress.step == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(run, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(run_folder.RunFolder, "save_checkpoint", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        train(RECIPE, data, tmp_path, verbose=0)
    said = []
    train(RECIPE, data, tmp_path, report=said.append, verbose=0)
    assert "Resuming at step 7 of 15." in said
    np.testing.assert_allclose(state_of(tmp_path), state_of(finished), atol=1e-6)
    assert [row["epoch"] for row in log_of(tmp_path)] == ["1.0", "2.0", "3.0"]


def test_a_time_limit_still_leaves_a_model(data, tmp_path):
    model = kpg.zoo.load(train(RECIPE.replace(optimizer="adam"), data, tmp_path, max_minutes=0, verbose=0))
    assert (model.spec.class_names, [row["epoch"] for row in log_of(tmp_path)]) == (("chair", "lamp"), ["0.2"])


def test_a_final_run_takes_the_validation_clouds_too(data, tmp_path):
    names = [example.cloud.name for split in ("train", "val") for example in data.examples(split)]
    assert sorted(example.cloud.name for example in JoinedSplits(data).examples("train", seed=1)) == sorted(names)
    said = []
    train(RECIPE.replace(train_on_validation=True), data, tmp_path, max_minutes=0, report=said.append, verbose=0)
    assert f"Stopped at step 1 of {3 * (len(names) // 2)}." in said[-1]
    assert "val_loss" not in log_of(tmp_path)[0]


def test_late_epochs_take_more_points(data, tmp_path, monkeypatch):
    sizes, prepare = [], kpg.models.PointModel.prepare

    def noting(model, inputs, training=None):
        sizes.extend([(inputs["points"].shape[1], inputs["support"].shape[1])] if training else [])
        return prepare(model, inputs, training)

    monkeypatch.setattr(kpg.models.PointModel, "prepare", noting)
    recipe = RECIPE.replace(late_share=0.5, late_points=48).with_changes({"model.spec.support_points": 64})
    assert kpg.zoo.load(train(recipe, data, tmp_path, verbose=0)).spec.sample_points == 32
    assert list(dict.fromkeys(sizes)) == [(32, 64), (48, 48)]


def test_late_epochs_draw_and_augment_in_their_own_way(data, tmp_path, monkeypatch):
    seen, fit_epoch = [], devices.Devices.fit_epoch

    def noting(self, model, feeds, *arguments):
        before = model.get_weights()
        fit_epoch(self, model, feeds, *arguments)
        seen.append((feeds[0].balance, sorted(model.augmentation), before, model.get_weights()))

    monkeypatch.setattr(devices.Devices, "fit_epoch", noting)
    changes = {"training.late_changes.balance": 0.5, "training.late_changes.augmentation.jitter.stddev": 0.01}
    recipe = RECIPE.replace(epochs=2, late_share=0.5).with_changes({"model.augmentation": {"transform": {}}, **changes})
    train(recipe, data, tmp_path, verbose=0)
    assert [epoch[:2] for epoch in seen] == [(0, ["transform"]), (0.5, ["jitter", "transform"])]
    np.testing.assert_equal(seen[1][2], seen[0][3])


def test_late_epochs_of_another_length_resume(tmp_path):
    rooms = [generated.room(3000, seed) for seed in range(2)]
    data = kpg.datasets.from_arrays(rooms, classes=generated.ROOM_CLASSES, validation=0)
    network = {"network": "PS2Net", "encoders": 1, "units": 8, "edge_units": 4, "head": [8], "dropout": 0.0}
    settings = Settings(2, batch_size=8, late_share=0.5, late_changes={"closed_share": 1.0, "context_swap": 1e-9})
    recipe = kpg.training.Recipe({}, {**network, "spec": {"sample_points": 256}}, settings)
    whole, said = train(recipe, data, tmp_path / "whole", verbose=0), []
    for minutes in (0, 0, 0, None):
        parts = train(recipe, data, tmp_path / "parts", max_minutes=minutes, report=said.append, verbose=0)
    assert "Resuming at step 3 of 11." in said  # two early steps, and nine on the closed rooms
    for ours, theirs in zip(*(kpg.zoo.load(file).get_weights() for file in (parts, whole)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_late_change_that_the_network_lacks_is_refused_at_once(data, tmp_path):
    with pytest.raises(kpg.InputError, match="late_changes.*context_swap"):
        train(RECIPE.replace(late_share=0.5, late_changes={"context_swap": 0.1}), data, tmp_path)
    assert not list(tmp_path.iterdir())


def test_late_epochs_start_without_moments(data, tmp_path, monkeypatch):
    starts, fit_epoch = [], devices.Devices.fit_epoch

    def noting(self, model, *arguments):
        step, *moments = map(helpers.keras.ops.convert_to_numpy, model.optimizer.variables)
        starts.append((int(step), any(moment.any() for moment in moments)))
        fit_epoch(self, model, *arguments)

    monkeypatch.setattr(devices.Devices, "fit_epoch", noting)
    train(RECIPE.replace(epochs=4, late_share=0.5), data, tmp_path, verbose=0)
    assert starts == [(0, False), (5, True), (10, False), (15, True)]


def test_late_epochs_follow_a_whole_shorter_run():
    def rates(settings):
        schedule = schedules.build_schedule(settings, 10, 10)
        return [float(schedule(step)) for step in range(10 * settings.epochs)]

    both = Settings(7, learning_rate=0.1, warmup=0.1, late_share=0.3, late_learning_rate=0.02)
    first, second = Settings(5, learning_rate=0.1, warmup=0.1), Settings(2, learning_rate=0.02, warmup=0.1)
    assert rates(both) == pytest.approx(rates(first) + rates(second))


def test_another_runs_folder_and_a_users_model_are_left_alone(finished, data, tmp_path):
    with pytest.raises(kpg.InputError, match="holds a run with other settings"):
        train(RECIPE.replace(epochs=4), data, finished)
    (tmp_path / "model.keras").write_text("mine")
    with pytest.raises(kpg.InputError, match="not from a training run"):
        train(RECIPE, data, tmp_path)


def test_fine_tuning_with_fit_learns_new_parts(tmp_path):
    chairs = [generated.chair(300, seed) for seed in range(20)]
    data = kpg.datasets.from_arrays(chairs, [chair.labels == 14 for chair in chairs], ["upper", "support"])
    model = kpg.zoo.load("rgcnn_shapenet", classes=data.class_names, freeze=True)
    model.compile(helpers.keras.optimizers.Adam(0.02))
    model.fit(data.batches("train", model, 4), epochs=4, verbose=0)
    model.save(tmp_path / "mine.keras")
    mine = kpg.zoo.load(tmp_path / "mine.keras")
    assert kpg.evaluate(mine, data, "val").summary["instance_miou"] > 85
    assert "ShapeNet" in mine.spec.terms


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[training]\nepoch = 3", "Did you mean 'epochs'"),
        ("[training]\nlate_share = 1", "below 1"),
        ("[training]\nlate_points = 0", "positive"),
        ("[training.late_changes]\nvoxel = 1", "late change"),
        ("[training.late_changes]\nclosed_share = 2", "from 0 to 1"),
        ("[training]\nclosed_share = 20", "from 0 to 1"),
        ("[training]\nwall_hangings = 'picture'", "a list of classes"),
        ("format = 2", "later"),
        ("[data", "recipe.toml"),
        ("", "data"),
    ],
)
def test_bad_recipes_are_explained(text, message, tmp_path):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(kpg.InputError, match=message):
        read_recipe(tmp_path / "recipe.toml")
