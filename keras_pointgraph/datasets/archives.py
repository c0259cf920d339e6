"""Unpacking a data set's archive."""

import tarfile
import zipfile
import zlib
from pathlib import Path

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import leaves_folder


def unpacked(path: Path, scratch: Path) -> Path:
    """The folder itself, or a zip or tar archive's content under `scratch`."""
    if path.is_dir():
        return path
    target = scratch / "unpacked"
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                _refuse_escapes(path, archive.namelist())
                archive.extractall(target)
        else:
            with tarfile.open(path) as tar:
                _refuse_escapes(path, tar.getnames())
                tar.extractall(target, filter="data")
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise InputError(f"{path}: cannot unpack ({reason}). Give a whole zip or tar archive, or a folder.") from error
    return target


def _refuse_escapes(path: Path, names: list[str]) -> None:
    for name in names:
        if leaves_folder(name):
            raise InputError(f"{path}: the entry {name!r} lies outside the archive's folder. Fetch a clean copy.")
