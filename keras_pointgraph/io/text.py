"""XYZ, PTS, TXT and CSV."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.checks import AGAIN, check_count, reading
from keras_pointgraph.io.columns import NAME_THEM, SKIP, Columns, given_names, guessed_names
from keras_pointgraph.io.fields import Fields, Original, flat, free_name, narrowed, roles, to_cloud, to_fields
from keras_pointgraph.io.layout import MISSING, Layout, find_layout, is_blank, is_number, split
from keras_pointgraph.io.rows import CELL_LINES, Rows, split_lines

_BLOCK = 1 << 20  # characters parsed at a time, and the longest line
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # what a spreadsheet would run; a leading apostrophe keeps it text
_IDENTIFIER = re.compile(r"0\d+|\d{16,}")  # digits that a float would not give back


def read_table(path: PathLike, skip_damaged: bool = False) -> tuple[np.ndarray, list[int]]:
    """A text file's rows of three or more numbers as float64, and the numbers (from 1) of the lines skipped.

    A damaged row is an error unless `skip_damaged` is set.
    """
    path = Path(path).expanduser()
    with reading(path):
        layout, blocks = _open(path)
        rows = _parse(path, layout, blocks, skip_damaged)
        return rows.table(), rows.skipped


def read(path: Path, columns: Columns = None) -> PointCloud:
    """Read a text file whose columns are named by `columns`, by its header, or by their values."""
    layout, blocks = _open(path)
    names = layout.header if columns is None else given_names(path, columns, layout.width)
    if layout.width > 3:
        _mark_text_columns(layout, names)
    rows = _parse(path, layout, blocks)
    table = rows.table()
    values = [_column(rows, table, index) for index in range(layout.width)]
    if names is None and layout.width > 3 and layout.start and _has_other_header(path, layout):
        raise InputError(f"{path}: the header on line {layout.start} does not name x, y and z. {NAME_THEM}")
    fields: Fields = {}
    for number, (name, column) in enumerate(zip(names or guessed_names(path, values), values, strict=True), 1):
        if name != SKIP:
            fields[free_name(_unguarded(name) or f"column_{number}", fields)] = column
    return to_cloud(path, fields, original=Original("text", fields))


def write(path: Path, cloud: PointCloud) -> None:
    """Write a CSV file with a header. Numbers take the fewest digits that read back exactly."""
    fields = flat(to_fields(cloud, "text"))
    with path.open("wb") as file:
        write_rows(file, fields, ",", header=True)


def write_rows(file: BinaryIO, fields: Fields, separator: str, header: bool = False) -> None:
    """Write one line a point."""
    import pyarrow
    from pyarrow import csv

    def column(values: np.ndarray) -> object:
        if values.dtype.kind not in "biuf":
            return [_guarded(text) for text in values.astype(str).tolist()]
        return values.astype(np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="), copy=False)

    if header:  # Arrow would quote every name, which point cloud programs do not expect
        names = [re.sub(r"[\r\n]+", " ", _guarded(name)) for name in fields]
        names = ['"' + name.replace('"', '""') + '"' if re.search('[",;]', name) else name for name in names]
        file.write((separator.join(names) + "\n").encode())
    table = pyarrow.table({name: column(values) for name, values in fields.items()})
    csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter=separator))


def line_blocks(path: Path) -> Iterator[str]:
    """The file's text, some thousands of whole lines at a time."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while text := file.read(_BLOCK):
            if len(rest := file.readline(_BLOCK)) == _BLOCK:
                raise InputError(f"{path}: has a line of over {_BLOCK:,} characters. Give one point a line.")
            text += rest
            if '"' in text and text.count('"') % 2:  # the block may end inside a quoted cell
                text += "".join(islice(_until_quote(file), CELL_LINES))
            yield text


def _until_quote(file: TextIO) -> Iterator[str]:
    while line := file.readline(_BLOCK):
        yield line
        if line.count('"') % 2:
            return


def _open(path: Path) -> tuple[Layout, Iterator[str]]:
    blocks = line_blocks(path)
    first = next(blocks, "")
    layout = find_layout(path, split_lines(first))
    if layout.count:
        check_count(path, layout.count)
    return layout, chain([first.split("\n", layout.start)[-1]], blocks)


def _parse(path: Path, layout: Layout, blocks: Iterator[str], skip_damaged: bool = False) -> Rows:
    rows = Rows(path, layout, layout.start + 1, skip_damaged)
    for text in blocks:
        rows.add(text)
    found = rows.count + len(rows.skipped)
    if layout.count is not None and (promised := layout.count + rows.further_counts) != found:
        cure = f"It is truncated. {AGAIN}" if found < promised else "Correct or remove the count."
        raise InputError(f"{path}: the count line promises {promised:,} points, but {found:,} follow. {cure}")
    check_count(path, rows.count)
    return rows


def _has_other_header(path: Path, layout: Layout) -> bool:
    """Whether the line above the rows names each column, in words we do not know."""
    line = split_lines(next(line_blocks(path)))[layout.start - 1]
    words = [cell for cell in split(line, layout.separator) if cell and not is_number(cell)]
    return not is_blank(line) and len(words) == layout.width


def _mark_text_columns(layout: Layout, names: list[str] | None) -> None:
    """Columns of words are kept as text. Coordinates, colours and normals never are, so damage there is reported."""
    found = roles(names or ())
    measured = {
        name for role in ("points", "colors", "normals") if len(found.get(role, ())) == 3 for name in found[role]
    }
    for index in range(layout.width):
        cells = [row[index] for row in layout.sample if index < len(row) and row[index].lower() not in MISSING]
        words = sum(not is_number(cell) for cell in cells)
        if names is None or names[index] in found.get("labels", ()):
            is_text = len(cells) > (names is None) and words == len(cells)
        elif names[index] in measured:
            continue
        else:
            layout.free.add(index)
            is_text = words > 0 or any(map(_IDENTIFIER.fullmatch, cells)) or _is_empty(layout, index)
        if is_text:
            layout.text.add(index)


def _column(rows: Rows, table: np.ndarray, index: int) -> np.ndarray:
    """A column as text, as integers if it was written as such, or as floats."""
    layout, values = rows.layout, table[:, index]
    if index in layout.text:
        return np.array([_unguarded(words[index]) for words in rows.words])
    if all(row[index].lstrip("+-").isdecimal() for row in layout.sample if index < len(row)):
        return narrowed(values, np.int64)
    return values


def _guarded(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _is_empty(layout: Layout, index: int) -> bool:
    """A column that starts empty is most often notes."""
    return not any(row[index] for row in layout.sample if index < len(row))
