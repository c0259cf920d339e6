"""Which file each input's labels go to."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from keras_pointgraph import io
from keras_pointgraph.errors import InputError
from keras_pointgraph.files import visible_files


def plan_outputs(inputs: Sequence[Path], out: Path | None, suffix: str | None) -> list[tuple[Path, Path | None]]:
    """Each input file with its output. A folder's layout is kept; no two outputs collide, and none is an input."""
    found: dict[Path, Path] = {}  # input, and its name under the output folder
    for given in inputs:
        if not given.is_dir():
            found[given] = Path(given.name)
            continue
        files = [path for path in visible_files(given) if path.suffix.lower() in io.READ_SUFFIXES]
        if out is not None and given.resolve() in out.resolve().parents:  # an earlier run's outputs
            files = [path for path in files if out.resolve() not in path.resolve().parents]
        if not files:
            raise InputError(f"{given} has no point cloud files ({', '.join(io.READ_SUFFIXES)}).")
        found |= {path: path.relative_to(given) for path in files}
    if out is None:
        return [(path, None) for path in found]
    if len(inputs) == 1 and not inputs[0].is_dir() and out.suffix and not out.is_dir():
        return [(inputs[0], out)]
    if out.is_file():
        raise InputError(f"{out} is a file, but several inputs need a folder. Give a folder to -o.")

    taken, planned = {_identity(path) for path in found}, []
    for path, name in found.items():
        ending = suffix or (path.suffix if path.suffix.lower() in io.WRITE_SUFFIXES else ".ply")
        stems = itertools.chain([name.stem], (f"{name.stem}_{number}" for number in itertools.count(2)))
        target = next(t for stem in stems if _identity(t := out / name.with_name(stem + ending)) not in taken)
        taken.add(_identity(target))
        planned.append((path, target))
    return list(planned)


def _identity(path: Path) -> str:
    """Without the extension, which pictures and pages replace, and without case, which some file systems ignore."""
    return str(path.resolve().with_suffix("")).casefold()
