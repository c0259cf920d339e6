"""RGCNN's regularised graph convolution (Te et al. 2018)."""

from collections.abc import Callable
from functools import partial
from typing import Any

from keras import ops

from keras_pointgraph.layers.base import PointLayer, require_positive, serializable
from keras_pointgraph.layers.point_dense import PointDense
from keras_pointgraph.layers.point_ops import (
    FAR,
    Tensor,
    by_size,
    centered,
    distance_factors,
    fill_padding,
    in_blocks,
    masked_mean,
    products,
)

Operator = Callable[[Tensor], Tensor]


@serializable
class AdaptiveChebConv(PointLayer):
    """Chebyshev convolution on a Gaussian graph that is rebuilt from the layer's input.

        a_ij = exp(-β |x_i - x_j|²)              (1)      L = I - D^-½ A D^-½
        Y = ReLU(Σ_k T_k(L) X W_k + b), k < K    (4, 5)   loss += γ trace(Yᵀ L Y), averaged over clouds   (7)

    (B, N, F) becomes (B, N, units). Pass `graph` (B, N, G) to build the graph from other features, as the paper's
    fixed-graph variant does, and `mask` (B, N) for padding.

    Args:
        units: output channels.
        order: K, the number of terms. 1 is a pointwise layer.
        beta: β.
        smoothness: γ. The prior is added only in training.
        relative_beta: divide β by each cloud's total feature variance. Batch norm needs this: with a fixed β its
            unit-variance channels put all points far apart, and the graph collapses to self-loops.
        neighbors: keep only the edges that are among either end's k strongest (the paper's kNN variant).
        batch_norm: normalise before the ReLU.
        shift: filter with L - I, whose spectrum lies in [-1, 1].
        graph_gradient: let gradients flow through the edge weights.
        nodes: the graph is that of the first so many points, which should be an even sample. Each further point is
            joined to them and to itself, and changes nothing for the others. Time is then linear in N.

    >>> AdaptiveChebConv(32, order=3)(np.random.default_rng(0).random((2, 100, 3))).shape[-1]
    32
    """

    def __init__(
        self,
        units: int,
        order: int,
        beta: float = 1.0,
        smoothness: float = 1e-9,
        relative_beta: bool = False,
        neighbors: int | None = None,
        batch_norm: bool = False,
        shift: bool = False,
        graph_gradient: bool = False,
        nodes: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(autocast=False, **kwargs)  # the graph is built before coordinates are rounded
        require_positive(units=units, order=order, neighbors=1 if neighbors is None else neighbors)
        require_positive(nodes=1 if nodes is None else nodes)
        if beta <= 0 or smoothness < 0:
            raise ValueError(f"`beta` must be positive and `smoothness` not negative, not {beta} and {smoothness}.")
        self.units, self.order, self.beta, self.smoothness = units, order, beta, smoothness
        self.relative_beta, self.neighbors, self.batch_norm = relative_beta, neighbors, batch_norm
        self.shift, self.graph_gradient, self.nodes = shift, graph_gradient, nodes
        self.supports_masking = True
        self.filter = PointDense(units, batch_norm, dtype=self.dtype_policy, name="filter")

    def build(self, x_shape: tuple) -> None:
        self.filter.build((None, None, self.order * x_shape[-1]))  # W_0 … W_(K-1), stacked

    def call(
        self, x: Tensor, graph: Tensor | None = None, mask: Tensor | None = None, training: bool | None = None
    ) -> Tensor:
        graph = x if graph is None else graph
        x = fill_padding(ops.cast(x, self.compute_dtype), mask)
        if self.order == 1 and not (training and self.smoothness):
            return self.filter(x, mask=mask, training=training)
        factors = self._exponent_factors(graph, mask)

        def terms(blocked: bool) -> Tensor:
            return self._chebyshev_terms(x, self._diffusion(*factors, self.nodes, blocked))

        if not training:
            stacked = terms(False) if self.nodes else by_size(x, partial(terms, False), partial(terms, True))
            return self.filter(stacked, mask=mask, training=False)
        diffuse = self._diffusion(*factors, self.nodes)
        y = self.filter(self._chebyshev_terms(x, diffuse), mask=mask, training=True)
        if self.smoothness:
            self.add_loss(self.smoothness * self._roughness(fill_padding(y, mask), diffuse))
        return y

    def laplacian(self, x: Tensor) -> Tensor:
        """The (B, N, N) matrix L of the graph on all of x, for inspection."""
        x = ops.convert_to_tensor(x)
        identity = ops.repeat(ops.eye(x.shape[1], dtype=self.compute_dtype)[None], x.shape[0], axis=0)
        return identity - self._diffusion(*self._exponent_factors(x, None))(identity)

    def _exponent_factors(self, features: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """Rows and columns whose products are equation 1's exponents."""
        features = centered(features if self.graph_gradient else ops.stop_gradient(features), mask)
        beta = self.beta
        if self.relative_beta:
            beta = beta / (masked_mean(ops.sum(ops.square(features), axis=-1, keepdims=True), mask) + 1e-12)
        dtype = "bfloat16" if self.compute_dtype == "bfloat16" else "float32"  # squares overflow float16
        return distance_factors(features * beta**0.5, mask, dtype)

    def _diffusion(self, rows: Tensor, columns: Tensor, nodes: int | None = None, blocked: bool = False) -> Operator:
        """The map v ↦ D^-½ A D^-½ v, which is v - L v. If `blocked`, A is recomputed in blocks and never held."""
        width, columns = rows.shape[-1], columns[:, :nodes]

        def each(function: Operator, block: Tensor) -> Tensor:
            return in_blocks(function, block) if blocked else function(block)

        def weakest_kept(block: Tensor) -> Tensor:
            count = ops.shape(columns)[1]
            k = min(self.neighbors or 1, count) if isinstance(count, int) else ops.minimum(self.neighbors, count)
            return ops.min(ops.top_k(products(block, columns), k)[0], axis=-1, keepdims=True)

        def adjacency(block: Tensor) -> Tensor:
            exponent = products(block[..., :width], columns)
            if self.neighbors:
                # The slack keeps a_ij and a_ji together when rounding tells them apart.
                threshold = ops.minimum(block[..., width:], ops.swapaxes(thresholds[:, :nodes], 1, 2)) * 1.00001 - 1e-6
                exponent = ops.where(exponent >= threshold, exponent, ops.cast(-FAR, exponent.dtype))
            return ops.cast(ops.exp(ops.minimum(exponent, 0.0)), self.compute_dtype)

        if self.neighbors:
            thresholds = each(weakest_kept, rows)
            rows = ops.concatenate([rows, thresholds], axis=-1)
        held = None if blocked else adjacency(rows)

        def multiply(v: Tensor) -> Tensor:
            product = each(lambda block: ops.matmul(adjacency(block) if blocked else held, v[:, :nodes]), rows)
            if nodes is None or (v.shape[1] is not None and v.shape[1] <= nodes):
                return product
            return product + ops.cast(ops.arange(ops.shape(v)[1])[:, None] >= nodes, v.dtype) * v  # their self-loops

        degree = multiply(ops.ones_like(rows[..., :1], dtype=self.compute_dtype))
        scale = ops.cast(ops.rsqrt(ops.maximum(ops.cast(degree, "float32"), 1.0)), self.compute_dtype)
        return lambda v: scale * multiply(scale * v)

    def _chebyshev_terms(self, x: Tensor, diffuse: Operator) -> Tensor:
        """T_0 x … T_(K-1) x side by side, by T_k = 2 L T_(k-1) - T_(k-2)."""
        terms = [x]
        for k in range(1, self.order):
            step = -diffuse(terms[-1]) if self.shift else terms[-1] - diffuse(terms[-1])
            terms.append(step if k == 1 else 2 * step - terms[-2])
        return ops.concatenate(terms, axis=-1)

    def _roughness(self, y: Tensor, diffuse: Operator) -> Tensor:
        """trace(Yᵀ L Y) over the nodes, averaged over clouds."""
        y, rough = y[:, : self.nodes], (y - diffuse(y))[:, : self.nodes]
        if self.graph_gradient:
            return _mean_inner_product(y, rough)
        # L is symmetric, so the gradient is 2 L Y, which is at hand: nothing flows back through the product.
        value = _mean_inner_product(y, ops.stop_gradient(rough))
        return 2 * value - ops.stop_gradient(value)

    def compute_output_shape(self, x_shape: tuple) -> tuple:
        return (*x_shape[:-1], self.units)


def _mean_inner_product(a: Tensor, b: Tensor) -> Tensor:
    if a.dtype == "float16":
        a, b = ops.cast(a, "float32"), ops.cast(b, "float32")
    return ops.mean(ops.sum(ops.cast(ops.sum(a * b, axis=-1), "float32"), axis=1))
