"""E57, through pye57."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.checks import check_complete, check_count
from keras_pointgraph.io.fields import Fields, narrowed, to_cloud

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_RENAMED = {"colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}
_RENAMED |= {"nor:normalX": "nx", "nor:normalY": "ny", "nor:normalZ": "nz"}


def read(path: Path) -> PointCloud:
    """Read every scan of an E57 file, each moved by its pose. With several, the attribute `scan` numbers them."""
    try:
        import pye57
    except ImportError as error:
        raise InputError(f"{path}: reading E57 needs an extra. Run: pip install '.[e57]'") from error
    with pye57.E57(str(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        check_count(path, sum(header.point_count for header in headers))
        scans = [_scan(path, file, header) for header in headers if header.point_count]
    shared = [name for name in scans[0] if all(name in scan for scan in scans)]
    fields = {name: np.concatenate([scan[name] for scan in scans]) for name in shared}
    if len(scans) > 1:
        fields["scan"] = np.repeat(np.arange(len(scans), dtype=np.int32), [len(scan["points"]) for scan in scans])
    return to_cloud(path, fields)


def _scan(path: Path, file: Any, header: Any) -> Fields:
    from pye57 import libe57, utils

    # pye57's own read_scan drops invalid rows and has 8-bit buffers for colour.
    count, buffers = header.point_count, libe57.VectorSourceDestBuffer()
    fields: Fields = {name: np.empty(count) for name in header.point_fields}
    for name, values in fields.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, values, count, True, True))
    reader = header.points.reader(buffers)
    found = reader.read()
    reader.close()
    check_complete(path, count, found)
    cartesian = _CARTESIAN[0] in fields
    points = np.stack([fields.pop(name) for name in (_CARTESIAN if cartesian else _SPHERICAL)], axis=1)
    points = points if cartesian else utils.convert_spherical_to_cartesian(points)
    points[fields.pop("cartesianInvalidState" if cartesian else "sphericalInvalidState", np.zeros(count)) != 0] = np.nan
    fields = {_RENAMED.get(name, name): narrowed(values, np.int32) for name, values in fields.items()}
    if header.has_pose():
        points = file.to_global(points, header.rotation, header.translation)
        if "nx" in fields:
            normals = np.stack([fields.pop(name) for name in ("nx", "ny", "nz")], axis=1)
            fields["nx"], fields["ny"], fields["nz"] = file.to_global(normals, header.rotation, np.zeros(3)).T
    return {"points": np.ascontiguousarray(points)} | fields
