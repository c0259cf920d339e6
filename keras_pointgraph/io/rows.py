"""Text to numbers: a library parses each block, and only a block that it refuses is read line by line."""

import math
import re
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.io.checks import check_complete, check_count, shown
from keras_pointgraph.io.layout import MISSING, Layout, is_blank, is_number, split, uncommented

CELL_LINES = 100  # the most line breaks in a quoted cell
_OPEN_CELL = re.compile(r'[,;\t]"([^"]|"")*$|^"([^"]|"")*$')
_CLOSED_CELL = re.compile(r'([^"]|"")*"([,;\t]|$)')
_ARROW_AFTER = 50_000  # rows; Arrow parses several times faster than NumPy, but small files would not repay its import
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass
class Rows:
    """Collects a table's rows, a block of lines at a time."""

    path: Path
    layout: Layout
    line: int  # the number of the next line
    skip_damaged: bool = False
    count: int = 0
    blocks: list[np.ndarray] = field(default_factory=list)
    words: list[dict[int, str]] = field(default_factory=list)  # each row's text cells, if the layout has any
    skipped: list[int] = field(default_factory=list)
    further_counts: int = 0  # a PTS file has one count line a scan

    def add(self, text: str) -> None:
        """Parse the next lines."""
        block = self._with_arrow(text) if self.count >= _ARROW_AFTER and not self.layout.text else None
        if block is None or np.isinf(block).any():
            lines = split_lines(text)
            block = None if self.layout.text else self._with_numpy(lines)
            block = self._one_by_one(lines) if block is None else block
        self.blocks.append(block)
        self.line += text.count("\n")
        self.count += len(self.blocks[-1])
        if self.count:
            check_count(self.path, self.count)

    def table(self) -> np.ndarray:
        """All the rows as float64; text cells are NaN."""
        return self.blocks[0] if len(self.blocks) == 1 else np.concatenate(self.blocks)

    def _with_arrow(self, text: str) -> np.ndarray | None:
        import pyarrow
        from pyarrow import csv

        types = {str(index): pyarrow.float64() for index in range(self.layout.width)}
        try:
            table = csv.read_csv(
                pyarrow.py_buffer(text.encode()),
                csv.ReadOptions(column_names=list(types), use_threads=False),
                csv.ParseOptions(delimiter=self.layout.separator or ("\t" if "\t" in text else " "), quote_char=False),
                csv.ConvertOptions(column_types=types, null_values=[], decimal_point=self.layout.decimal or "."),
            )
        except pyarrow.ArrowInvalid:
            return None
        return np.asarray(table.combine_chunks().to_batches()[0].to_tensor()) if len(table) else None

    def _with_numpy(self, lines: list[str]) -> np.ndarray | None:
        layout = self.layout
        if all(map(is_blank, lines)):
            return None
        if layout.decimal == "," and layout.separator != ",":
            lines = "\n".join(lines).translate(_SWAP_MARKS).split("\n")
        try:
            block = np.loadtxt(lines, delimiter=layout.separator, comments=None, ndmin=2)
        except ValueError:
            return None
        return block if block.shape[1] == layout.width and not np.isinf(block).any() else None

    def _one_by_one(self, lines: list[str]) -> np.ndarray:
        rows = []
        for number, line in enumerate(lines, self.line):
            if is_blank(line):
                continue
            if self.layout.count is not None and (text := line.strip(" \t,;")).isdecimal():
                self.further_counts += int(text)
                continue
            try:
                rows.append(self._row(line))
            except ValueError as error:
                if not self.skip_damaged:
                    raise InputError(f"{self.path}: line {number} {error}") from None
                self.skipped.append(number)
        return np.array(rows, np.float64).reshape(-1, self.layout.width)

    def _row(self, line: str) -> list[float]:
        layout = self.layout
        cells = split(line if layout.text else uncommented(line), layout.separator)
        if len(cells) < layout.width or any(cells[layout.width :]):
            raise ValueError(
                f"({shown(line.strip())}) has {len(cells)} values, not {layout.width}. Fix or remove the line."
            )
        row = [math.nan if index in layout.text else self._number(cells[index], index) for index in range(layout.width)]
        if layout.text:
            self.words.append({index: cells[index] for index in layout.text})
        return row

    def _number(self, cell: str, index: int) -> float:
        if not is_number(cell):
            if cell.lower() in MISSING:
                return math.nan
            raise ValueError(
                f"has {shown(cell)} in column {index + 1}, which is not a plain number. Fix or remove the line."
            )
        if {".": ",", ",": ".", None: "\n"}[self.layout.decimal] in cell:
            raise ValueError(
                f"has {shown(cell)} among numbers with {self.layout.decimal!r} as their decimal mark. Use one mark, "
                "and no thousands separators."
            )
        value = float(cell.replace(",", "."))
        if math.isinf(value) and index not in self.layout.free:
            raise ValueError(f"has an infinite value in column {index + 1}. Remove the line, or use nan for it.")
        return value


def split_lines(text: str) -> list[str]:
    """The lines. A quoted cell with line breaks stays on one, and blank lines keep the numbering."""
    lines = text.removesuffix("\n").split("\n")
    odd = [index for index, line in enumerate(lines) if line.count('"') % 2] if '"' in text else []
    for first, last in pairwise(odd):
        if last - first <= CELL_LINES and _OPEN_CELL.search(lines[first]) and _CLOSED_CELL.match(lines[last]):
            lines[first : last + 1] = ["\n".join(lines[first : last + 1])] + [""] * (last - first)
    return lines


def read_records(path: Path, file: BinaryIO, count: int, dtype: np.dtype, line: int) -> dict[str, np.ndarray]:
    """The `count` records that start at `line` of an ASCII PLY or PCD file, in their declared types."""
    names = dtype.names or ()
    rows = Rows(path, Layout(len(names), free=set(range(3, len(names)))), line)
    while lines := list(islice(file, min(count - rows.count, 20_000))):
        rows.add(b"".join(lines).decode("ascii", "replace"))
    check_complete(path, count, rows.count)
    fields = {}
    for name, column in zip(names, rows.table().T, strict=True):
        with np.errstate(invalid="ignore", over="ignore"):
            cast = column.astype(dtype[name])
        # Exporters declare "float" and then print survey coordinates, which float32 would move by decimetres.
        fits = dtype[name].kind == "f" and name not in ("x", "y", "z")
        fields[name] = cast if fits or np.allclose(cast, column, rtol=0, atol=1e-4, equal_nan=True) else column
    return fields
