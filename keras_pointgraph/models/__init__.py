"""The networks. With no arguments, each is its paper's."""

from keras_pointgraph.models.base import PointModel
from keras_pointgraph.models.pointgraph import PointGraphSegmenter
from keras_pointgraph.models.ps2net import PS2Net
from keras_pointgraph.models.rgcnn import RGCNNClassifier, RGCNNSegmenter

__all__ = ["PS2Net", "PointGraphSegmenter", "PointModel", "RGCNNClassifier", "RGCNNSegmenter"]
