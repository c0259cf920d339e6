"""What a released version stored still opens. Each archive has tiny models, their logits, and a run stopped early."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.training import read_recipe, train
from tests import helpers, layouts


@pytest.fixture(scope="module", params=["0.1.0"])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.zip"), folder)
    return folder


@pytest.mark.parametrize("name", ["segmenter", "classifier", "ps2net"])
def test_a_model_gives_the_same_logits(stored, name):
    model = helpers.keras.saving.load_model(stored / f"{name}.keras")
    logits = helpers.array(model(helpers.inputs_for(model)))
    np.testing.assert_allclose(logits, np.load(stored / "logits.npz")[name], atol=1e-4)


def test_a_run_goes_on(stored, tmp_path):
    data, said = kpg.datasets.from_folder(layouts.class_folders(tmp_path)), []
    train(read_recipe(stored / "run/recipe.json"), data, stored / "run", max_minutes=0, report=said.append, verbose=0)
    assert "Resuming at step 1 of 15." in said
