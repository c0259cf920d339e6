"""Reading and writing point cloud files: one small adapter a format, over a library."""

from keras_pointgraph.io.checks import MAX_POINTS
from keras_pointgraph.io.reader import READ_SUFFIXES, read, read_labels
from keras_pointgraph.io.writer import WRITE_SUFFIXES, write

__all__ = ["MAX_POINTS", "READ_SUFFIXES", "WRITE_SUFFIXES", "read", "read_labels", "write"]
