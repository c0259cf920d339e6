"""Keras layers for batches of point clouds. They use `keras.ops` only, so they run on every backend."""

from keras_pointgraph.layers.adaptive_cheb_conv import AdaptiveChebConv
from keras_pointgraph.layers.edge_conv import EdgeConv
from keras_pointgraph.layers.knn_graph import KNNGraph
from keras_pointgraph.layers.net_vlad import NetVLAD
from keras_pointgraph.layers.normalize_points import NormalizePoints
from keras_pointgraph.layers.point_dense import PointDense
from keras_pointgraph.layers.ps2_encoder import PS2Encoder
from keras_pointgraph.layers.surface_features import SurfaceFeatures

__all__ = [
    "AdaptiveChebConv",
    "EdgeConv",
    "KNNGraph",
    "NetVLAD",
    "NormalizePoints",
    "PS2Encoder",
    "PointDense",
    "SurfaceFeatures",
]
