"""The size limits, and the checks that turn a bad file into one clear line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_pointgraph.errors import InputError

MAX_POINTS = 500_000_000
MAX_BYTES = 100 * 10**9

AGAIN = "Copy or export the file again."

# How each format starts, and the extensions it goes by.
_SIGNATURES = {
    rb"ply\s*[\r\n]": (".ply",),
    rb"LASF": (".las", ".laz"),
    rb"# \.PCD|VERSION [\d.]+\s+FIELDS": (".pcd",),
    rb"ASTM-E57": (".e57",),
    rb"glTF": (".glb",),
    rb"C?OFF\s*\d": (".off",),
    rb"\x93NUMPY": (".npy",),
    rb"PK\x03\x04.{26,}\.npy": (".npz",),
}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that `path` is what its name says, and report whatever a library makes of its content as bad input."""
    try:
        _check_file(path)
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path}: too large for this machine's memory. Split it into tiles.") from error
    except Exception as error:  # the libraries meet damage with anything from KeyError to struct.error
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{path}: cannot read: {error.strerror}. Check the path and its permissions.") from error
        reason = shown(str(error).strip().split("\n")[0] or type(error).__name__, 120)
        raise InputError(f"{path}: damaged, or not a {path.suffix} file ({reason}). {AGAIN}") from error


def _check_file(path: Path) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError(f"{path}: is a {'folder' if path.is_dir() else 'pipe or device'}. Name a file.")
    if not size:
        raise InputError(f"{path}: the file is empty. {AGAIN}")
    check_bytes(path, size)
    with path.open("rb") as file:
        start = file.read(128)
    for signature, suffixes in _SIGNATURES.items():
        if path.suffix.lower() not in suffixes and re.match(signature, start, re.DOTALL):
            raise InputError(f"{path}: starts like a {suffixes[0]} file. Rename it to end in {suffixes[0]}.")


def check_bytes(path: Path, size: int) -> None:
    """Refuse a file, or an archive's content, beyond the limit."""
    if size > MAX_BYTES:
        raise InputError(f"{path}: holds {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES // 10**9} GB. Split it up.")


def check_count(path: Path, count: int, what: str = "points") -> None:
    """Refuse a file by the count in its header, before anything is allocated."""
    if count <= 0:
        raise InputError(f"{path}: holds no {what}. {AGAIN}")
    if count > MAX_POINTS:
        raise InputError(
            f"{path}: claims {count:,} {what}, and the limit is {MAX_POINTS:,}. Split it into tiles, or export it "
            "again if the count is wrong."
        )


def check_complete(path: Path, promised: int, found: int, what: str = "points") -> None:
    """Refuse a file that ends before its header says it does."""
    if found < promised:
        raise InputError(f"{path}: truncated: the header promises {promised:,} {what}, but {found:,} follow. {AGAIN}")


def shown(text: str, length: int = 40) -> str:
    """A piece of a file, short and printable enough for a message."""
    return repr(text[:length] + "..." * (len(text) > length))
