import json
import zipfile

import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.geometry import generated
from keras_pointgraph.inference.runtimes import load_export
from tests import helpers
from tests.helpers import tensorflow_only

pytestmark = tensorflow_only
TRAINED = [record.name for record in kpg.zoo.list_presets() if record.has_weights]
WITHOUT_THE_PACKAGE = """
import sys
sys.modules["keras_pointgraph"] = None
import numpy as np, tensorflow as tf
served = tf.saved_model.load(sys.argv[1])
print(served.signatures["serving_default"](**np.load(sys.argv[2]))["labels"].numpy().tolist())
"""


def case(model, batch, count):
    """Raw inputs, and the labels that `predict` gives for them."""
    make = {"ps2net_nyu": generated.room, "ps2net_oakland": generated.street}.get(model.name, generated.chair)
    clouds = [make(count, seed) for seed in range(batch)]
    scale = 1 if model.spec.task == "scene" else 40
    inputs = {"points": np.float32([cloud.points * scale + 11 for cloud in clouds])}
    inputs |= {"colors": np.stack([cloud.colors for cloud in clouds])} if model.spec.channels else {}
    inputs |= {"category": np.full(batch, 4, np.int32)} if model.spec.categories else {}
    results = [kpg.predict(model, cloud, 4 if model.spec.categories else None) for cloud in clouds]
    whole = model.spec.task == "classification"
    return inputs, np.array([result.probabilities.argmax() if whole else result.labels for result in results])


def stored_spec(path):
    if path.suffix == ".onnx":
        import onnx

        return next(entry.value for entry in onnx.load(path).metadata_props if entry.key == "input_spec.json")
    return (
        (path / "assets/input_spec.json").read_text()
        if path.is_dir()
        else zipfile.ZipFile(path).read("input_spec.json")
    )


@pytest.mark.parametrize("name", TRAINED)
@pytest.mark.parametrize("file", ["saved", *(pytest.param(f, marks=pytest.mark.slow) for f in ("m.onnx", "m.tflite"))])
def test_exports_agree_with_predict_at_any_size(name, file, preset, tmp_path):
    model = preset(name)
    run = load_export(kpg.export(model, tmp_path / file))
    assert kpg.InputSpec(**json.loads(stored_spec(tmp_path / file))) == model.spec
    for batch, count in ((3, 500), (1, model.spec.max_points)):
        inputs, wanted = case(model, batch, count)
        assert (run(inputs)["labels"] == wanted).mean() >= 0.99


@pytest.mark.slow
def test_a_saved_model_runs_without_this_package(preset, tmp_path):
    inputs, wanted = case(preset("rgcnn_shapenet"), 2, 300)
    np.savez(tmp_path / "inputs.npz", **inputs)
    path = kpg.export(preset("rgcnn_shapenet"), tmp_path / "serving/1")
    assert (
        np.array(json.loads(helpers.run_python(WITHOUT_THE_PACKAGE, path, tmp_path / "inputs.npz"))) == wanted
    ).mean() >= 0.99


@pytest.mark.parametrize("make", [helpers.tiny_segmenter, helpers.tiny_ps2net, helpers.tiny_pointgraph])
def test_plain_export_keeps_the_sizes_free(make, tmp_path):
    import tensorflow as tf

    model = make()
    model(helpers.inputs_for(model))
    model.export(tmp_path / "plain", verbose=False)
    inputs = helpers.inputs_for(model, count=23, batch=3)
    loaded = tf.saved_model.load(tmp_path / "plain")
    np.testing.assert_allclose(loaded.serve(inputs), model(inputs), atol=1e-4)


def test_only_a_checked_export_replaces_only_an_earlier_one(tmp_path):
    model, path = helpers.tiny_classifier(), tmp_path / "saved"
    kpg.export(helpers.tiny_classifier(("a", "b")), path)
    kpg.export(model, path)
    model.output_layer.bias.assign([np.nan, 0])
    with pytest.raises(kpg.InputError, match="was not written"):
        kpg.export(model, path)
    assert (path / "assets/class_names.txt").read_text() == "chair\nlamp\n"
    with pytest.raises(kpg.InputError, match="not an earlier export"):
        kpg.export(model, tmp_path)
    with pytest.raises(kpg.InputError, match="must end in .onnx"):
        kpg.export(model, tmp_path / "model.bin", "onnx")
    assert [entry.name for entry in tmp_path.iterdir()] == ["saved"]
