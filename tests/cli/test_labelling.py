import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.geometry import generated
from tests import helpers, layouts

CHAIR = kpg.PointCloud(generated.chair(300).points)


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def test_the_demo_writes_clouds_and_pictures_and_says_where(pointgraph):
    code, out, _ = pointgraph("demo")
    files = sorted(Path("pointgraph-demo").resolve().iterdir())
    assert (code, [file.name for file in files]) == (0, ["chair.ply", "chair.png", "room.ply", "room.png"])
    assert all(str(file) in out for file in files)
    assert set(kpg.read("pointgraph-demo/chair.ply").labels) <= {12, 13, 14, 15}


def test_list_and_info_do_not_start_keras(tmp_path):
    kpg.write(tmp_path / "a.ply", kpg.PointCloud([[0, 0, 0], [0.5, 0, 0], [np.nan] * 3], colors=np.eye(3)))
    printed = helpers.run_python(
        """
import sys
from keras_pointgraph.cli import app
for arguments in (["--help"], ["list"], ["info", sys.argv[1]]):
    app(arguments, standalone_mode=False)
assert not {"keras", "tensorflow", "scipy", "matplotlib"} & set(sys.modules)
""",
        tmp_path / "a.ply",
    )
    for text in ("a recipe without weights", "3 (1 without coordinates)", "0.5 x 0 x 0", "about 0.5", "xyz, colors"):
        assert text in printed


def test_one_file_with_a_picture_and_a_page(pointgraph):
    np.savetxt("chair.xyz", CHAIR.points)
    code, out, _ = pointgraph("predict", "rgcnn_shapenet", "chair.xyz", "-o", "out.laz", "--png", "--html")
    assert (code, "chair/seat" in out) == (0, True)
    assert names_in() == ["chair.xyz", "out.html", "out.laz", "out.png"]
    assert len(kpg.read("out.laz").attributes["confidence"]) == 300


def test_a_folder_goes_on_past_a_bad_file_and_nothing_collides(pointgraph, monkeypatch):
    for name in ("in/a.ply", "in/sub/a.ply", "other/a.ply"):
        kpg.write(name, CHAIR)
    np.save("in/a.npy", CHAIR.points)
    Path("in/0-cut.ply").write_bytes(Path("in/a.ply").read_bytes()[:-50])
    loads, load = [], kpg.zoo.load
    monkeypatch.setattr(kpg.zoo, "load", lambda name: loads.append(name) or load(name))
    code, _, errors = pointgraph("predict", "rgcnn_shapenet", "in", "other/a.ply", "-o", "out", "--category", "chair")
    assert (code, len(loads)) == (2, 1)
    assert errors.splitlines()[-1] == "1 of 5 files failed: in/0-cut.ply"
    assert sorted(map(str, Path("out").rglob("*.ply"))) == ["out/a.ply", "out/a_2.ply", "out/a_3.ply", "out/sub/a.ply"]


def test_inputs_are_never_replaced(pointgraph):
    helpers.tiny_classifier().save("mine.keras")
    original = kpg.write("in/a.ply", CHAIR).read_bytes()
    assert pointgraph("predict", "mine.keras", "in", "-o", "in")[0] == 0
    assert pointgraph("predict", "mine.keras", "in/a.ply", "-o", "in/a.ply")[0] == 2
    assert (Path("in/a.ply").read_bytes(), names_in("in")) == (original, ["a.ply", "a_2.ply"])
    assert pointgraph("predict", "mine.keras", "in/a.ply", "-o", "a.json")[0] == 0
    assert json.loads(Path("a.json").read_text())["label"] in ("chair", "lamp")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "rgcnn_shapnet", "a.ply"], "Did you mean 'rgcnn_shapenet'"),
        (["predict", "ps2net_s3dis", "a.ply"], "pointgraph train ps2net_s3dis --data"),
        (["predict", "rgcnn_shapenet", "absent.ply"], "absent.ply"),
        (["predict", "rgcnn_shapenet", "a.ply", "-o", "b.stl"], "cannot write '.stl'"),
        (["predict", "rgcnn_shapenet", "a.ply", "--category", "sofa"], "airplane, bag"),
        (["predict", "damaged.keras", "a.ply"], "not a whole .keras file"),
        (["train", "--data", "."], "--from"),
        (["train", "rgcnn_shapenet", "--data", "absent"], "does not exist"),
        (["train", "rgcnn_shapenet", "--data", ".", "--set", "training.epochs=none"], "positive number"),
        (["export", "rgcnn_shapenet", "out", "--format", "coreml"], "Unknown format"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(pointgraph, arguments, message):
    kpg.write("a.ply", CHAIR)
    Path("damaged.keras").write_bytes(b"PK")
    code, _, errors = pointgraph(*arguments)
    assert (code, len(errors.splitlines()), names_in()) == (2, 1, ["a.ply", "damaged.keras"])
    assert message in errors


@pytest.mark.parametrize(
    "command",
    [
        ["predict", "mine.keras", "shapes/chair/0.npy", "-o", "out/a.ply"],
        ["export", "mine.keras", "out/saved"],
        ["train", "--from", "mine.keras", "--data", "shapes", "-o", "out"],
    ],
)
@pytest.mark.slow
@helpers.tensorflow_only
def test_a_write_that_fails_half_way_gets_one_line(command, tmp_path):
    """A limit on file size stands in for a full disk."""
    layouts.class_folders(tmp_path / "shapes")
    helpers.tiny_classifier().save(tmp_path / "mine.keras")
    limited = "import resource as r, keras_pointgraph.cli as c; r.setrlimit(r.RLIMIT_FSIZE, (3000, 3000)); c.main()"
    done = subprocess.run([sys.executable, "-B", "-c", limited, *command], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert "cannot write" in done.stderr
    assert {path.name for path in (tmp_path / "out").iterdir()} <= {"recipe.json"}
