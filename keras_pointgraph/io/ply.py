"""Reading PLY: once the header is known, each element is one NumPy call.

trimesh's reader takes longer to import than `pointgraph info` may run, accepts truncated ASCII files, and refuses
binary meshes that mix triangles with other polygons.
"""

import struct
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.checks import AGAIN, check_complete, check_count
from keras_pointgraph.io.fields import Fields, Original, to_cloud
from keras_pointgraph.io.ply_header import BYTE_ORDERS, Element, Header, read_header
from keras_pointgraph.io.rows import read_records

Polygons = np.ndarray | list[tuple[int, ...]]


def read(path: Path) -> PointCloud:
    """Read a PLY point cloud or mesh."""
    fields: Fields = {}
    with path.open("rb") as file:
        header = read_header(path, file)
        check_count(path, sum(element.count for element in header.elements if element.name == "vertex"))
        line = header.lines + 1
        for element in header.elements:
            if element.name == "vertex":
                fields = _read_vertices(path, file, header, element, line)
            elif element.count:
                check_count(path, element.count, f"{element.name} records")
                if header.encoding == "ascii":
                    element.data, polygons = _read_ascii(path, file, element, line)
                else:
                    element.data, polygons = _read_binary(path, file, header, element)
                if element.name == "face" and element.has_lists:
                    header.faces = _triangles(polygons)
            line += element.count
    faces = None if header.faces is None else header.faces.copy()  # so that the writer can tell an edit
    return to_cloud(path, fields, faces, Original("ply", fields, header))


def _read_vertices(path: Path, file: BinaryIO, header: Header, element: Element, line: int) -> Fields:
    if element.has_lists:
        raise InputError(f"{path}: its vertices have a list property, which is not read. Export it without.")
    dtype = header.dtype(element)
    if header.encoding == "ascii":
        return read_records(path, file, element.count, dtype, line)
    check_complete(path, element.count, (path.stat().st_size - file.tell()) // dtype.itemsize)
    records = np.fromfile(file, dtype, element.count)
    return {name: records[name] for name in dtype.names or ()}


def _corner_list(element: Element) -> int | None:
    """Which property lists a face's vertices."""
    lists = [index for index, words in enumerate(element.properties) if words[0] == "list"]
    return min(lists, key=lambda index: not element.properties[index][-1].startswith("vertex_ind"), default=None)


def _read_ascii(path: Path, file: BinaryIO, element: Element, first_line: int) -> tuple[bytes, Polygons]:
    """An element's data as stored, and its polygons if it has any."""
    lines = list(islice((line.strip() + b"\n" for line in file if line.strip()), element.count))
    check_complete(path, element.count, len(lines), f"{element.name} records")
    polygons, corners = [], _corner_list(element)
    for number, line in enumerate(lines if corners is not None else (), first_line):
        cells, at = line.split(), 0
        try:
            for words in element.properties[:corners]:
                at += 1 + (int(cells[at]) if words[0] == "list" else 0)
            polygons.append(tuple(int(cells[at + 1 + corner]) for corner in range(int(cells[at]))))
        except IndexError, ValueError:
            raise InputError(f"{path}: line {number} is not a whole {element.name}. {AGAIN}") from None
    return b"".join(lines), polygons


def _read_binary(path: Path, file: BinaryIO, header: Header, element: Element) -> tuple[bytes, Polygons]:
    """An element's data as stored, and its polygons if it has any."""
    start, data, corners = file.tell(), file.read(), _corner_list(element)
    codes = [[header.type(kind) for kind in words[:-1] if kind != "list"] for words in element.properties]
    what = f"{element.name} records"
    check_complete(path, element.count, len(data) // sum(types[0].itemsize for types in codes), what)

    def record(at: int) -> tuple[list[tuple[int, ...]], int]:
        values, order = [], BYTE_ORDERS[header.encoding]
        for *prefix, kind in codes:
            (length,) = struct.unpack_from(order + prefix[0].char, data, at) if prefix else (1,)
            at += prefix[0].itemsize if prefix else 0
            values.append(struct.unpack_from(f"{order}{length}{kind.char}", data, at))
            at += length * kind.itemsize
        return values, at

    # Most meshes have one kind of polygon, which makes every record like the first.
    first, size = record(0)
    if element.count * size <= len(data):
        layout = [
            [("length", types[0])] * (len(types) - 1) + [("values", types[-1], (len(values),))]
            for types, values in zip(codes, first, strict=True)
        ]
        records = np.frombuffer(data, [(str(index), parts) for index, parts in enumerate(layout)], element.count)
        if all(len(types) == 1 or np.ptp(records[str(index)]["length"]) == 0 for index, types in enumerate(codes)):
            file.seek(start + records.nbytes)
            return data[: records.nbytes], [] if corners is None else records[str(corners)]["values"]
    polygons, end = [], 0
    with suppress(struct.error):  # the data ran out, which is reported below
        for _ in range(element.count):
            values, end = record(end)
            polygons.append(values[corners or 0])
    check_complete(path, element.count, len(polygons), what)
    file.seek(start + end)
    return data[:end], polygons


def _triangles(polygons: Polygons) -> np.ndarray:
    """Each polygon as a fan of triangles round its first corner."""
    if isinstance(polygons, np.ndarray):
        fans = polygons[:, [(0, at, at + 1) for at in range(1, polygons.shape[1] - 1)]]
        return fans.astype(np.int64).reshape(-1, 3)
    triangles = [(corners[0], *corners[at : at + 2]) for corners in polygons for at in range(1, len(corners) - 1)]
    return np.array(triangles, np.int64).reshape(-1, 3)
