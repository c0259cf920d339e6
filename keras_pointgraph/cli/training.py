"""`train` and `evaluate`."""

import contextlib
import functools
import json
import operator
import os
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

import keras_pointgraph as kpg
from keras_pointgraph.cli import process
from keras_pointgraph.cli.labelling import UNIT_HELP, Up, load_model
from keras_pointgraph.cli.listing import print_table, score_name
from keras_pointgraph.cli.process import complain, start_keras
from keras_pointgraph.errors import InputError, WorkerLost

Data = Annotated[Path, typer.Option(help="The data set's folder or archive.")]
Classes = Annotated[str | None, typer.Option(help="Your classes in label order, with commas between.")]
Unit = Annotated[str | None, typer.Option(help=UNIT_HELP)]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change the recipe, such as --set training.batch_size=8."),
]


def train(
    data: Data,
    recipe: Annotated[str | None, typer.Argument(help="A preset's name or a recipe file.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The run folder. By default runs/DATA.")] = None,
    start: Annotated[str | None, typer.Option("--from", help="Fine-tune this model on your own folder.")] = None,
    max_minutes: Annotated[float | None, typer.Option(help="Stop after so long; the same command resumes.")] = None,
    epochs: int | None = None,
    classes: Classes = None,
    freeze: Annotated[bool, typer.Option("--freeze", help="Train only the output layer.")] = False,
    up: Up = None,
    unit: Unit = None,
    precision: Annotated[str | None, typer.Option(help="float32, mixed_bfloat16 or mixed_float16.")] = None,
    changes: Changes = None,
) -> None:
    """Train a recipe, or fine-tune a model. Run the same command again to resume."""
    if recipe is None and start is None:
        raise InputError("Name a preset or a recipe file, or fine-tune with --from PRESET.")
    chosen = recipe and kpg.zoo.recipe(recipe)
    if not data.exists():
        raise InputError(f"{data} does not exist. Give the data set's folder or archive.")
    start_keras()
    process.keep_freed_memory(any_size=True)
    kpg.training.find_devices()
    model = start and load_model(start)
    if model and not (recipe and Path(recipe).is_file()):
        chosen = kpg.training.fine_tuning_recipe(model)
    named = {"training.epochs": epochs, "training.freeze": freeze or None}
    chosen = _changed(chosen, classes, up, unit, changes, named)
    dataset = kpg.training.load_data(chosen, data)
    print(f"{len(dataset.class_names)} classes; clouds: {dataset.sizes}")
    if model and model.spec.class_names != dataset.class_names:
        model = model.with_classes(dataset.class_names)
    out, verbose = out or Path("runs", data.resolve().stem), 1 if sys.stdout.isatty() else 2
    try:
        best = kpg.training.train(chosen, dataset, out, model or None, max_minutes, precision, verbose=verbose)
        print(f"Best model: {best}")
    except WorkerLost as error:
        complain(f"Lost a worker ({error}). Waiting for it to come back.")
        sys.stdout.flush()
        os.execv(sys.executable, sys.orig_argv)  # TensorFlow cannot join a cluster twice in one process


def evaluate(
    models: Annotated[list[str], typer.Argument(help="A preset, .keras file or run folder. Several are pooled.")],
    data: Data,
    split: str = "test",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    colors: Annotated[bool, typer.Option(help="Whether the model sees the clouds' colour.")] = True,
    classes: Classes = None,
    up: Up = None,
    unit: Unit = None,
    changes: Changes = None,
) -> None:
    """Score a model on every labelled point of a split."""
    results = []
    with contextlib.redirect_stdout(sys.stderr):  # TFDS reports a conversion on standard output
        for name in models:
            model = load_model(name)
            recipe = kpg.zoo.recipe_behind(name) or kpg.training.evaluation_recipe(model, data)
            recipe = _changed(recipe, classes, up, unit, changes, {})
            if split == "val" and recipe.training.train_on_validation:
                complain(f"{name} was trained on its data set's val split too, so its scores there are too high.")
            results.append(kpg.evaluate(model, kpg.training.load_data(recipe, data), split, colors))
    scores = functools.reduce(operator.add, results)
    if as_json:
        print(json.dumps({"split": split, **scores.to_dict()}, indent=2))
        return
    paper = recipe.about.get("paper", {}) if split == "test" else {}
    rows = [["", "this model", "paper"]]
    for name, value in (*scores.by_class.items(), *scores.summary.items()):
        shown = score_name(name) if name in scores.summary else name
        rows.append([shown, f"{value:.1f}", f"{paper[name]:.1f}" if name in paper else ""])
    print_table(rows if paper else [row[:2] for row in rows])
    print(f"\n{scores.clouds:,} clouds of the {split} split, without voting.")


def _changed(
    recipe: Any, classes: str | None, up: str | None, unit: str | None, texts: list[str] | None, named: dict[str, Any]
) -> Any:
    names = classes and [name.strip() for name in classes.split(",")]
    changes = {**named, "data.classes": names, "data.up": up, "data.unit": unit}
    for text in texts or ():
        name, _, value = text.partition("=")
        try:
            changes[name] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:  # bare text
            changes[name] = value
    return recipe.with_changes({name: value for name, value in changes.items() if value is not None})
