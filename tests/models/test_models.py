import keras
import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph import registration
from tests import helpers, reference
from tests.helpers import array, inputs_for, randomize

EXTRAS = {"batch_norm": True, "surface_radii": (0.2,), "stem": 6, "global_context": True}
MODELS = {
    "segmenter": helpers.tiny_segmenter,
    "fixed graph": lambda **options: helpers.tiny_segmenter(graph="fixed", **options),
    "rich segmenter": lambda **options: helpers.tiny_segmenter(**EXTRAS, **options),
    "segmenter on nodes": lambda **options: helpers.tiny_segmenter(**EXTRAS, nodes=24, **options),
    "pointgraph": helpers.tiny_pointgraph,
    "classifier": helpers.tiny_classifier,
    "rich classifier": lambda **options: helpers.tiny_classifier(**EXTRAS, **options),
    "ps2net": helpers.tiny_ps2net,
    "rich ps2net": lambda **options: helpers.tiny_ps2net(stem=6, dilations=(2,), surface_counts=(6,), **options),
}


def labels_for(model, batch=2):
    return np.ones((batch,) if model.spec.task == "classification" else (batch, 40), np.int32)


def test_the_defaults_are_the_papers_networks():
    counts = [
        sum(np.prod(w.shape) for w in m.trainable_weights) for m in (kpg.models.RGCNNSegmenter(), kpg.models.PS2Net())
    ]
    assert counts == [2_650_354, 1_943_501]


@pytest.mark.parametrize("name", MODELS)
def test_padding_changes_no_logit(name):
    model = randomize(MODELS[name]())
    inputs = inputs_for(model)
    padded = {
        key: np.pad(x, ((0, 0), (0, 7), (0, 0)), constant_values=9) if x.ndim == 3 else x for key, x in inputs.items()
    }
    plain, masked = array(model(inputs)), array(model({**padded, "mask": np.tile(np.arange(47) < 40, (2, 1))}))
    np.testing.assert_allclose(masked[:, :40] if plain.ndim == 3 else masked, plain, atol=1e-3)


@pytest.mark.parametrize("name", ["segmenter on nodes", "pointgraph"])
def test_the_choice_of_nodes_ignores_the_order_of_the_rows(name):
    model, order = randomize(MODELS[name]()), np.random.default_rng(0).permutation(40)
    inputs = inputs_for(model)
    shuffled = model({**inputs, "points": inputs["points"][:, order]})
    np.testing.assert_allclose(array(shuffled), array(model(inputs))[:, order], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "policy", "score"),
    [
        ("rich segmenter", "mixed_bfloat16", "instance_miou"),
        ("pointgraph", "float32", "instance_miou"),
        ("classifier", "float32", "accuracy"),
        ("ps2net", "mixed_float16", "miou"),
    ],
)
def test_compile_supplies_a_loss_that_falls_and_the_tasks_metric(name, policy, score):
    keras.utils.set_random_seed(0)
    model = MODELS[name](dtype=policy)
    model.compile(keras.optimizers.Adam(0.02))
    log = model.fit(inputs_for(model, batch=1), labels_for(model, 1), epochs=20, verbose=0).history
    assert log["loss"][-1] < 0.7 * log["loss"][0]
    assert 0 <= log[score][-1] <= 1


@pytest.mark.parametrize("ablation", [None, "no_local", "no_edgeconv", "no_netvlad"])
def test_neighbors_found_ahead_of_time_give_the_same_logits(ablation):
    model = randomize(helpers.tiny_ps2net(encoders=2, ablation=ablation))
    inputs = inputs_for(model)
    ahead = model({**inputs, "neighbors": reference.nearest(inputs["points"], 4)})
    np.testing.assert_allclose(array(ahead), array(model(inputs)), atol=1e-5)


def test_ps2net_equals_its_encoders_with_the_global_vector_at_every_point():
    model = randomize(helpers.tiny_ps2net(encoders=2, spec={"normalization": "none"}))
    inputs = inputs_for(model)
    x, neighbors = (
        np.concatenate([inputs["points"], inputs["features"] - 0.5], -1),
        reference.nearest(inputs["points"], 4),
    )
    first = reference.ps2_encoder(x, neighbors, model.encoder_layers[0])
    second = reference.ps2_encoder(first, neighbors, model.encoder_layers[1])
    joined = np.concatenate([first[..., :8], second[..., :8], first[..., 8:], second[..., 8:]], -1)
    wanted = reference.unit(joined, model.head_units[0]) @ array(model.output_layer.kernel) + array(
        model.output_layer.bias
    )
    np.testing.assert_allclose(array(model(inputs)), wanted, atol=1e-4)


def test_saved_models_reload_in_a_fresh_process(tmp_path):
    wanted = []
    for index, name in enumerate(("rich segmenter", "rich classifier", "rich ps2net", "pointgraph")):
        model = randomize(MODELS[name](augmentation={"jitter": {"stddev": 0.1}}))
        model.compile()
        model.save(tmp_path / f"{index}.keras")
        np.savez(tmp_path / f"{index}.npz", logits=array(model(inputs_for(model))), **inputs_for(model))
        wanted.append(repr(model.spec))
    printed = helpers.run_python(
        """
import sys, keras_pointgraph, keras, numpy as np
for index in range(4):
    model, arrays = keras.saving.load_model(f"{sys.argv[1]}/{index}.keras"), dict(np.load(f"{sys.argv[1]}/{index}.npz"))
    logits = arrays.pop("logits")
    np.testing.assert_allclose(keras.ops.convert_to_numpy(model(arrays)), logits, atol=1e-5)
    print(repr(model.spec))
""",
        tmp_path,
    )
    assert printed.splitlines() == wanted


def test_a_reloaded_model_trains_on_where_it_stopped(tmp_path):
    model = helpers.tiny_classifier(dropout=0.0)
    model.compile()
    batch = inputs_for(model), labels_for(model)
    model.train_on_batch(*batch)
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    for each in (model, reloaded):
        each.train_on_batch(*batch)
    np.testing.assert_allclose(array(reloaded.output_layer.kernel), array(model.output_layer.kernel), atol=1e-6)


def test_every_saved_class_is_announced_to_keras():
    announced = {name for names in registration.SAVED_CLASSES.values() for name in names.split()}
    modules = [getattr(kpg, module) for module in registration.SAVED_CLASSES]
    classes = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    ours = {kind.__name__ for kind in classes if keras.saving.get_registered_name(kind).startswith("keras_pointgraph>")}
    assert announced == ours


@pytest.mark.parametrize("name", ["rich segmenter", "pointgraph"])
def test_new_classes_keep_the_body_and_what_is_known_of_old_ones(name):
    model = randomize(MODELS[name]())
    inputs = inputs_for(model)
    lamps = model.with_classes(["lamp/tube", "lamp/bulb"])
    old, new = (array(m({**inputs, "category": np.array([number] * 2)})) for m, number in ((model, 1), (lamps, 0)))
    np.testing.assert_allclose(new[..., 0], old[..., 7], atol=1e-5)
    assert not new[..., 1].any()
    assert model.with_classes(["a", "b", "c"])({"points": inputs["points"]}).shape[-1] == 3


@pytest.mark.parametrize("name", ["rich segmenter", "rich ps2net"])
def test_the_summary_prints_before_and_after_a_call(name, capsys):
    model = MODELS[name](augmentation={"jitter": {"stddev": 0.1}})
    model.summary()
    model(inputs_for(model), training=True)
    model.summary()
    assert capsys.readouterr().out.count("logits") == 2


def test_a_frozen_body_does_not_move():
    model = helpers.tiny_ps2net()
    model.freeze_body()
    before = {name: array(weight) for name, weight in model.named_weights().items()}
    model.compile()
    model.train_on_batch(inputs_for(model), labels_for(model))
    moved = {name for name, weight in model.named_weights().items() if (array(weight) != before[name]).any()}
    assert moved == {"logits.0", "logits.1"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": None}, "needs `features`"),
        ({"points": np.zeros((2, 40, 2))}, r"`points` must be shaped \(B, N, 3\)"),
    ],
)
def test_a_wrong_batch_is_named(change, message):
    model = helpers.tiny_ps2net()
    with pytest.raises(kpg.InputError, match=message):
        model({name: x for name, x in {**inputs_for(model), **change}.items() if x is not None})
