"""PS²-Net's encoder: local structure, then global context (Zhao et al. 2020)."""

from typing import Any

from keras import ops

from keras_pointgraph.errors import unknown_name
from keras_pointgraph.layers.base import PointLayer, serializable
from keras_pointgraph.layers.edge_conv import EdgeConv
from keras_pointgraph.layers.edge_ops import gather_neighbors
from keras_pointgraph.layers.net_vlad import NetVLAD
from keras_pointgraph.layers.point_dense import PointDense
from keras_pointgraph.layers.point_ops import Tensor, masked_max, with_context

ABLATIONS = ("no_local", "no_edgeconv", "no_netvlad")


@serializable
class PS2Encoder(PointLayer):
    """[Y, g at every point], where Y = EdgeConv(x) and g = norm(dense(NetVLAD(Y))).

    Takes x (B, N, F), `neighbors` (B, N, K) and optionally `mask`; returns (B, N, 2 · units).

    Args:
        units: the width of Y and of g.
        edge_units: the width of the edge features.
        clusters: NetVLAD's.
        ablation: "no_local" has pointwise units in place of EdgeConv; "no_edgeconv" appends their neighbourhood
            maximum, which makes Y twice as wide; "no_netvlad" takes the maximum of Y as g.
        split: return Y and g (B, 1, units) apart. The next layer takes g as `context` and projects it only once.

    >>> points = np.random.default_rng(0).random((2, 100, 3))
    >>> PS2Encoder(32)(points, KNNGraph(8)(points)).shape[-1]
    64
    """

    def __init__(
        self,
        units: int = 128,
        edge_units: int = 64,
        clusters: int = 16,
        ablation: str | None = None,
        split: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if ablation not in (None, *ABLATIONS):
            raise unknown_name("ablation", ablation, ABLATIONS)
        self.units, self.edge_units, self.clusters = units, edge_units, clusters
        self.ablation, self.split = ablation, split
        self.supports_masking = True
        self.local_width = 2 * units if ablation == "no_edgeconv" else units
        policy = self.dtype_policy
        if ablation in ("no_local", "no_edgeconv"):
            widths = (edge_units, edge_units, units)
            self.pointwise = [PointDense(width, dtype=policy, name=f"unit_{i}") for i, width in enumerate(widths)]
        else:
            self.edge_conv = EdgeConv(units, edge_units, dtype=policy, name="edge_conv")
        if ablation != "no_netvlad":
            self.net_vlad = NetVLAD(clusters, dtype=policy, name="net_vlad")
            self.reduce = PointDense(units, relu=False, dtype=policy, name="reduce")

    def build(self, x_shape: tuple, context_shape: tuple | None = None) -> None:
        if hasattr(self, "edge_conv"):
            self.edge_conv.build(x_shape, context_shape)
        else:
            for unit in self.pointwise:
                unit.build(x_shape, context_shape)
                x_shape, context_shape = (None, None, unit.units), None
        if self.ablation != "no_netvlad":
            self.net_vlad.build((None, None, self.local_width))
            self.reduce.build((None, 1, self.clusters * self.local_width))

    def call(
        self,
        x: Tensor,
        neighbors: Tensor,
        context: Tensor | None = None,
        mask: Tensor | None = None,
        training: bool | None = None,
    ) -> Tensor:
        if hasattr(self, "edge_conv"):
            local = self.edge_conv(x, neighbors, context=context, mask=mask, training=training)
        else:
            local = x
            for unit in self.pointwise:
                local, context = unit(local, context=context, mask=mask, training=training), None
        if self.ablation == "no_edgeconv":
            local = ops.concatenate([local, ops.max(gather_neighbors(local, neighbors), axis=0)], axis=-1)
        if self.ablation == "no_netvlad":
            shared = masked_max(local, mask)
        else:
            shared = self.reduce(self.net_vlad(local, mask=mask)[:, None], training=training)
        return (local, shared) if self.split else with_context(local, shared)

    def compute_mask(self, x: Tensor, previous_mask: Tensor | None) -> Tensor | None:
        return (previous_mask, None) if self.split else previous_mask

    def compute_output_shape(self, x_shape: tuple, context_shape: tuple | None = None) -> tuple:
        if self.split:
            return (*x_shape[:-1], self.local_width), (x_shape[0], 1, self.units)
        return (*x_shape[:-1], self.local_width + self.units)
