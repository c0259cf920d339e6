"""PS²-Net (Zhao et al. 2020) for the semantic segmentation of scenes."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
from keras import ops

from keras_pointgraph.errors import InputError
from keras_pointgraph.layers import KNNGraph, PS2Encoder, SurfaceFeatures
from keras_pointgraph.layers.base import require_positive, serializable
from keras_pointgraph.layers.context_swap import ContextSwap
from keras_pointgraph.layers.point_dropout import PointDropout
from keras_pointgraph.layers.point_ops import Tensor, masked_max, masked_mean
from keras_pointgraph.models.base import AugmentationOptions, PointModel, SpecLike
from keras_pointgraph.models.batches import Prepared


@serializable
class PS2Net(PointModel):
    """Logits (B, N, num_classes) for one tile of a scan. The defaults are the paper's network.

    Args:
        num_classes: classes.
        num_features: measured channels beside xyz; the paper has colour and the position in the room.
        encoders, neighbors, clusters: how many of each.
        units, edge_units, ablation: see `PS2Encoder`.
        head: the widths of the pointwise layers before the logits.
        dropout: after the first of them.
        dilations: for each encoder, take every so-many-th nearest neighbour, to see further at the same cost.
        surface_counts: add `SurfaceFeatures` over so many nearest neighbours, and the depth below the tile's top and
            mean. Lengths are then measured in units of the spec's `voxel`.
        stem: the width of a pointwise layer before the encoders, which the head sees too; 0 for none.
        spec: an `InputSpec`, or changes to the default one.
        augmentation: options by name; see `kpg.augmentation.BY_NAME`.
        context_swap: in training, give this share of the tiles another tile's global vector, at each encoder. A network
            that can always trust them learns its few scans by heart, and mislabels plain walls in any other kind.

    >>> sum(int(np.prod(weight.shape)) for weight in PS2Net().trainable_weights)
    1943501
    """

    def __init__(
        self,
        num_classes: int = 13,
        num_features: int = 6,
        encoders: int = 4,
        neighbors: int = 20,
        clusters: int = 16,
        units: int = 128,
        edge_units: int = 64,
        ablation: str | None = None,
        head: Sequence[int] = (512, 256, 128),
        dropout: float = 0.3,
        dilations: Sequence[int] = (),
        surface_counts: Sequence[int] = (),
        stem: int = 0,
        spec: SpecLike = None,
        augmentation: AugmentationOptions = None,
        context_swap: float = 0.0,
        **kwargs: Any,
    ) -> None:
        default: dict[str, Any] = {"task": "scene", "normalization": "tile", "sample_points": 4096}
        default |= {"channels": ("colors",)} if num_features == 3 else {}
        super().__init__(num_classes, num_features, spec, default, augmentation, **kwargs)
        require_positive(encoders=encoders, neighbors=neighbors)
        if len(dilations) not in (0, encoders) or not head:
            raise ValueError(f"Give a `head`, and one of `dilations` for each encoder or none: {head}, {dilations}.")
        self.encoders, self.neighbors, self.clusters = encoders, neighbors, clusters
        self.units, self.edge_units, self.ablation = units, edge_units, ablation
        self.head, self.dropout, self.stem = tuple(head), dropout, stem
        self.dilations, self.surface_counts = tuple(dilations), tuple(surface_counts)
        self.neighbor_count = max([neighbors * max(dilations, default=1), *surface_counts])
        policy = self.dtype_policy
        self.knn = KNNGraph(self.neighbor_count, dtype=policy, name="knn")
        width, context = 3 + num_features, 0
        if surface_counts:
            # So many points, one to a voxel, cover a patch whose spread is about this.
            radii = [0.3 * count**0.5 for count in surface_counts]
            self.surface = SurfaceFeatures(radii, surface_counts, dtype=policy, name="surface")
            width += self.surface.compute_output_shape((3,))[-1] + 2
        if stem:
            self.stem_unit, width = self.unit(width, stem, "stem"), stem + 3
        self.context_swap = context_swap
        if context_swap:
            self.swap = ContextSwap(context_swap, dtype=policy, name="swap")
        self.encoder_layers = []
        for index in range(encoders):
            encoder = PS2Encoder(units, edge_units, clusters, ablation, True, dtype=policy, name=f"encoder_{index}")
            encoder.build((None, None, width), (None, 1, context) if context else None)
            self.encoder_layers.append(encoder)
            width, context = encoder.local_width + (3 if stem else 0), units
        self.head_units = [self.unit(stem + encoders * encoder.local_width, head[0], "head_0", encoders * units)]
        self.head_units += [self.unit(head[i - 1], head[i], f"head_{i}") for i in range(1, len(head))]
        self.drop = PointDropout(dropout, dtype=policy, name="dropout")
        self.output_layer = self.unit(head[-1], num_classes, "logits", batch_norm=False, relu=False)
        self.finish()

    def encode(self, batch: Prepared, training: bool | None) -> tuple[list[Tensor], list[Tensor]]:
        """The per-point features of the stem and each encoder, and each encoder's global vector."""
        points, mask = batch.points, batch.mask
        nearest = self.knn(points, mask=mask) if batch.neighbors is None else batch.neighbors
        if nearest.shape[-1] < self.neighbor_count:
            raise InputError(f"`neighbors` must list {self.neighbor_count} for each point, not {nearest.shape[-1]}.")
        channels = [points, *batch.features]
        if self.surface_counts:
            voxels = points / (self.spec.voxel or 1.0)
            points = voxels / 8
            height = points[..., 2:]
            channels = [points * ops.convert_to_tensor([0.5, 0.5, 1.0]), *(4 * channel for channel in batch.features)]
            channels += [masked_max(height, mask) - height, masked_mean(height, mask) - height]
            channels += [self.surface(voxels, neighbors=nearest)]
        x = ops.concatenate([ops.cast(channel, self.compute_dtype) for channel in channels], axis=-1)
        local: list[Tensor] = []
        shared: list[Tensor] = []
        if self.stem:
            x = self.stem_unit(x, mask=mask, training=training)
            local.append(x)
        for encoder, step in zip(self.encoder_layers, self.dilations or (1,) * self.encoders, strict=True):
            if self.stem:  # every encoder's edges then hold the plain offset between their ends
                x = ops.concatenate([x, ops.cast(2 * points, x.dtype)], axis=-1)
            chosen = nearest[..., : self.neighbors * step : step]
            x, context = encoder(x, chosen, context=shared[-1] if shared else None, mask=mask, training=training)
            local.append(x)
            shared.append(self.swap(context, training=training) if self.context_swap else context)
        return local, shared

    def cluster_assignments(self, inputs: Mapping[str, Tensor]) -> list[Tensor]:
        """Each encoder's soft assignment of points to NetVLAD clusters, (B, N, clusters), for inspection."""
        local, _ = self.encode(self.prepare(keras.tree.map_structure(ops.convert_to_tensor, inputs)), False)
        pairs = zip(self.encoder_layers, local[-self.encoders :], strict=True)
        return [encoder.net_vlad.assignments(y) for encoder, y in pairs]

    def logits(self, batch: Prepared, training: bool | None) -> Tensor:
        local, shared = (ops.concatenate(parts, axis=-1) for parts in self.encode(batch, training))
        x = self.drop(self.head_units[0](local, context=shared, mask=batch.mask, training=training), training=training)
        for unit in self.head_units[1:]:
            x = unit(x, mask=batch.mask, training=training)
        return self.output_layer(x, mask=batch.mask)
