import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("POINTGRAPH_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def preset():
    """Loads each preset once. Tests must not change the model."""
    import functools

    import keras_pointgraph as kpg

    return functools.cache(kpg.zoo.load)
