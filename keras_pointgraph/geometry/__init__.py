"""Point clouds, sampling, neighbours and tiling, in NumPy and SciPy."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    """The public names load on first use, so that reading a file does not wait for SciPy."""
    if name == "generated":
        return importlib.import_module(f"{__name__}.generated")
    if name == "cut_scan":
        return importlib.import_module(f"{__name__}.scenes").cut_scan
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
