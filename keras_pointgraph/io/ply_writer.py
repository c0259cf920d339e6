"""Writing PLY. It is ours because trimesh rounds coordinates to float32."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.fields import compact_points, flat, narrowed, numeric, original_of, to_fields
from keras_pointgraph.io.ply_header import TYPES, Element, Header, header_bytes
from keras_pointgraph.io.text import write_rows

_TYPE_NAMES = {code: name for name, code in TYPES.items()}


def write(path: Path, cloud: PointCloud) -> None:
    """Write a PLY file: binary, unless it carries over other elements of an ASCII input."""
    fields = numeric(flat(to_fields(cloud, "ply")), path)
    fields = fields if original_of(cloud, "ply") else compact_points(fields)
    fields = {name: _storable(path, name, values) for name, values in fields.items()}
    vertex = Element(
        "vertex", len(cloud), [[_TYPE_NAMES[values.dtype.str[1:]], name] for name, values in fields.items()]
    )
    header = _header(cloud, vertex)
    with path.open("wb") as file:
        file.write(header_bytes(header))
        for element in header.elements:
            if element is not vertex:
                file.write(element.data)
            elif header.encoding == "ascii":
                write_rows(file, fields, " ")
            else:
                file.write(np.rec.fromarrays(list(fields.values()), header.dtype(vertex)).data)


def _storable(path: Path, name: str, values: np.ndarray) -> np.ndarray:
    """PLY has no 64-bit integers."""
    if values.dtype.str[1:] in _TYPE_NAMES or (values := narrowed(values, np.int32)).dtype == np.int32:
        return values
    if not np.array_equal(values.astype(np.float64).astype(values.dtype), values):
        raise InputError(f"{path}: PLY cannot hold the 64-bit values of {name!r}. Write PCD, LAS or NPZ instead.")
    return values.astype(np.float64)


def _header(cloud: PointCloud, vertex: Element) -> Header:
    original = original_of(cloud, "ply")
    header: Header = original.header if original else Header()
    same_count = any(element.name == "vertex" and element.count == len(cloud) for element in header.elements)
    same_faces = np.array_equal(np.asarray(header.faces), np.asarray(cloud.faces))
    if same_count and same_faces and any(element.data for element in header.elements):
        # Polygons, face colours, edges and cameras go back byte for byte.
        return replace(header, elements=[vertex if other.name == "vertex" else other for other in header.elements])
    elements = [vertex]
    if cloud.faces is not None:
        records = np.empty(len(cloud.faces), [("corners", "u1"), ("indices", "<i4", 3)])
        records["corners"], records["indices"] = 3, cloud.faces
        elements.append(Element("face", len(records), [["list", "uchar", "int", "vertex_indices"]], records.tobytes()))
    return Header(comments=header.comments, elements=elements)
