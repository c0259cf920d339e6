"""Point clouds, sampling, neighbours and tiling, in NumPy and SciPy."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name == "generated":  # on first use, so that reading a file does not wait for SciPy
        return importlib.import_module(f"{__name__}.generated")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
