"""Taking position, scale and heading out of a cloud."""

from typing import Any

from keras import ops

from keras_pointgraph.errors import unknown_name
from keras_pointgraph.layers.base import PointLayer, serializable
from keras_pointgraph.layers.point_ops import FAR, Tensor, centered, fill_padding, masked_mean
from keras_pointgraph.spec import NORMALIZATIONS

LEAN = 4.0  # how much a shape's lean counts against its elongation in choosing a heading


@serializable
class NormalizePoints(PointLayer):
    """Move and scale each cloud (B, N, 3), whose z is up.

    Args:
        mode: "sphere" centres it and puts the farthest point at radius 1; "spread" centres it and makes the root mean
            square radius ½, which one stray point hardly changes; "tile" centres x and y, puts the lowest point at
            z = 0 and keeps the scale; "none" does nothing.
        heading: also turn it about z to a heading that depends only on its shape.

    >>> np.asarray(NormalizePoints("sphere")(np.array([[[5.0, 0, 0], [9, 0, 0]]])))[0, :, 0].tolist()
    [-1.0, 1.0]
    """

    def __init__(self, mode: str = "spread", heading: bool = False, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        if mode not in NORMALIZATIONS:
            raise unknown_name("normalization", mode, NORMALIZATIONS)
        self.mode, self.heading = mode, heading
        self.supports_masking = True

    def call(self, points: Tensor, mask: Tensor | None = None) -> Tensor:
        points = fill_padding(ops.cast(points, "float32"), mask)
        if self.mode == "none":
            return points
        points = centered(centered(points, mask), mask)  # twice: far from the origin, a float32 mean is coarse
        if self.mode == "tile":
            lowest = ops.min(fill_padding(points[..., 2:], mask, FAR), axis=1, keepdims=True)
            return fill_padding(ops.concatenate([points[..., :2], points[..., 2:] - lowest], axis=-1), mask)
        squares = ops.sum(ops.square(points), axis=-1, keepdims=True)
        size = ops.max(squares, axis=1, keepdims=True) if self.mode == "sphere" else 4 * masked_mean(squares, mask)
        points = points / ops.sqrt(ops.maximum(size, 1e-30))
        return _standard_heading(points, mask) if self.heading else points

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


def _standard_heading(points: Tensor, mask: Tensor | None) -> Tensor:
    """With w = x + iy and the lean t = E[w z] / σ_z, turn the axis ½ arg(E[w²] + λ t²) onto x.

    For a shape with an upright mirror plane, that axis lies in the plane or across it.
    """
    x, y, z = ops.split(points, 3, axis=-1)
    radial = x * x + y * y
    terms = [x * x - y * y, 2 * x * y, x * z, y * z, z * z, x * radial, y * radial]
    real, imaginary, xz, yz, zz, skew_x, skew_y = ops.split(masked_mean(ops.concatenate(terms, -1), mask), 7, axis=-1)
    lean_x, lean_y = xz * ops.rsqrt(zz + 1e-6), yz * ops.rsqrt(zz + 1e-6)
    real = real + LEAN * (lean_x * lean_x - lean_y * lean_y) + 1e-12
    imaginary = imaginary + 2 * LEAN * lean_x * lean_y
    # A complex square root, in whichever of its two forms does not cancel.
    long = ops.sqrt(real * real + imaginary * imaginary) + ops.abs(real)
    cos, sin = ops.where(real >= 0, long, imaginary), ops.where(real >= 0, imaginary, long)
    # The axis has two ends; the shape's lean and skew choose one.
    front = (cos - sin) * (lean_x + skew_x) + (cos + sin) * (lean_y + skew_y)
    scale = ops.where(front >= 0, 1.0, -1.0) * ops.rsqrt(cos * cos + sin * sin + 1e-36)
    cos, sin = cos * scale, sin * scale
    return ops.concatenate([cos * x + sin * y, cos * y - sin * x, z], axis=-1)
