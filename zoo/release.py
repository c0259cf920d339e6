"""Ship a finished run's weights as its preset, and record what `pointgraph evaluate` measures on the shipped file.

python zoo/release.py PRESET RUN_FOLDER DATA
"""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import typer

import keras_pointgraph as kpg
from keras_pointgraph.zoo import registry


def pack(name: str, run: Path) -> dict[str, Any]:
    """Write the weights, with a record that has no scores yet."""
    preset, trained = kpg.zoo.preset(name), kpg.training.read_recipe(run / "recipe.json")
    if {**trained.to_dict(), "about": None} != {**preset.recipe.to_dict(), "about": None}:
        raise typer.BadParameter(f"{run} was not trained by the committed recipe of {name}.")
    weights = kpg.zoo.load(run).named_weights()
    path = preset.folder / "weights.npz"
    np.savez_compressed(path, **{key: keras.ops.convert_to_numpy(weight) for key, weight in weights.items()})
    record = {
        "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        "test_evaluations": registry.measurements(name).get("test_evaluations", 0),
    }
    write_record(name, record)
    return record


def write_record(name: str, record: dict[str, Any]) -> None:
    (registry.FOLDER / name / "scores.json").write_text(json.dumps(record, indent=2) + "\n")


def measure(name: str, data: Path, *options: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "keras_pointgraph.cli", "evaluate", name, "--data", str(data), "--json", *options]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {"scores": {key: result.pop(key) for key in list(result) if isinstance(result[key], float)}, **result}


def release(name: str, run: Path, data: Path) -> None:
    record = pack(name, run)
    record |= {**measure(name, data), "test_evaluations": record["test_evaluations"] + 1}
    if "colors" in kpg.zoo.preset(name).recipe.model["spec"].get("channels", ()):
        record["without_colors"] = measure(name, data, "--no-colors")
    write_record(name, record)
    card = Path(__file__).with_name(name)
    card.mkdir(exist_ok=True)
    for file in ("curves.png", "log.csv"):
        shutil.copy(run / file, card)
    print(json.dumps(record, indent=2))


if __name__ == "__main__":
    typer.run(release)
