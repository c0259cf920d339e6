"""The precision and the compiler that a run is given."""

import pytest

import keras_pointgraph as kpg
from keras_pointgraph.models import base
from keras_pointgraph.training import devices
from tests import helpers


@pytest.fixture(params=[True, False], ids=["with bfloat16", "without bfloat16"])
def has_bfloat16(request, monkeypatch):
    for module in (base, devices):
        monkeypatch.setattr(module, "cpu_has_bfloat16", lambda: request.param)
    return request.param


@pytest.mark.parametrize("network", [kpg.models.PS2Net, kpg.models.RGCNNSegmenter])
def test_a_wide_network_is_compiled_unless_its_products_are_faster_without(network, has_bfloat16):
    cpu = devices.TensorFlowCpu()
    precision = cpu.precision(network())
    assert precision == ("mixed_bfloat16" if has_bfloat16 else "float32")
    model = network(dtype=precision)
    model.compile()
    expected = network is kpg.models.PS2Net or not has_bfloat16
    assert cpu.use_xla(model, steps=10) == expected
    assert model.jit_compile == expected


def test_a_narrow_network_stays_in_float32_and_is_compiled_only_for_a_long_run(has_bfloat16):
    cpu, model = devices.TensorFlowCpu(), kpg.models.PointGraphSegmenter()
    assert cpu.precision(model) == "float32"
    assert [cpu.use_xla(model, steps) for steps in (10, 10_000)] == [False, True]


@helpers.tensorflow_only
def test_a_gpu_may_not_round_the_factors_of_float32_products():
    import tensorflow as tf

    assert not tf.config.experimental.tensor_float_32_execution_enabled()
