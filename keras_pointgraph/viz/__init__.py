"""Pictures of clouds and of training, and a view to turn in a browser. Importing this loads no plotting library."""

from keras_pointgraph.viz.browser import interactive, require_plotly
from keras_pointgraph.viz.charts import confusion, curves
from keras_pointgraph.viz.clouds import compare, grid, plot
from keras_pointgraph.viz.palette import class_colors

__all__ = [
    "class_colors",
    "compare",
    "confusion",
    "curves",
    "grid",
    "interactive",
    "plot",
    "require_plotly",
]
