"""Settings of the whole process, which a command may choose and a library may not."""

import ctypes
import functools
import os
import platform
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -3, -4, -8  # glibc's mallopt


def complain(message: object) -> None:
    print(" ".join(str(message).split("\n")), file=sys.stderr)


def keep_freed_memory(any_size: bool = False) -> None:
    """glibc hands large tensors back to the kernel after each step, and faulting them in again costs a fifth of it.

    Training needs `any_size`: XLA takes a whole step's memory in one block. A scan's huge arrays are better returned.
    """
    options = {M_MMAP_MAX: 0, M_TRIM_THRESHOLD: -1} if any_size else {M_MMAP_THRESHOLD: 2**28, M_TRIM_THRESHOLD: 2**30}
    if platform.libc_ver()[0] == "glibc":
        for option, value in {**options, M_ARENA_MAX: 1}.items():
            ctypes.CDLL(None).mallopt(option, value)


@functools.cache
def start_keras() -> None:
    """Import Keras without the notices that TensorFlow prints before its log level applies."""
    keep_freed_memory()
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ:  # the user's choice
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    sys.stderr.flush()
    terminal = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            import keras  # noqa: F401
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
