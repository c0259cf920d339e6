"""What the networks for single objects share: their input signal, the category, and the choice of graph nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

from keras import ops

from keras_pointgraph import class_lists
from keras_pointgraph.layers import SurfaceFeatures
from keras_pointgraph.layers.point_ops import Tensor, masked_max, masked_mean, with_context
from keras_pointgraph.layers.point_order import spread_order
from keras_pointgraph.models.base import PointModel, SpecLike
from keras_pointgraph.models.batches import Prepared


class ObjectModel(PointModel):
    """With `nodes`, a larger cloud's graphs are built on that many of its points, and the others attach to them."""

    category_slots: tuple[int, ...] | None = None
    nodes: int | None = None

    def set_categories(self, num_categories: int, category_slots: Sequence[int] | None) -> None:
        self.num_categories = num_categories
        self.category_slots = None if category_slots is None else tuple(category_slots)
        self.takes_category = bool(num_categories) and self.category_slots != ()

    def changes_for_categories(self, categories: tuple[str, ...]) -> dict[str, Any]:
        if self.spec.task != "parts":
            return {}
        slots = dict(zip(self.spec.categories, self.category_slots or range(self.num_categories), strict=False))
        return {"category_slots": [slots.get(category, -1) for category in categories]}

    def one_hot(self, batch: Prepared) -> Tensor | None:
        """(B, 1, categories); all zero for an unknown one."""
        if not self.num_categories:
            return None
        if batch.category is None:
            return ops.tile(ops.zeros_like(batch.points[:, :1, :1], self.compute_dtype), (1, 1, self.num_categories))
        slots = range(self.num_categories) if self.category_slots is None else self.category_slots
        owners = [slots.index(slot) if slot in slots else -2 for slot in range(self.num_categories)]
        return ops.cast(batch.category[:, None, None] == ops.convert_to_tensor(owners, "int32"), self.compute_dtype)

    def with_category(self, context: Tensor, batch: Prepared) -> Tensor:
        return ops.concatenate([context, self.one_hot(batch)], axis=-1) if self.num_categories else context

    def make_input(self, surface_radii: Sequence[float], stem: int, batch_norm: bool) -> int:
        """Make the layers behind `input_signal`, and return its width."""
        self.surface_radii, self.stem = tuple(surface_radii), stem
        width = 3 + self.num_features
        if surface_radii:
            self.surface = SurfaceFeatures(surface_radii, dtype=self.dtype_policy, name="surface")
            width += self.surface.compute_output_shape((3,))[-1]
        if stem:
            self.stem_unit = self.unit(width, stem, "stem", self.num_categories, batch_norm=batch_norm)
        return stem or width + self.num_categories

    def input_signal(self, batch: Prepared, training: bool | None) -> Tensor:
        x, category = ops.cast(batch.measured, self.compute_dtype), self.one_hot(batch)
        if self.surface_radii:  # doubled coordinates have about the spread of the surface features
            x = ops.concatenate([x + x, self.surface(batch.points, support=batch.support, mask=batch.mask)], axis=-1)
        if self.stem:
            return self.stem_unit(x, context=category, mask=batch.mask, training=training)
        return x if category is None else with_context(x, category)

    def nodes_first(self, batch: Prepared) -> tuple[Prepared, Tensor | None]:
        """The batch reordered so that its first `nodes` points cover it evenly, and each point's new place."""
        count = batch.points.shape[1]
        if self.nodes is None or (count is not None and count <= self.nodes):
            return batch, None
        rows, places = spread_order(batch.points, batch.mask)
        return batch.reordered(rows), places


def part_spec(num_classes: int, num_categories: int, spec: SpecLike) -> dict[str, Any]:
    """A part segmenter's default spec, with ShapeNet Part's names if the counts are its."""
    default: dict[str, Any] = {"task": "parts", "up": "y", "normalization": "sphere", "sample_points": 2048}
    if (num_classes, num_categories) == (50, 16) and not (isinstance(spec, Mapping) and "class_names" in spec):
        default |= {"class_names": class_lists.SHAPENET, "categories": class_lists.SHAPENET_CATEGORIES}
    return default


def max_and_mean(x: Tensor, mask: Tensor | None) -> Tensor:
    """(B, N, F) pooled to (B, 1, 2F)."""
    return ops.concatenate([masked_max(x, mask), ops.cast(masked_mean(x, mask), x.dtype)], axis=-1)
