import random

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Keras seeds new layers from `random`, so a test's models are the same in every run."""
    random.seed(0)


@pytest.fixture(autouse=True)
def clean_environment(tmp_path_factory, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)  # JAX sets it on import, and commands would inherit it
    monkeypatch.setenv("POINTGRAPH_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def preset():
    """Loads each preset once. Tests must not change the model."""
    import functools

    import keras_pointgraph as kpg

    return functools.cache(kpg.zoo.load)
