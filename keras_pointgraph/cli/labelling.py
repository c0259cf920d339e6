"""`demo`, `predict` and `export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import keras_pointgraph as kpg
from keras_pointgraph.cli.listing import Columns
from keras_pointgraph.cli.process import complain, start_keras
from keras_pointgraph.errors import InputError

Model = Annotated[str, typer.Argument(help="A preset's name, a .keras file or a run folder.", metavar="MODEL")]
Up = Annotated[str | None, typer.Option(help="The input's up axis: x, y, z, -x, -y or -z. By default the model's.")]
UNIT_HELP = "A scan's unit of length: m, cm, mm, km, in, ft or us-ft."


def load_model(name: str, **options: Any) -> Any:
    """A mistyped name is refused before Keras starts."""
    kpg.zoo.require_weights(name)
    start_keras()
    return kpg.zoo.load(name, **options)


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write to.")] = Path("pointgraph-demo"),
) -> None:
    """Label a generated chair and a generated room, and draw them."""
    generated = kpg.geometry.generated
    for name, preset, cloud in (
        ("chair", "rgcnn_shapenet", generated.chair(4096)),
        ("room", "ps2net_nyu", generated.room(200_000)),
    ):
        model = load_model(preset)  # before `kpg.predict` is looked up, which would start Keras noisily
        result = kpg.predict(model, kpg.PointCloud(cloud.points, cloud.colors))
        written, picture = result.write(out / f"{name}.ply", color=True), out / f"{name}.png"
        result.plot(picture, title=f"A generated {name}, labelled by {preset}")
        print(f"A generated {name}, {result}\n  {written.resolve()}\n  {picture.resolve()}")


def predict(
    model: Model,
    inputs: Annotated[list[Path], typer.Argument(help="Files, or folders of them.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A file for one input, otherwise a folder.")] = None,
    category: Annotated[str | None, typer.Option(help="The kind of object. By default it is worked out.")] = None,
    up: Up = None,
    unit: Annotated[str, typer.Option(help=UNIT_HELP)] = "m",
    columns: Columns = None,
    format: Annotated[str | None, typer.Option(help="In a folder, write this format, not each input's.")] = None,
    color: Annotated[bool, typer.Option("--color", help="Colour the points by class.")] = False,
    classification: Annotated[bool, typer.Option("--classification", help="Fill LAS's classification too.")] = False,
    png: Annotated[bool, typer.Option("--png", help="Draw a picture beside each output.")] = False,
    html: Annotated[bool, typer.Option("--html", help="Write an offline 3D page beside each output.")] = False,
) -> None:
    """Label every point of each input. Without -o, only print a summary."""
    from keras_pointgraph.cli.outputs import plan_outputs
    from keras_pointgraph.io import WRITE_SUFFIXES

    kpg.zoo.require_weights(model)
    jobs = plan_outputs(inputs, out, format and f".{format.lstrip('.')}")
    if (first := jobs[0][1]) is not None and first.suffix.lower() not in (*WRITE_SUFFIXES, ".json"):
        raise InputError(f"{first}: cannot write {first.suffix!r} files. Use one of {', '.join(WRITE_SUFFIXES)}.")
    if html:
        kpg.viz.require_plotly()
    network, failed = None, []
    for source, target in jobs:
        try:
            cloud = kpg.read(source, columns)
        except InputError as error:
            complain(error)
            failed.append(source)
            continue
        if network is None:  # only now, so that a bad file is refused at once; a bad model or category ends the run
            network = load_model(model)
            _ = category is None or network.category_index(category)
        try:
            result = kpg.predict(network, cloud, category, up=up, unit=unit)
            written = [] if target is None else [result.write(target, color=color, classification=classification)]
            for wanted, suffix, draw in ((png, ".png", result.plot), (html, ".html", result.show)):
                if wanted:
                    written.append((target or Path(source.name)).with_suffix(suffix))
                    draw(written[-1])
            print(f"{source}: {result}", *written, sep="\n  -> ")
        except InputError as error:
            complain(error)
            failed.append(source)
    if failed and len(jobs) > 1:
        complain(f"{len(failed)} of {len(jobs)} files failed: {', '.join(map(str, failed))}")
    raise typer.Exit(2 if failed else 0)


def export(
    model: Model,
    out: Path,
    format: Annotated[str | None, typer.Option(help="savedmodel, onnx or litert. By default from OUT's name.")] = None,
) -> None:
    """Export a model that takes raw points, for runtimes without this package."""
    network = load_model(model)
    print(f"Exported and checked: {kpg.export(network, out, format)}")
