"""Our own part segmenter, which joins the two papers' layers."""

from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_pointgraph.layers import AdaptiveChebConv, KNNGraph, PS2Encoder
from keras_pointgraph.layers.base import require_positive, serializable
from keras_pointgraph.layers.point_ops import Tensor
from keras_pointgraph.layers.point_order import take_rows
from keras_pointgraph.models.base import AugmentationOptions, SpecLike
from keras_pointgraph.models.batches import Prepared
from keras_pointgraph.models.objects import ObjectModel, max_and_mean, part_spec

GRAPH_WIDTH = 14  # with the two norms, a distance is then a product of 16 numbers
BETA = 0.15  # at the start, a point is then joined to about a tenth of the others
REACH = 4.0  # makes offsets between near points about as large as differences of features


@serializable
class PointGraphSegmenter(ObjectModel):
    """Logits (B, N, num_classes) for the parts of objects.

    PS²-Net's encoder finds edges and the whole shape's context. Residual Chebyshev convolutions then join the points of
    one part, each on a graph whose metric is learned.

    Args:
        num_classes, num_categories, num_features, surface_radii, stem, head, category_slots, spec, augmentation: see
            `RGCNNSegmenter`.
        neighbors, units, edge_units, clusters: the encoder's; see `PS2Encoder`.
        width, orders: of the Chebyshev convolutions, one for each order.
        nodes: how many points are the graphs' nodes and the candidates for neighbours. The others attach to them, so
            time is linear in N and the reach of an edge does not depend on the density. Train on about this many.

    >>> PointGraphSegmenter()({"points": np.random.rand(1, 300, 3), "category": np.array([4])}).shape[-1]
    50
    """

    def __init__(
        self,
        num_classes: int = 50,
        num_categories: int = 16,
        num_features: int = 0,
        surface_radii: Sequence[float] = (0.04, 0.09, 0.2),
        stem: int = 64,
        neighbors: int = 8,
        units: int = 96,
        edge_units: int = 48,
        clusters: int = 8,
        width: int = 128,
        orders: Sequence[int] = (2, 2, 2),
        head: Sequence[int] = (128, 96),
        nodes: int = 256,
        category_slots: Sequence[int] | None = None,
        spec: SpecLike = None,
        augmentation: AugmentationOptions = None,
        **kwargs: Any,
    ) -> None:
        require_positive(stem=stem, nodes=nodes, neighbors=neighbors)
        default = part_spec(num_classes, num_categories, spec)
        default |= {"normalization": "spread", "sample_points": nodes, "support_points": 4 * nodes}
        super().__init__(num_classes, num_features, spec, default, augmentation, **kwargs)
        self.neighbors, self.units, self.edge_units, self.clusters = neighbors, units, edge_units, clusters
        self.width, self.orders, self.head, self.nodes = width, tuple(orders), tuple(head), nodes
        self.set_categories(num_categories, category_slots)
        self.make_input(surface_radii, stem, batch_norm=True)
        policy = self.dtype_policy
        self.knn = KNNGraph(neighbors, nodes, dtype=policy, name="knn")
        self.encoder = PS2Encoder(units, edge_units, clusters, split=True, dtype=policy, name="encoder")
        self.encoder.build((None, None, stem + 3))
        self.join = self.unit(stem + units, width, "join", units + num_categories)
        options: dict[str, Any] = {"batch_norm": True, "graph_gradient": True, "nodes": nodes}
        self.graph_units, self.convolutions = [], []
        for index, order in enumerate(orders):
            self.graph_units.append(self.unit(width + 3, GRAPH_WIDTH, f"graph_{index}", batch_norm=False, relu=False))
            name = f"convolution_{index}"
            self.convolutions.append(AdaptiveChebConv(width, order, BETA, 0.0, dtype=policy, name=name, **options))
            self.convolutions[-1].build((None, None, width))
        self.summary_unit = self.unit(2 * width + num_categories, 2 * width, "summary", batch_norm=False)
        inputs, context = stem + width, 2 * width + num_categories
        self.head_units = []
        for index, size in enumerate(head):
            self.head_units.append(self.unit(inputs, size, f"head_{index}", context))
            inputs, context = size, 0
        self.output_layer = self.unit(inputs, num_classes, "logits", context, batch_norm=False, relu=False)
        self.finish()

    def logits(self, batch: Prepared, training: bool | None) -> Tensor:
        batch, places = self.nodes_first(batch)
        state = {"mask": batch.mask, "training": training}
        first, position = self.input_signal(batch, training), ops.cast(REACH * batch.points, self.compute_dtype)
        nearest = self.knn(batch.points, mask=batch.mask)
        edges, shape = self.encoder(ops.concatenate([first, position], axis=-1), nearest, **state)
        x = self.join(ops.concatenate([first, edges], axis=-1), context=self.with_category(shape, batch), **state)
        for embed, convolution in zip(self.graph_units, self.convolutions, strict=True):
            x = x + convolution(x, graph=embed(ops.concatenate([x, 2 * position], axis=-1)), **state)
        summary = self.summary_unit(self.with_category(max_and_mean(x, batch.mask), batch))
        x, context = ops.concatenate([first, x], axis=-1), self.with_category(summary, batch)
        for unit in self.head_units:
            x, context = unit(x, context=context, **state), None
        return take_rows(self.output_layer(x, context=context, mask=batch.mask), places)
