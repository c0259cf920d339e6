import sys

import pytest

from keras_pointgraph.cli import main, process


@pytest.fixture
def pointgraph(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, in an empty folder. Returns the exit code, the output and the errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(process, "keep_freed_memory", lambda any_size=False: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pointgraph", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
