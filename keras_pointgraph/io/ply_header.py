"""A PLY file's header."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.io.checks import AGAIN, shown

TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
TYPES |= {"float": "f4", "double": "f8"}
BYTE_ORDERS: dict[str, Literal["=", "<", ">"]] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_MAX_HEADER = 1 << 20


@dataclass
class Element:
    """One element of the header, and its data as stored unless it is the vertices."""

    name: str
    count: int
    properties: list[list[str]] = field(default_factory=list)  # the words after "property"
    data: bytes = b""

    @property
    def has_lists(self) -> bool:
        return any(words[0] == "list" for words in self.properties)


@dataclass
class Header:
    """All of a PLY file but its vertices."""

    encoding: str = "binary_little_endian"
    comments: list[bytes] = field(default_factory=list)
    elements: list[Element] = field(default_factory=list)
    lines: int = 1
    faces: np.ndarray | None = None

    def type(self, kind: str) -> np.dtype:
        """What a type's name means in this file."""
        return np.dtype(TYPES.get(kind, kind)).newbyteorder(BYTE_ORDERS[self.encoding])

    def dtype(self, element: Element) -> np.dtype:
        """The record of an element without lists."""
        return np.dtype([(name, self.type(kind)) for kind, name in element.properties])


def read_header(path: Path, file: BinaryIO) -> Header:
    """Read up to the first byte of data."""
    if file.readline(16).removeprefix(b"\xef\xbb\xbf").strip().lower() != b"ply":
        raise InputError(f"{path}: does not start with 'ply', so it is not a PLY file. Correct its extension.")
    header = Header()
    while file.tell() < _MAX_HEADER and (line := file.readline(_MAX_HEADER)):
        header.lines += 1
        match text := line.decode(errors="replace").split():
            case ["end_header"]:
                return header
            case ["format", encoding, _] if encoding in BYTE_ORDERS:
                header.encoding = encoding
            case ["element", name, count] if count.isdecimal():
                header.elements.append(Element(name, int(count)))
            case ["property", "list", size, kind, _] if header.elements and _is_type(size) and _is_type(kind):
                header.elements[-1].properties.append(text[1:])
            case ["property", kind, first, *rest] if header.elements and _is_type(kind):
                header.elements[-1].properties.append([kind, "_".join([first, *rest])])
            case ["comment" | "obj_info", *_]:
                header.comments.append(line.strip())
            case [_, *_]:
                raise InputError(
                    f"{path}: line {header.lines} ({shown(' '.join(text))}) is not a PLY header's. {AGAIN}"
                )
    raise InputError(f"{path}: truncated: the header has no end_header. {AGAIN}")


def _is_type(kind: str) -> bool:
    return kind in TYPES or re.fullmatch(r"u?int(8|16|32|64)|float(16|32|64)", kind) is not None


def header_bytes(header: Header) -> bytes:
    """The header as it is written."""
    lines = [b"ply", f"format {header.encoding} 1.0".encode(), *header.comments]
    for element in header.elements:
        lines.append(f"element {element.name} {element.count}".encode())
        lines += [" ".join(["property", *words]).encode() for words in element.properties]
    return b"\n".join([*lines, b"end_header\n"])
