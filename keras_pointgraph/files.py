"""Writing that leaves either the whole output or nothing."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from keras_pointgraph.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same name; the file or folder made there replaces `path` on success."""
    path = Path(path).expanduser()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
            scratch = Path(folder, path.name)
            yield scratch
            scratch.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write: {error.strerror or error}. Free space or choose another path."
        ) from error


def visible_files(folder: Path) -> list[Path]:
    """All files under a folder, sorted, without the hidden ones that file managers and archivers leave."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def leaves_folder(name: str) -> bool:
    """Whether an archive's entry of this name would lie outside the archive's folder."""
    entry = PureWindowsPath(name)  # it knows both kinds of slash
    return bool(entry.anchor) or ".." in entry.parts
