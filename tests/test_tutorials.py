from pathlib import Path

import pytest

from tests.helpers import tensorflow_only

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("tutorials/*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@every_notebook
def test_a_notebook_is_small_and_has_its_pictures(path):
    assert path.stat().st_size < 1e6
    assert '"image/png"' in path.read_text("utf-8")


@every_notebook
@pytest.mark.slow
@tensorflow_only
def test_a_notebook_runs_and_draws_as_much_as_it_shows(path, tmp_path):
    import nbclient
    import nbformat

    def pictures(notebook):
        return sum("image/png" in out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", []))

    notebook = nbformat.read(path, 4)
    stored = pictures(notebook)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert pictures(notebook) == stored
