"""PS²-Net's local encoder (Zhao et al. 2020, after Wang et al. 2019)."""

from typing import Any

from keras import ops

from keras_pointgraph.layers.base import PointLayer, require_positive, serializable
from keras_pointgraph.layers.point_dense import PointDense
from keras_pointgraph.layers.point_ops import Tensor, fill_padding, masked_mean, project


def gather_neighbors(x: Tensor, neighbors: Tensor) -> Tensor:
    """Rows of x (B, N, F) at `neighbors` (B, N, K), as (K, B, N, F): pooling then runs over whole slabs."""
    batch, count, width = ops.shape(x)
    rows = ops.transpose(ops.cast(neighbors, "int32"), (2, 0, 1)) + ops.arange(batch, dtype="int32")[:, None] * count
    return ops.take(ops.reshape(x, (-1, width)), rows, axis=0)


@serializable
class EdgeConv(PointLayer):
    """Edge features, pooled by maximum and mean.

        h_ij = [x_i, x_j - x_i]    (2)      e_ij = unit(unit(h_ij))    (3)
        y_i = unit([max_j e_ij, mean_j e_ij])    (4)

    Takes x (B, N, F), `neighbors` (B, N, K) and optionally `mask` (B, N); returns (B, N, units).

    >>> points = np.random.default_rng(0).random((2, 100, 3))
    >>> EdgeConv(32)(points, KNNGraph(8)(points)).shape[-1]
    32
    """

    def __init__(self, units: int = 128, edge_units: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(units=units, edge_units=edge_units)
        self.units, self.edge_units = units, edge_units
        self.supports_masking = True
        self.first = PointDense(edge_units, dtype=self.dtype_policy, name="first")
        self.second = PointDense(edge_units, dtype=self.dtype_policy, name="second")
        self.fuse = PointDense(units, dtype=self.dtype_policy, name="fuse")

    def build(self, x_shape: tuple, context_shape: tuple | None = None) -> None:
        self.first.build((None, None, 2 * (x_shape[-1] + (context_shape[-1] if context_shape else 0))))
        self.second.build((None, None, self.edge_units))
        self.fuse.build((None, None, 2 * self.edge_units))

    def call(
        self,
        x: Tensor,
        neighbors: Tensor,
        context: Tensor | None = None,
        mask: Tensor | None = None,
        training: bool | None = None,
    ) -> Tensor:
        """`context` (B, 1, G) stands for further channels of x that are the same at every point."""
        learning = self.first.norm.learns(training)
        own, other = self._project_ends(fill_padding(x, mask), context)
        moments = (lambda: _sum_moments(own, other, neighbors, mask)) if learning else None
        scale, shift = (ops.cast(v, x.dtype) for v in self.first.norm.affine(moments))
        # A padded point's edges are all zero, so they add nothing to the next unit's statistics.
        own = fill_padding(own * scale + shift, mask if learning else None, -6e4)
        edges = ops.relu(own + gather_neighbors(other * scale, neighbors))

        kernel = self.second.kernel
        scale, shift = self.second.norm.affine((lambda: _product_moments(edges, kernel, mask)) if learning else None)
        edges = ops.relu(project(edges, kernel * scale) + ops.cast(shift, x.dtype))
        pooled = ops.concatenate([ops.max(edges, axis=0), ops.sum(edges, axis=0) * (1 / neighbors.shape[-1])], axis=-1)
        return self.fuse(pooled, mask=mask, training=training)

    def _project_ends(self, x: Tensor, context: Tensor | None) -> tuple[Tensor, Tensor]:
        """[x_i, x_j - x_i] · [U; V] = x_i · (U - V) + x_j · V: project each point once, not each edge."""
        width = x.shape[-1]
        absolute, relative = ops.split(self.first.kernel, 2, axis=0)
        own = project(x, absolute[:width] - relative[:width])
        if context is not None:  # it cancels in x_j - x_i
            own = own + project(context, absolute[width:])
        return own, project(x, relative[:width])

    def compute_output_shape(self, x_shape: tuple, context_shape: tuple | None = None) -> tuple:
        return (*x_shape[:-1], self.units)


def _sum_moments(own: Tensor, other: Tensor, neighbors: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    gathered = gather_neighbors(other, neighbors)
    k = neighbors.shape[-1]
    own = ops.cast(own, "float32")
    first = ops.cast(ops.sum(gathered, axis=0), "float32") / k
    second = ops.cast(ops.sum(gathered * gathered, axis=0), "float32") / k
    mean = masked_mean(own + first, mask, axis=(0, 1))
    return mean, masked_mean(own * (own + 2 * first) + second, mask, axis=(0, 1)) - mean * mean


def _product_moments(edges: Tensor, kernel: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    k, width = edges.shape[0], edges.shape[-1]
    slabs = ops.reshape(edges, (k, -1, width))
    count = k * (ops.cast(ops.shape(slabs)[1], "float32") if mask is None else ops.sum(ops.cast(mask, "float32")))
    mean = ops.sum(ops.cast(ops.sum(slabs, axis=0), "float32"), axis=0, keepdims=True) / count
    gram = ops.sum(ops.cast(ops.matmul(ops.swapaxes(slabs, 1, 2), slabs), "float32"), axis=0) / count
    mean = ops.matmul(mean, kernel)
    return mean, ops.sum(ops.matmul(gram, kernel) * kernel, axis=0) - mean * mean
