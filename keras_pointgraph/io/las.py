"""LAS and LAZ, through laspy."""

import copy
from pathlib import Path

import laspy
import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.checks import AGAIN, check_complete, check_count
from keras_pointgraph.io.fields import Fields, Original, flat, free_name, numeric, original_of, to_cloud, to_fields

_RGB = ("red", "green", "blue")
_WITH_RGB = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}  # the point format that adds colour to each
_MISSING = "missing_point"  # LAS has no NaN, so this extra dimension marks such rows
_ROWS = 1 << 15  # this many records stay in the cache while each of their fields is unpacked
_LAZ_ROWS = 5_000_000  # read in steps, so that a false count fails before it fills the memory


def read(path: Path) -> PointCloud:
    """Read a LAS or LAZ file. Every dimension but the coordinates, colour and `label` is an attribute."""
    _check_record_counts(path)
    with laspy.open(path) as reader:
        header, count = reader.header, reader.header.point_count
        check_count(path, count)
        if header.are_points_compressed:
            array = np.concatenate([chunk.array for chunk in reader.chunk_iterator(_LAZ_ROWS)])
        else:
            size = max(path.stat().st_size - header.offset_to_point_data, 0)
            check_complete(path, count, size // header.point_format.size)
            array = np.fromfile(path, header.point_format.dtype(), count, offset=header.offset_to_point_data)
    fields = _unpack(laspy.ScaleAwarePointRecord(array, header.point_format, header.scales, header.offsets))
    if _MISSING in fields:
        fields["points"][fields.pop(_MISSING) > 0] = np.nan
    if "red" in fields and not any(fields[name][:_ROWS].any() or fields[name].any() for name in _RGB):
        fields = {name: values for name, values in fields.items() if name not in _RGB}  # never coloured
    return to_cloud(path, fields, original=Original("las", fields, header))


def _check_record_counts(path: Path) -> None:
    """laspy would try to read every variable-length record that a damaged header claims."""
    with path.open("rb") as file:
        start = file.read(247)
    if not start.startswith(b"LASF"):
        raise InputError(f"{path}: does not start with 'LASF', so it is not a LAS file. Correct its extension.")
    counts = [start[100:104], start[243:247]] if start[25:26] >= b"\4" else [start[100:104]]
    if 54 * sum(int.from_bytes(count, "little") for count in counts) > path.stat().st_size:
        raise InputError(f"{path}: the header claims more records than the file can hold. {AGAIN}")


def _unpack(record: laspy.ScaleAwarePointRecord) -> Fields:
    """Plain dimensions are views of the records; coordinates and bit fields are worked out."""
    array, count = record.array, len(record)
    bits = {name: np.empty(count, np.uint8) for name in record.sub_fields_dict}
    points = np.empty((count, 3))
    for start in range(0, count, _ROWS):
        rows = slice(start, start + _ROWS)
        for axis, name in enumerate("XYZ"):
            points[rows, axis] = array[name][rows] * record.scales[axis] + record.offsets[axis]
        packed = {byte: array[byte][rows].copy() for byte in {byte for byte, _ in record.sub_fields_dict.values()}}
        for name, (byte, part) in record.sub_fields_dict.items():
            np.floor_divide(packed[byte] & part.mask, part.mask & -part.mask, out=bits[name][rows])
    names = list(record.point_format.dimension_names)[3:]
    return {"points": points} | {name: bits[name] if name in bits else np.asarray(record[name]) for name in names}


def write(path: Path, cloud: PointCloud) -> None:
    """Write a LAS or LAZ file: under the input's header if it was one, otherwise as LAS 1.4."""
    original = original_of(cloud, "las")
    stored = original.fields if original else {}
    fields = to_fields(cloud, "las")
    for name in ("points", "x", "y", "z"):
        fields.pop(name, None)
    if cloud.colors is not None and fields["red"].dtype == np.uint8:  # not the stored colours
        fields |= dict(zip(_RGB, np.rint(cloud.colors.T * 65535).astype(np.uint16), strict=True))
    missing = np.isnan(cloud.points).any(axis=1)
    if missing.any():
        fields |= {_MISSING: missing, "withheld": missing | (fields.get("withheld", 0) != 0)}
    present = cloud.points[~missing] if not missing.all() else np.zeros((1, 3))

    header = _reused_header(original.header, cloud) if original else _new_header(present, cloud)
    kept = {
        name: fields.pop(name)
        for name in header.point_format.extra_dimension_names
        if name in fields and name in stored and _same(fields[name], stored[name])
    }
    header.remove_extra_dims([name for name in header.point_format.extra_dimension_names if name not in kept])
    for name, values in numeric(flat(fields), path).items():
        if name not in header.point_format.dimension_names or not _fits(header, name, values):
            taken = {*header.point_format.dimension_names, *(header.point_format.dtype().names or ())}
            name = free_name((f"extra_{name}" if name in taken else name)[:32], taken)
            header.add_extra_dim(laspy.ExtraBytesParams(name, values.dtype))
        elif (dtype := header.point_format.dimension_by_name(name).dtype) is None or dtype.kind != "f":
            values = values.astype(dtype or np.uint8, copy=False)
        kept[name] = values

    record = laspy.ScaleAwarePointRecord.zeros(len(cloud), header=header)
    for axis, name in enumerate("XYZ"):
        steps = np.where(missing, present[0, axis], cloud.points[:, axis])
        steps = np.rint((steps - header.offsets[axis]) / header.scales[axis])
        if steps.min() < -(2**31) or steps.max() >= 2**31:
            raise InputError(f"{path}: the points no longer fit the input's scale and offset. Write PLY instead.")
        record[name] = steps.astype(np.int32)
    for name, values in kept.items():
        record[name] = values
    with path.open("wb+") as file:
        try:
            laspy.LasData(header, record).write(file, do_compress=path.suffix.lower() == ".laz")
        except RuntimeError as error:  # how the compressor reports a full disk
            raise OSError(str(error)) from error


def highest_class(cloud: PointCloud) -> int:
    """The largest value that the classification field of this cloud's LAS file takes."""
    original = original_of(cloud, "las")
    return 31 if original and original.header.point_format.id < 6 else 255


def _same(new: np.ndarray, old: np.ndarray) -> bool:
    return new.dtype == old.dtype and np.array_equal(new, old, equal_nan=True)


def _fits(header: laspy.LasHeader, name: str, values: np.ndarray) -> bool:
    """Whether the standard dimension of this name holds the values exactly."""
    dimension = header.point_format.dimension_by_name(name)
    if name in ("X", "Y", "Z") or not dimension.is_standard:
        return False
    if dimension.kind == laspy.DimensionKind.FloatingPoint:
        return True
    whole = values.dtype.kind != "f" or bool((values == np.rint(values)).all())
    return whole and dimension.min <= values.min().item() and values.max().item() <= dimension.max


def _reused_header(stored: laspy.LasHeader, cloud: PointCloud) -> laspy.LasHeader:
    # COPC's records index the input's bytes, and would be wrong for ours.
    header = copy.copy(stored)
    header.evlrs = stored.evlrs and type(stored.evlrs)(vlr for vlr in stored.evlrs if vlr.user_id != "copc")
    header = copy.deepcopy(header)
    header.vlrs[:] = [vlr for vlr in header.vlrs if vlr.user_id != "copc"]
    if cloud.colors is not None and header.point_format.id in _WITH_RGB:
        point_format = laspy.PointFormat(_WITH_RGB[header.point_format.id])
        point_format.dimensions.extend(header.point_format.extra_dimensions)
        header.set_version_and_point_format(max(header.version, laspy.header.Version(1, 2)), point_format)
    return header


def _new_header(points: np.ndarray, cloud: PointCloud) -> laspy.LasHeader:
    """The finest decimal scale, down to 1e-9, at which 32 bits span the points."""
    header = laspy.LasHeader(version="1.4", point_format=6 if cloud.colors is None else 7)
    header.global_encoding.wkt = True  # the standard requires it of these formats
    header.offsets = np.rint((points.min(axis=0) + points.max(axis=0)) / 2)
    reach = max(np.abs(points - header.offsets).max(), 1)
    header.scales = np.full(3, 10 ** np.ceil(np.log10(reach / 2e9)))
    return header
