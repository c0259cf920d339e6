"""RGCNN (Te et al. 2018) for part segmentation and for classification."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
from keras import ops

from keras_pointgraph import class_lists
from keras_pointgraph.errors import unknown_name
from keras_pointgraph.layers import AdaptiveChebConv
from keras_pointgraph.layers.base import serializable
from keras_pointgraph.layers.point_ops import Tensor, masked_max
from keras_pointgraph.layers.point_order import take_rows
from keras_pointgraph.models.base import AugmentationOptions, SpecLike
from keras_pointgraph.models.batches import Prepared
from keras_pointgraph.models.objects import ObjectModel, max_and_mean, part_spec

GRAPHS = ("adaptive", "fixed")


class RGCNN(ObjectModel):
    """The graph convolutions that both networks begin with."""

    def make_convolutions(
        self,
        widths: Sequence[int],
        orders: Sequence[int],
        graph: str,
        convolution: Mapping[str, Any] | None,
        batch_norm: bool,
        surface_radii: Sequence[float],
        stem: int,
    ) -> None:
        if graph not in GRAPHS:
            raise unknown_name("graph", graph, GRAPHS)
        if len(widths) != len(orders) or len(widths) < 2:
            raise ValueError(f"Give two or more `widths`, and one of `orders` for each: {widths}, {orders}.")
        self.widths, self.orders, self.graph = tuple(widths), tuple(orders), graph
        self.convolution, self.batch_norm = dict(convolution or {}), batch_norm
        width = self.make_input(surface_radii, stem, batch_norm)
        options = {"batch_norm": batch_norm, "relative_beta": batch_norm, "nodes": self.nodes, **self.convolution}
        self.convolutions = []
        for index, (units, order) in enumerate(zip(widths, orders, strict=True)):
            layer = AdaptiveChebConv(units, order, **options, dtype=self.dtype_policy, name=f"convolution_{index}")
            layer.build((None, None, width))
            self.convolutions.append(layer)
            width = units

    def convolve(self, batch: Prepared, training: bool | None) -> tuple[list[Tensor], list[Tensor]]:
        """What each layer's graph is built from, and the signals: the first layer's input, then every output."""
        graphs, signals, measured = [], [self.input_signal(batch, training)], batch.measured
        for index, layer in enumerate(self.convolutions):
            graphs.append(measured if index == 0 or self.graph == "fixed" else signals[-1])
            signals.append(layer(signals[-1], graph=graphs[-1], mask=batch.mask, training=training))
        return graphs, signals

    def laplacians(self, inputs: Mapping[str, Tensor]) -> list[Tensor]:
        """Each convolution's Laplacian (B, N, N) for a batch, for inspection."""
        batch, places = self.nodes_first(self.prepare(keras.tree.map_structure(ops.convert_to_tensor, inputs)))
        pairs = zip(self.convolutions, self.convolve(batch, False)[0], strict=True)
        return [layer.laplacian(take_rows(graph, places)) for layer, graph in pairs]


@serializable
class RGCNNSegmenter(RGCNN):
    """Logits (B, N, num_classes) for the parts of objects. The defaults are the paper's network.

    Args:
        num_classes: parts, over all categories.
        num_categories: the width of the category's one-hot; 0 for none.
        num_features: measured channels beside xyz; the paper has normals.
        widths, orders: of each graph convolution.
        head: the widths of the pointwise layers before the logits.
        graph: "adaptive" rebuilds the graph in each layer; "fixed" keeps the input's.
        convolution: further arguments for `AdaptiveChebConv`, such as `beta`, `smoothness` or `neighbors`.
        batch_norm: in every unit. It scales β to the features.
        surface_radii: add `SurfaceFeatures` at these scales to the input.
        stem: the width of a pointwise layer before the convolutions; 0 for none.
        global_context: the head sees every convolution's output, and the last one's maximum and mean over the cloud.
        category_slots: each category's place in the one-hot, or -1 for none. Fine-tuning sets it.
        spec: an `InputSpec`, or changes to the default one.
        augmentation: options by name, for example `{"jitter": {"stddev": 0.01}}`; see `kpg.augmentation.BY_NAME`.
        nodes: build a larger cloud's graphs on so many of its points, spread evenly; see `AdaptiveChebConv`.

    >>> RGCNNSegmenter().count_params()
    2650354
    """

    def __init__(
        self,
        num_classes: int = 50,
        num_categories: int = 16,
        num_features: int = 3,
        widths: Sequence[int] = (128, 512, 1024),
        orders: Sequence[int] = (6, 5, 3),
        head: Sequence[int] = (512, 192),
        graph: str = "adaptive",
        convolution: Mapping[str, Any] | None = None,
        batch_norm: bool = False,
        surface_radii: Sequence[float] = (),
        stem: int = 0,
        global_context: bool = False,
        category_slots: Sequence[int] | None = None,
        spec: SpecLike = None,
        augmentation: AugmentationOptions = None,
        nodes: int | None = None,
        **kwargs: Any,
    ) -> None:
        default = part_spec(num_classes, num_categories, spec)
        super().__init__(num_classes, num_features, spec, default, augmentation, **kwargs)
        self.head, self.global_context, self.nodes = tuple(head), global_context, nodes
        self.set_categories(num_categories, category_slots)
        self.make_convolutions(widths, orders, graph, convolution, batch_norm, surface_radii, stem)
        width, context, skip = widths[-1], 0, widths[-2]
        if global_context:
            self.summary_unit = self.unit(2 * width + num_categories, 2 * width, "summary", batch_norm=False)
            width, context, skip = stem + sum(widths), 2 * width + num_categories, 0
        self.head_units = []
        for index, units in enumerate(head):
            self.head_units.append(self.unit(width, units, f"head_{index}", context, batch_norm=batch_norm))
            width, context, skip = units + skip, 0, 0
        self.output_layer = self.unit(width, num_classes, "logits", context, batch_norm=False, relu=False)
        self.finish()

    def logits(self, batch: Prepared, training: bool | None) -> Tensor:
        batch, places = self.nodes_first(batch)
        _, signals = self.convolve(batch, training)
        x, context = signals[-1], None
        if self.global_context:
            summary = self.summary_unit(self.with_category(max_and_mean(x, batch.mask), batch))
            context = self.with_category(summary, batch)
            x = ops.concatenate(signals if self.stem else signals[1:], axis=-1)
        for index, unit in enumerate(self.head_units):
            x, context = unit(x, context=context, mask=batch.mask, training=training), None
            if index == 0 and not self.global_context:
                x = ops.concatenate([x, signals[-2]], axis=-1)
        return take_rows(self.output_layer(x, context=context, mask=batch.mask), places)


@serializable
class RGCNNClassifier(RGCNN):
    """Logits (B, num_classes) for whole objects: the convolutions, a global maximum, and dense layers with dropout.

    The arguments are `RGCNNSegmenter`'s. With `global_context`, every convolution's output is pooled, by maximum
    and mean.

    >>> RGCNNClassifier(num_features=0)({"points": np.zeros((2, 10, 3))}).shape[-1]
    40
    """

    def __init__(
        self,
        num_classes: int = 40,
        num_features: int = 3,
        widths: Sequence[int] = (128, 512, 1024),
        orders: Sequence[int] = (6, 5, 3),
        head: Sequence[int] = (512, 128),
        dropout: float = 0.5,
        graph: str = "adaptive",
        convolution: Mapping[str, Any] | None = None,
        batch_norm: bool = False,
        surface_radii: Sequence[float] = (),
        stem: int = 0,
        global_context: bool = False,
        spec: SpecLike = None,
        augmentation: AugmentationOptions = None,
        **kwargs: Any,
    ) -> None:
        default: dict[str, Any] = {"task": "classification", "normalization": "sphere"}
        default |= {"class_names": class_lists.MODELNET40} if num_classes == 40 else {}
        super().__init__(num_classes, num_features, spec, default, augmentation, **kwargs)
        self.head, self.dropout, self.global_context = tuple(head), dropout, global_context
        self.make_convolutions(widths, orders, graph, convolution, batch_norm, surface_radii, stem)
        sizes = [2 * sum(widths) if global_context else widths[-1], *head]
        self.head_units = [
            self.unit(sizes[i], units, f"head_{i}", batch_norm=batch_norm) for i, units in enumerate(head)
        ]
        self.drop = keras.layers.Dropout(dropout, dtype=self.dtype_policy, name="dropout")
        self.output_layer = self.unit(sizes[-1], num_classes, "logits", batch_norm=False, relu=False)
        self.finish()

    def logits(self, batch: Prepared, training: bool | None) -> Tensor:
        _, signals = self.convolve(batch, training)
        if self.global_context:
            x = ops.concatenate([max_and_mean(signal, batch.mask) for signal in signals[1:]], axis=-1)
        else:
            x = masked_max(signals[-1], batch.mask)
        for unit in self.head_units:
            x = self.drop(unit(x, training=training), training=training)
        return self.output_layer(x)[:, 0]
