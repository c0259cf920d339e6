"""Labelled clouds to train and evaluate on."""

from keras_pointgraph.datasets.arrays import from_arrays
from keras_pointgraph.datasets.dataset import Dataset, Example
from keras_pointgraph.datasets.folder import from_folder
from keras_pointgraph.datasets.public import load

__all__ = ["Dataset", "Example", "from_arrays", "from_folder", "load"]
