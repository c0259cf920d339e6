"""Generated clouds with true labels, for examples and tests. The same seed gives the same cloud."""

from keras_pointgraph.geometry.generated.office import ROOM_CLASSES, room
from keras_pointgraph.geometry.generated.outdoors import STREET_CLASSES, street
from keras_pointgraph.geometry.generated.shapes import chair, lamp, table

__all__ = ["ROOM_CLASSES", "STREET_CLASSES", "chair", "lamp", "room", "street", "table"]
