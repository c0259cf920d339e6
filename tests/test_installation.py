import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_demo_runs_from_an_installed_wheel(tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT], check=True)
    assert sum(file.stat().st_size for file in site.rglob("weights.npz")) < 30e6
    # The wheel's copy comes before an editable install on the path.
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}, "capture_output": True, "text": True}
    where = subprocess.run([sys.executable, "-c", "import keras_pointgraph as k; print(k.__file__)"], **options)
    assert where.stdout.startswith(str(site))
    demo = subprocess.run([site / "bin" / "pointgraph", "demo"], **options)
    assert demo.returncode == 0, demo.stderr
    assert "cuda" not in demo.stderr.lower() and "TensorFlow" not in demo.stderr
    assert (tmp_path / "pointgraph-demo" / "chair.png").stat().st_size > 10_000
