"""PCD, through pypcd4."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pypcd4

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.checks import AGAIN, check_complete, check_count
from keras_pointgraph.io.fields import (
    Fields,
    Original,
    compact_points,
    free_name,
    numeric,
    original_of,
    to_cloud,
    to_fields,
)
from keras_pointgraph.io.rows import read_records

_PADDING = "#$%&~~"  # how pypcd4 starts its names for PCL's "_" fields
_LZF_RATIO = 90  # LZF cannot expand its input more than this


def read(path: Path) -> PointCloud:
    """Read an ASCII, binary or compressed PCD file."""
    with path.open("rb") as file:
        lines = _header_lines(path, file)
        header = pypcd4.MetaData.parse_header(lines)
        check_count(path, header.points)
        dtype, left = header.build_dtype(), path.stat().st_size - file.tell()
        compressed = header.data not in (pypcd4.Encoding.ASCII, pypcd4.Encoding.BINARY)
        if header.data == pypcd4.Encoding.ASCII:  # pypcd4 takes nothing but single spaces
            records: Any = read_records(path, file, header.points, dtype, len(lines) + 1)
        else:
            if compressed:
                packed, unpacked = np.frombuffer(file.read(8), "<u4").tolist()
                check_complete(path, packed, left - 8, "compressed bytes")
                left = min(unpacked, packed * _LZF_RATIO)
            check_complete(path, header.points, left // dtype.itemsize)
            file.seek(0)
            records = pypcd4.PointCloud.from_fileobj(file).pc_data
    fields: Fields = {}
    columns = (records[name] for name in dtype.names or ())
    for name, count in zip(header.fields, header.count, strict=True):
        parts = [next(columns) for _ in range(count)]
        if name.startswith(_PADDING):
            continue
        if count == 1:
            fields[name] = parts[0]
        else:  # a compressed file keeps a point's values together, but pypcd4 cuts them into equal runs
            fields[name] = np.concatenate(parts).reshape(-1, count) if compressed else np.stack(parts, axis=1)
    return to_cloud(path, fields, original=Original("pcd", fields, header))


def write(path: Path, cloud: PointCloud) -> None:
    """Write a binary PCD file, with PCL's names for colour and normals."""
    original = original_of(cloud, "pcd")
    stored = original.fields if original else {}
    fields = numeric(to_fields(cloud, "pcd"), path)
    fields = fields if original else compact_points(fields)
    if cloud.colors is not None and "red" in fields and "red" not in stored:
        red, green, blue = (fields.pop(name).astype(np.uint32) for name in ("red", "green", "blue"))
        fields["rgb"] = (red << 16 | green << 8 | blue).view(np.float32)
    named: Fields = {}
    for name, values in fields.items():
        name = f"normal_{name[1]}" if name in ("nx", "ny", "nz") and name not in stored else name
        named[free_name(re.sub(r"[^\w.-]", "_", name), named)] = values.reshape(len(cloud), -1)
    described = {
        "fields": tuple(named),
        "size": tuple(values.itemsize for values in named.values()),
        "type": tuple(values.dtype.kind.upper() for values in named.values()),
        "count": tuple(values.shape[1] for values in named.values()),
        "points": len(cloud),
        "width": len(cloud),
    }
    if original:
        described["viewpoint"] = original.header.viewpoint
        if original.header.points == len(cloud):
            described |= {"width": original.header.width, "height": original.header.height}
    header = pypcd4.MetaData.model_validate(described)
    records = np.rec.fromarrays([column for values in named.values() for column in values.T], header.build_dtype())
    pypcd4.PointCloud(header, records).save(path, pypcd4.Encoding.BINARY)


def _header_lines(path: Path, file: BinaryIO) -> list[str]:
    lines: list[str] = []
    while len(lines) < 1000 and (line := file.readline(1 << 16)):
        lines.append(line.decode("utf-8-sig", "replace").strip())
        if lines[-1].startswith("DATA"):
            return lines
    raise InputError(f"{path}: has no DATA line, so it is truncated or not a PCD file. {AGAIN}")
