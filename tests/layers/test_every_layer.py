"""What holds for all layers: config, symbolic calls, precision, order, padding and degenerate clouds."""

import keras
import numpy as np
import pytest

from keras_pointgraph import layers
from tests.helpers import array, cloud, randomize

LAYERS = {
    "chebyshev": (layers.AdaptiveChebConv, {"units": 6, "order": 3}),
    "chebyshev with norm": (
        layers.AdaptiveChebConv,
        {"units": 6, "order": 2, "batch_norm": True, "relative_beta": True},
    ),
    "chebyshev on kNN": (layers.AdaptiveChebConv, {"units": 6, "order": 2, "neighbors": 5}),
    "edges": (layers.EdgeConv, {"units": 6, "edge_units": 4}),
    "vlad": (layers.NetVLAD, {"clusters": 3}),
    "encoder": (layers.PS2Encoder, {"units": 6, "edge_units": 4, "clusters": 2}),
    "no local": (layers.PS2Encoder, {"units": 6, "edge_units": 4, "clusters": 2, "ablation": "no_local"}),
    "no edges": (layers.PS2Encoder, {"units": 6, "edge_units": 4, "clusters": 2, "ablation": "no_edgeconv"}),
    "no vlad": (layers.PS2Encoder, {"units": 6, "edge_units": 4, "ablation": "no_netvlad"}),
    "dense": (layers.PointDense, {"units": 6}),
    "normalize": (layers.NormalizePoints, {"heading": True}),
    "tile": (layers.NormalizePoints, {"mode": "tile"}),
    "surface": (layers.SurfaceFeatures, {"radii": (0.3, 0.6)}),
}
every_layer = pytest.mark.parametrize("name", LAYERS)


def call(layer, points, mask=None, **options):
    extra = [layers.KNNGraph(5)(points, mask=mask)] if isinstance(layer, layers.EdgeConv | layers.PS2Encoder) else []
    return layer(points, *extra, mask=mask, **options)


def make(name, **options):
    kind, arguments = LAYERS[name]
    keras.utils.set_random_seed(0)
    layer = kind(**arguments, **options)
    call(layer, cloud())
    return randomize(layer)


@every_layer
def test_a_functional_model_with_free_sizes_saves_and_reloads(name, tmp_path):
    layer, points = make(name), keras.Input((None, 3))
    output = call(layer, points)
    keras.Model(points, output).save(tmp_path / "model.keras")
    reloaded, expected = keras.saving.load_model(tmp_path / "model.keras"), array(call(layer, cloud(17)))
    assert output.shape[-1] == expected.shape[-1]
    np.testing.assert_allclose(array(reloaded(cloud(17))), expected, atol=1e-5)


@every_layer
def test_order_does_not_matter(name):
    layer, points, order = make(name), cloud(), np.random.default_rng(0).permutation(40)
    plain, shuffled = array(call(layer, points)), array(call(layer, points[:, order]))
    np.testing.assert_allclose(shuffled, plain[:, order] if plain.ndim == 3 else plain, atol=2e-3)


@every_layer
@pytest.mark.parametrize("training", [False, True])
def test_padding_changes_no_real_point(name, training):
    layer, points = make(name), cloud(batch=3)
    padded = np.concatenate([points, 100 * cloud(9, batch=3, seed=5)], axis=1)
    mask = np.tile(np.arange(49) < 40, (3, 1))
    plain, masked = array(call(layer, points, training=training)), array(call(layer, padded, mask, training=training))
    np.testing.assert_allclose(masked[:, :40] if plain.ndim == 3 else masked, plain, atol=2e-3)


@every_layer
def test_degenerate_clouds_give_finite_outputs(name):
    layer = make(name)
    for points in (cloud(1, batch=1), cloud(3), np.ones((2, 12, 3), np.float32)):
        assert np.isfinite(array(call(layer, points, training=True))).all()
        assert np.isfinite(array(call(layer, points))).all()


@every_layer
@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_is_close_to_float32(name, policy):
    exact, mixed = make(name), make(name, dtype=policy)
    mixed.set_weights(exact.get_weights())
    mask = np.tile(np.arange(40) < 35, (4, 1))
    for training in (False, True):
        wanted, found = (array(call(layer, cloud(batch=4), mask, training=training)) for layer in (exact, mixed))
        wanted, found = (x[:, :35] if x.ndim == 3 else x for x in (wanted, found))
        assert np.abs(found - wanted).mean() < 0.1 * np.abs(wanted).mean()
