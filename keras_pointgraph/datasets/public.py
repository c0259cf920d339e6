"""Loading a public data set from its folder or archive."""

import hashlib
import importlib
import os
import tempfile
from pathlib import Path
from typing import Any

from keras_pointgraph.datasets.archives import unpacked
from keras_pointgraph.datasets.dataset import Dataset
from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.files import PathLike, visible_files

BUILDERS = {
    "shapenet_part": "shapenet_part.ShapenetPart",
    "modelnet40": "modelnet.Modelnet40",
    "modelnet10": "modelnet.Modelnet10",
    "s3dis": "rooms.S3dis",
    "scannet": "rooms.Scannet",
}


def load(name: str, path: PathLike, cache: PathLike | None = None, **options: Any) -> Dataset:
    """A public data set from the folder or archive that you downloaded. It is converted once, and again if it changes.

    Args:
        name: "shapenet_part", "modelnet40", "modelnet10", "s3dis" or "scannet".
        cache: where converted records go. By default `$POINTGRAPH_CACHE`, or `~/.cache/keras_pointgraph`.
        test_area: for S3DIS, the area to test on; 5 by default.
    """
    if name not in BUILDERS:
        raise unknown_name("data set", name, BUILDERS)
    path = Path(path).expanduser().resolve()
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the data set's folder or archive.")
    import tensorflow_datasets as tfds

    from keras_pointgraph.datasets.builders.base import Converted

    cache = Path(cache or os.environ.get("POINTGRAPH_CACHE", "~/.cache/keras_pointgraph")).expanduser()
    module, _, class_name = BUILDERS[name].partition(".")
    builder_class = getattr(importlib.import_module(f"keras_pointgraph.datasets.builders.{module}"), class_name)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            builder = builder_class(source=lambda: unpacked(path, Path(scratch)), data_dir=cache / _fingerprint(path))
            config = tfds.download.DownloadConfig(try_download_gcs=False)
            builder.download_and_prepare(download_dir=scratch, download_config=config)
    except OSError as error:
        raise InputError(f"{error.filename or path}: cannot convert {name}: {error.strerror or error}.") from error
    return Converted(builder, **options)


def _fingerprint(path: Path) -> str:
    """Changes when any file's name, size or time does."""
    digest = hashlib.sha256()
    for file in visible_files(path) if path.is_dir() else [path]:
        status = file.stat()
        digest.update(os.fsencode(f"{file} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()[:16]
