import keras
import numpy as np

import keras_pointgraph as kpg
from keras_pointgraph.layers.context_swap import ContextSwap
from tests import helpers


def test_a_share_of_the_clouds_get_the_next_ones_vector_in_training_only():
    keras.utils.set_random_seed(0)
    layer, vectors = ContextSwap(0.3), np.arange(1000, dtype=np.float32).reshape(-1, 1, 1)
    steps = (helpers.array(layer(vectors, training=True)) - vectors) % 1000
    assert set(steps.ravel()) == {0, 1} and 0.25 < steps.mean() < 0.35
    np.testing.assert_array_equal(helpers.array(layer(vectors)), vectors)


def test_swaps_change_a_networks_training_and_not_its_predictions(tmp_path):
    keras.utils.set_random_seed(0)
    plain = kpg.models.PS2Net(3, 0, **helpers.TINY_PS2NET, dropout=0.0)
    plain.with_config(context_swap=0.9).save(tmp_path / "model.keras")
    swapping, points = keras.saving.load_model(tmp_path / "model.keras"), helpers.cloud(batch=6)
    np.testing.assert_allclose(helpers.array(swapping(points)), helpers.array(plain(points)), atol=1e-6)
    assert np.abs(helpers.array(swapping(points, training=True) - plain(points, training=True))).max() > 0.01
