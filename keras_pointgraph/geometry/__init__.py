"""Point clouds, sampling, neighbours and tiling, in NumPy and SciPy."""

from keras_pointgraph.geometry import generated
from keras_pointgraph.geometry.cloud import PointCloud

__all__ = ["PointCloud", "generated"]
