"""The `pointgraph` command: arguments, progress and exit codes. Commands import Keras only when they need it."""

import sys
import warnings

import typer

from keras_pointgraph.cli import labelling, listing, process, training
from keras_pointgraph.errors import InputError

app = typer.Typer(
    help="Label 3D point clouds with trained graph networks.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,  # plain help is several times quicker to print
    pretty_exceptions_enable=False,
)
app.command()(labelling.demo)
app.command("list")(listing.list_presets)
app.command()(listing.info)
app.command()(labelling.predict)
app.command()(training.train)
app.command()(training.evaluate)
app.command()(labelling.export)


def main() -> None:
    warnings.showwarning = lambda message, *rest, **more: process.complain(message)
    try:
        app(prog_name="pointgraph")
    except InputError as error:
        process.complain(error)
        sys.exit(2)
