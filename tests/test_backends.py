"""Other backends give TensorFlow's outputs, and train, in a process that cannot import TensorFlow."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest

from tests import helpers

pytestmark = [pytest.mark.slow, helpers.tensorflow_only]
NO_TENSORFLOW = "import sys; sys.modules['tensorflow'] = None\n"
PREDICT = """
import sys, numpy as np, keras_pointgraph as kpg
from keras_pointgraph.geometry import generated
clouds = {"scene": generated.room(6000), "parts": generated.chair(700), "classification": generated.chair(700)}
results = {p.name: kpg.predict(kpg.zoo.load(p.name), clouds[p.task]) for p in kpg.zoo.list_presets() if p.has_weights}
np.savez(sys.argv[1], **{name: getattr(r, "probabilities", r.confidence) for name, r in results.items()})
"""
# JAX compiles every eager operation, so only the suites that compare with the papers, and that train.
SUITES = [
    "layers/test_adaptive_cheb_conv.py",
    "layers/test_ps2_layers.py",
    "models/test_models.py::test_compile_supplies_a_loss_that_falls_and_the_tasks_metric",
    "training/test_run.py",
    "datasets/test_own_data.py",
    "test_losses_and_metrics.py",
]
every_backend = pytest.mark.parametrize(
    "backend",
    [
        "jax",
        pytest.param("torch", marks=pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="no PyTorch")),
    ],
)


@every_backend
def test_presets_give_the_same_outputs(backend, tmp_path):
    helpers.run_python(PREDICT, tmp_path / "ours.npz")
    helpers.run_python(NO_TENSORFLOW + PREDICT, tmp_path / "theirs.npz", KERAS_BACKEND=backend)
    ours, theirs = np.load(tmp_path / "ours.npz"), np.load(tmp_path / "theirs.npz")
    assert len(ours) >= 4
    for name in ours:
        np.testing.assert_allclose(theirs[name], ours[name], atol=2e-3, err_msg=name)


@every_backend
def test_layers_models_and_training_pass_their_tests(backend):
    suites = [Path(__file__).parent / suite for suite in SUITES]
    code = NO_TENSORFLOW + "import pytest; sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', *sys.argv[1:]]))"
    assert " passed" in helpers.run_python(code, *suites, KERAS_BACKEND=backend, JAX_DISABLE_MOST_OPTIMIZATIONS="1")
