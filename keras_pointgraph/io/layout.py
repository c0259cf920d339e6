"""How a text table is laid out: where the rows start, the separator, the decimal mark and the header."""

import csv
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from keras_pointgraph.errors import InputError
from keras_pointgraph.io.checks import AGAIN, shown
from keras_pointgraph.io.fields import roles

COMMENTS = ("#", "//", "%")
MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-nan(ind)"}
_SEPARATORS = (";", ",", "\t", None, "|")  # None is any run of blanks; the earlier wins a tie
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE | re.ASCII)
_SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)([,;\t]|(?<!#)$)")  # a cell such as #DIV/0!, not a comment
_SAMPLE = 40


@dataclass
class Layout:
    """What the rows of a table look like."""

    width: int
    separator: str | None = None
    decimal: str | None = "."  # None if the first rows have no fractions
    start: int = 0  # lines before the first row
    header: list[str] | None = None
    count: int | None = None  # the rows that a count line promises
    sample: list[list[str]] = field(default_factory=list)  # the cells of the first rows
    text: set[int] = field(default_factory=set)  # columns kept as text
    free: set[int] = field(default_factory=set)  # columns with no role, which may be infinite


def is_number(cell: str) -> bool:
    """Whether the cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_blank(line: str) -> bool:
    """Whether the line is a comment, or a spreadsheet's empty row."""
    line = line.strip()
    return not line.strip(',;|"\t \x1a') or (line.startswith(COMMENTS) and not _SHEET_ERROR.match(line))


def split(line: str, separator: str | None) -> list[str]:
    """The cells of a line."""
    if '"' in line:
        line = line if separator else line.strip().replace("\t", " ")
        cells = next(csv.reader(line.splitlines(keepends=True), delimiter=separator or " ", skipinitialspace=True))
        return [cell.strip() for cell in cells]
    return [cell.strip() for cell in line.split(separator)]


def uncommented(line: str) -> str:
    """The line without a comment after its last number."""
    return re.sub(r"(?<=[\d.])\s*#.*", "", line) if "#" in line and '"' not in line else line


def find_layout(path: Path, lines: list[str]) -> Layout:
    """Work the layout out from a file's first lines."""
    if "\0\0" in lines[0] or lines[0].count("\0") > 1 or lines[0].startswith("\ufffd\ufffd"):
        raise InputError(f"{path}: line 1 is binary or UTF-16, not UTF-8 text. Save it as UTF-8, or fix its extension.")
    start = _first_row(path, lines)
    rows = [uncommented(line) for line in islice((line for line in lines[start:] if not is_blank(line)), _SAMPLE)]
    top = "".join(rows[:3])
    present = [mark for mark in _SEPARATORS if mark is None or mark in top]
    separator = max(present, key=lambda mark: sum(is_number(cell) for row in rows[:3] for cell in split(row, mark)))
    if separator == "\t" and not _header(lines[:start], separator, len(split(rows[0], separator))):
        separator = None  # without names to count, two tabs are more likely alignment than an empty cell
    sample = [split(row, separator) for row in rows]
    widths = [_filled(cells) for cells in sample]
    width = max(widths, key=widths.count)
    header = _header(lines[:start], separator, width)
    if separator == "\t" and any("\t\t" in line.strip() for line in lines[start - 1 : start]):
        return find_layout(path, [line.replace("\t", " ") for line in lines])  # the header is aligned too
    if header is not None and width > len(header):
        raise InputError(
            f"{path}: line {start + 1} has {width} values, but the header names {len(header)}. Name every column; "
            "with decimal commas, separate the columns by semicolons."
        )
    marks = (mark for mark in ".," for cells in sample for cell in cells if mark in cell and is_number(cell))
    counts = [int(text) for line in lines[:start] if (text := line.strip(" \t,;")).isdecimal()]
    return Layout(
        width=len(header) if header else width,
        separator=separator,
        decimal=next(marks, None),
        start=start,
        header=header,
        count=counts[-1] if counts else None,
        sample=sample,
    )


def _filled(cells: list[str]) -> int:
    """How many cells there are before any trailing separators."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def _first_row(path: Path, lines: list[str]) -> int:
    """The first line after the header or, without one, the first that is mostly numbers."""
    content = list(islice(((index, line) for index, line in enumerate(lines) if not is_blank(line)), _SAMPLE))
    numeric = None
    for position, (index, line) in enumerate(content):
        if _may_name_points(line) and _names(line, None) and position + 1 < len(content):
            following = content[position + 1 :]
            return next((index for index, line in following if not line.strip().isdecimal()), following[0][0])
        if numeric is None and _is_row(line):
            numeric = index
    if numeric is not None:
        return numeric
    if not content or _names(content[-1][1], None):
        raise InputError(f"{path}: holds no points. {AGAIN}")
    index, line = content[0]
    raise InputError(f"{path}: line {index + 1} ({shown(line)}) is not x, y and z. Give three numbers or more a line.")


def _is_row(line: str) -> bool:
    # Generous, so that a damaged first row is reported rather than skipped as a title.
    for separator in _SEPARATORS:
        cells = [cell for cell in split(uncommented(line), separator) if cell]
        numbers = sum(map(is_number, cells))
        if numbers >= 2 and (numbers * 2 > len(cells) or is_number(cells[0])):
            return True
    return False


def _may_name_points(line: str) -> bool:
    return "x" in line.lower() or "easting" in line.lower()


def _names(line: str, separator: str | None) -> list[str] | None:
    """The line as column names, if x, y and z are among them."""
    for mark in (separator or ";", *_SEPARATORS):
        names = split(line.strip(" ").lstrip("#/% "), mark)
        names = names if mark else [name for name in names if not name.startswith(("(", "["))]  # units, as in X (m)
        if len(roles(names).get("points", ())) == 3:
            return names[: _filled(names)]
    return None


def _header(lines: list[str], separator: str | None, width: int) -> list[str] | None:
    """The names above the rows. A comment counts if it has one for each column, as from NumPy and CloudCompare."""
    for line in filter(_may_name_points, reversed(lines)):
        names = _names(line, separator)
        if names and (not is_blank(line) or (len(names) == width and not names[0].endswith(":"))):
            return names
    return None
