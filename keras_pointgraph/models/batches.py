"""From the dict that a model is given to the batch that its layers take."""

from collections.abc import Mapping
from dataclasses import dataclass

import keras
from keras import ops

from keras_pointgraph.errors import InputError
from keras_pointgraph.layers.point_ops import Tensor, fill_padding, masked_max
from keras_pointgraph.layers.point_order import take_rows
from keras_pointgraph.spec import NO_COLOR


@dataclass
class Prepared:
    """A batch as a network's layers take it: z up, augmented and normalised."""

    points: Tensor
    features: list[Tensor]
    support: Tensor | None  # `points`, then the further points
    category: Tensor | None
    neighbors: Tensor | None
    mask: Tensor | None

    @property
    def measured(self) -> Tensor:
        return ops.concatenate([self.points, *self.features], axis=-1)

    def reordered(self, rows: Tensor) -> Prepared:
        """Each cloud's points in the order `rows` (B, N), without `neighbors`."""
        features = [take_rows(channel, rows) for channel in self.features]
        return Prepared(
            take_rows(self.points, rows), features, self.support, self.category, None, take_rows(self.mask, rows)
        )


def checked(inputs: Mapping[str, Tensor], signature: Mapping[str, keras.InputSpec]) -> Mapping[str, Tensor]:
    """The inputs as a dict that has all of the signature's entries."""
    inputs = inputs if isinstance(inputs, Mapping) else {"points": inputs}
    for name, wanted in signature.items():
        shape = str(("B", "N", wanted.shape[-1])).replace("'", "") if name != "category" else "(B,)"
        if name not in inputs:
            raise InputError(f"This model needs `{name}`, shaped {shape}, in its input dict.")
        given = tuple(inputs[name].shape)
        if name != "category" and (len(given) != 3 or given[-1] != wanted.shape[-1]):
            raise InputError(f"`{name}` must be shaped {shape}, not {given}.")
    if "support" in inputs and "mask" in inputs:
        raise InputError("`support` cannot be padded. Leave it or `mask` out.")
    return inputs


def named_channels(inputs: Mapping[str, Tensor], channels: tuple[str, ...], up: str) -> dict[str, Tensor]:
    """The points, the support and each channel under its own name, in float32 with z up."""
    mask = inputs.get("mask")
    batch = {name: ops.cast(inputs[name], "float32") for name in ("points", "support") if name in inputs}
    if channels:
        features = fill_padding(ops.cast(inputs["features"], "float32"), mask)
        batch |= zip(channels, ops.split(features, len(channels), axis=-1), strict=True)
    if "colors" in batch:  # files with a colour field but no colour fill it with one value
        varies = masked_max(batch["colors"], mask) + masked_max(-batch["colors"], mask) > 1e-6
        batch["colors"] = ops.where(ops.any(varies, axis=-1, keepdims=True), batch["colors"], NO_COLOR)
    if up != "z":
        order = [("xyz".index(up) + step) % 3 for step in (1, 2, 3)]
        batch |= {
            name: ops.take(batch[name], order, axis=-1) for name in batch.keys() & {"points", "support", "normals"}
        }
    return batch
