import pytest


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
