"""The PS²-Net paper's ways of cutting rooms, as changes to an input spec. A recipe names one as `protocol`."""

from typing import Any

from keras_pointgraph.spec import Columns

PROTOCOLS: dict[str, dict[str, Any]] = {
    "P1": {
        "channels": ("colors", "position"),
        "sample_points": 4096,
        "columns": Columns(1.0, min_points=100, score_drawn=True),
    },
    "P2": {
        "sample_points": 2048,
        "columns": Columns(1.5, 0.3, 2, min_points=200, join_small=True, score_voxel=0.0484, score_majority=True),
    },
    "P3": {
        "channels": (),
        "sample_points": 8192,
        "max_points": 8192,
        "columns": Columns(1.5, 0.2, random=True, score_voxel=0.02),
    },
}
