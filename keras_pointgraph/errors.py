"""Our errors."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the place and the cure."""


class WorkerLost(RuntimeError):
    """Another worker of the cluster stopped. Start this process again to rejoin at the last checkpoint."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name outside a list: it suggests the nearest and shows them all."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")
