"""The local shape of the surface at each point, in closed form."""

from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_pointgraph.layers.base import PointLayer, serializable
from keras_pointgraph.layers.edge_ops import gather_neighbors
from keras_pointgraph.layers.gpus import on_gpu
from keras_pointgraph.layers.point_ops import Tensor, distance_factors, for_rows, products

PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
WIDTH = 18  # channels for each scale
CACHED_POINTS = 512  # beyond this, windows are faster a block at a time, which stays in the cache


@serializable
class SurfaceFeatures(PointLayer):
    """Describe each point's surroundings by their mean and covariance, at several scales.

    For each scale: the offset to the local mean, the covariance's shape, n nᵀ for the normal n (so its sign does not
    matter), and how flat, how thick and how large the patch is. `points` (B, N, 3) becomes (B, N, 18 · scales).

    Args:
        radii: the length of each scale. Alone, they are the widths of Gaussian windows, whose result hardly depends
            on the density; `support` (B, M, 3) then holds all points that the windows cover, if not `points` itself.
        counts: use so many of the nearest `neighbors` (B, N, K) for each scale instead, in linear time.

    >>> SurfaceFeatures(radii=(0.1, 0.2))(np.random.default_rng(0).random((2, 100, 3))).shape[-1]
    36
    """

    def __init__(self, radii: Sequence[float], counts: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        if not radii or min(radii) <= 0 or len(counts) not in (0, len(radii)):
            raise ValueError(f"Give positive `radii`, and one of `counts` for each or none: {radii}, {counts}.")
        self.radii, self.counts = tuple(radii), tuple(counts)
        self.supports_masking = True

    def call(
        self,
        points: Tensor,
        support: Tensor | None = None,
        neighbors: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        points = ops.cast(points, "float32")
        if self.counts:
            moments = self._neighbor_moments(points, neighbors)
        else:
            moments = self._window_moments(points, points if support is None else ops.cast(support, "float32"), mask)
        radii = ops.reshape(ops.convert_to_tensor(self.radii, "float32"), (-1, 1, 1))
        offset = [moment / radii for moment in moments[:3]]
        features = _describe(offset, [moment / (radii * radii) for moment in moments[3:]])
        features = ops.transpose(ops.concatenate(features, axis=0), (1, 2, 0))
        return ops.cast(ops.stop_gradient(features), self.compute_dtype)

    def _window_moments(self, points: Tensor, support: Tensor, mask: Tensor | None) -> list[Tensor]:
        """Three offsets and six covariances, each (scales, B, N)."""
        columns = distance_factors(support, mask)[1]
        axes = ops.unstack(support, axis=-1)
        powers = ops.stack([*axes, *(axes[i] * axes[j] for i, j in PAIRS), ops.ones_like(axes[0])], axis=-1)

        def sums(rows: Tensor) -> Tensor:
            closeness = products(rows, columns)
            windows = [ops.exp(closeness * (0.5 / radius**2)) for radius in self.radii]
            return ops.concatenate([ops.matmul(window, powers) for window in windows], axis=-1)

        totals = for_rows(sums, distance_factors(points)[0], None if on_gpu() else CACHED_POINTS)
        totals = ops.transpose(totals, (2, 0, 1))
        means = [totals[i::10] / totals[9::10] for i in range(9)]
        return [means[i] - points[..., i] for i in range(3)] + _covariances(means)

    def _neighbor_moments(self, points: Tensor, neighbors: Tensor) -> list[Tensor]:
        around = gather_neighbors(points, neighbors[..., : max(self.counts)])
        axes = ops.unstack(ops.transpose(around - points, (3, 0, 1, 2)), axis=0)
        powers = [*axes, *(axes[i] * axes[j] for i, j in PAIRS)]
        means = [ops.stack([ops.mean(power[:count], axis=0) for count in self.counts]) for power in powers]
        return means[:3] + _covariances(means)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (*input_shape[:-1], WIDTH * len(self.radii))


def _covariances(means: list[Tensor]) -> list[Tensor]:
    return [second - means[i] * means[j] for second, (i, j) in zip(means[3:], PAIRS, strict=True)]


def _describe(offset: list[Tensor], covariance: list[Tensor]) -> list[Tensor]:
    """Features of about unit spread. For a flat patch adj(C) ∝ n nᵀ, so no eigenvectors are needed."""
    covariance = [ops.relu(c) + 3e-3 for c in covariance[:3]] + covariance[3:]  # a lone point counts as a small ball
    trace = covariance[0] + covariance[1] + covariance[2]
    xx, yy, zz, xy, xz, yz = (c / trace for c in covariance)
    minors = [yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy]
    minors += [xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz]
    flatness = ops.maximum(minors[0] + minors[1] + minors[2], 1e-4)  # 0 on a line, ¼ on a plane, ⅓ in a ball
    thickness = ops.sqrt(ops.maximum(xx * minors[0] + xy * minors[3] + xz * minors[4], 1e-9) / flatness)
    normal = [minor / flatness for minor in minors]
    distance = ops.sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2] + 1e-12)
    across = normal[4] * offset[0] + normal[5] * offset[1] + normal[2] * offset[2]  # the upward part of n nᵀ offset
    return [
        *(2 * ops.tanh(1.5 * length) for length in (*offset, distance, 2 * across)),
        *(4 * (xx - yy), 5 * zz - 1.5, 8 * xy, 8 * xz, 8 * yz),
        *(2 * (normal[0] - normal[1]), 3 * normal[2] - 1, 4 * normal[3], 4 * normal[4], 4 * normal[5]),
        *(12 * flatness - 2.5, 8 * thickness - 1.5, ops.log(trace)),
    ]
