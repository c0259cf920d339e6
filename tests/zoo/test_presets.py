import shutil
import zipfile

import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.zoo import registry
from tests import helpers

PRESETS = kpg.zoo.list_presets()


@pytest.mark.parametrize("record", PRESETS, ids=lambda record: record.name)
def test_a_record_describes_its_model(record):
    model = kpg.zoo.load(record.name, pretrained=record.has_weights)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == record.parameters
    assert (model.spec.task, model.spec.terms) == (record.task, record.terms)
    assert bool(record.scores) == record.has_weights
    assert sum(file.stat().st_size for file in record.folder.iterdir()) < 6e6


def test_damaged_weights_are_refused(tmp_path, monkeypatch):
    shutil.copytree(registry.FOLDER / "rgcnn_shapenet", tmp_path / "rgcnn_shapenet")
    monkeypatch.setattr(registry, "FOLDER", tmp_path)
    with (tmp_path / "rgcnn_shapenet/weights.npz").open("r+b") as file:
        file.seek(5000)
        file.write(b"damage")
    with pytest.raises(kpg.InputError, match="weights.npz is damaged"):
        kpg.zoo.load("rgcnn_shapenet")


def test_damaged_and_foreign_keras_files_are_refused(tmp_path):
    helpers.tiny_classifier().save(tmp_path / "whole.keras")
    with zipfile.ZipFile(tmp_path / "whole.keras") as whole, zipfile.ZipFile(tmp_path / "cut.keras", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: 3000 if name.endswith(".h5") else None])
    helpers.keras.Sequential([helpers.keras.Input((3,)), helpers.keras.layers.Dense(2)]).save(tmp_path / "other.keras")
    for name, message in {"cut": "is damaged", "other": "no input spec", "absent": "does not exist"}.items():
        with pytest.raises(kpg.InputError, match=message):
            kpg.zoo.load(tmp_path / f"{name}.keras")
