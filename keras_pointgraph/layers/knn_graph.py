"""Exact nearest neighbours, inside the model."""

from typing import Any

from keras import ops

from keras_pointgraph.layers.base import PointLayer, require_positive, serializable
from keras_pointgraph.layers.point_ops import FAR, Tensor, centered, distance_factors, for_rows, products


@serializable
class KNNGraph(PointLayer):
    """The indices (B, N, k) of each point's k nearest points (B, N, 3), nearest first, itself included.

    Padding (`mask`) is never a neighbour. A cloud of fewer than k points fills the list with the nearest one.
    With `nodes`, only the first so many points can be another's neighbours.

    >>> np.asarray(KNNGraph(2)(np.array([[[0.0, 0, 0], [1, 0, 0], [3, 0, 0]]]))).tolist()
    [[[0, 1], [1, 0], [2, 1]]]
    """

    def __init__(self, k: int = 20, nodes: int | None = None, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        require_positive(k=k, nodes=1 if nodes is None else nodes)
        self.k, self.nodes = k, nodes
        self.supports_masking = True

    def call(self, points: Tensor, mask: Tensor | None = None) -> Tensor:
        rows, columns = distance_factors(centered(ops.stop_gradient(points), mask), mask)
        columns = columns[:, : self.nodes]
        # k more columns of padding, so that there are always k to choose from.
        absent = ops.convert_to_tensor([0.0] * points.shape[-1] + [-FAR, 0.0])
        columns = ops.concatenate([columns, ops.tile(ops.zeros_like(columns[:, :1]) + absent, (1, self.k, 1))], axis=1)

        def nearest(block: Tensor) -> Tensor:
            closeness, indices = ops.top_k(products(block, columns), self.k)
            # Slicing the first column off would make XLA sort whole rows.
            first = ops.max(ops.where(ops.arange(self.k) == 0, indices, 0), axis=-1, keepdims=True)
            return ops.cast(ops.where(closeness > -FAR / 2, indices, first), "int32")

        if self.nodes is None:
            return for_rows(nearest, rows)
        found = nearest(rows)
        own = ops.cumsum(ops.ones_like(found[..., :1]), axis=1) - 1
        return ops.where(own < self.nodes, found, ops.concatenate([own, found[..., :-1]], axis=-1))

    def compute_output_spec(self, points: Tensor, mask: Tensor | None = None) -> Tensor:
        return type(points)((*points.shape[:-1], self.k), dtype="int32")
