"""Sums over each point's edges. Edges are K times as many as points, so they are recomputed and never kept."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from keras_pointgraph.layers.gpus import on_gpu
from keras_pointgraph.layers.point_ops import Tensor, flat_rows, loops_allowed, project

CLOUD_EDGES = 2**15  # on a CPU, clouds with more edges than this take turns, and so reuse one block of memory


def gather_neighbors(x: Tensor, neighbors: Tensor) -> Tensor:
    """Rows of x (B, N, F) at `neighbors` (B, N, K), as (K, B, N, F): pooling then runs over whole slabs."""
    rows = ops.take(ops.reshape(x, (-1, x.shape[-1])), _edge_ends(neighbors), axis=0)
    return ops.reshape(rows, (neighbors.shape[-1], *ops.shape(x)))


def neighbor_sums(x: Tensor, neighbors: Tensor) -> Tensor:
    """Σ_j x_j over each point's neighbours."""
    sums = _by_cloud(lambda x, near: ops.sum(gather_neighbors(x, near), axis=0), ops.stop_gradient(x), neighbors)
    return _with_gradient(sums, lambda pull, x, near: [sums_at_neighbors(pull, near)], x, neighbors)


def sums_at_neighbors(x: Tensor, neighbors: Tensor) -> Tensor:
    """Σ_i x_i over the points that have j as a neighbour: the transpose of `neighbor_sums`."""
    k = neighbors.shape[-1]
    return _by_cloud(lambda x, near: _scatter(ops.broadcast_to(x[None], (k, *ops.shape(x))), near), x, neighbors)


def pooled_edges(own: Tensor, other: Tensor, neighbors: Tensor, kernel: Tensor, shift: Tensor) -> Tensor:
    """[max_j e_ij, Σ_j e_ij] for e_ij = ReLU(z_ij + shift) and z_ij = ReLU(own_i + other_j) · kernel."""

    def pool(own: Tensor, other: Tensor, near: Tensor) -> Tensor:
        edges = project(_hidden(own, other, near), kernel, shift, relu=True)
        return ops.concatenate([ops.max(edges, axis=0), ops.sum(edges, axis=0)], axis=-1)

    return _by_cloud(pool, own, other, neighbors)


def edge_statistics(
    own: Tensor, other: Tensor, neighbors: Tensor, kernel: Tensor, threshold_for: Callable[[Tensor, Tensor], Tensor]
) -> list[Tensor]:
    """For z as in `pooled_edges`, and over j: Σ z, Σ z², max z, and the sum and the count of the z above a threshold.

    Batch norm, ReLU and pooling are functions of these five, so one pass back over the edges serves them all.
    `threshold_for` is given the first two.
    """
    ends, fixed = (ops.stop_gradient(own), ops.stop_gradient(other), neighbors), ops.stop_gradient(kernel)

    def moments(*ends: Tensor) -> list[Tensor]:
        z = project(_hidden(*ends), fixed)
        return [ops.sum(z, axis=0), ops.sum(z * z, axis=0), ops.max(z, axis=0)]

    def active(*ends: Tensor) -> list[Tensor]:
        z = project(_hidden(*ends), fixed)
        above = ops.cast(z > threshold, z.dtype)
        return [ops.sum(z * above, axis=0), ops.sum(above, axis=0)]

    first = _by_cloud(moments, *ends)
    threshold = ops.stop_gradient(ops.cast(threshold_for(*first[:2]), own.dtype))
    total, count = _by_cloud(active, *ends)
    joined = _with_gradient(ops.stack([*first, total]), _pull_back, own, other, kernel, neighbors, threshold)
    return [*ops.unstack(joined, 4), count]


def _pull_back(
    pull: Tensor, own: Tensor, other: Tensor, kernel: Tensor, neighbors: Tensor, threshold: Tensor
) -> list[Tensor]:
    def back(*batches: Tensor) -> list[Tensor]:
        *pulls, own, other, near = batches
        hidden = _hidden(own, other, near)
        z = project(hidden, kernel)
        largest = ops.cast(z == ops.max(z, axis=0), z.dtype)
        by_z = pulls[0] + 2 * pulls[1] * z + largest * (pulls[2] / ops.sum(largest, axis=0))
        by_z = by_z + ops.cast(z > threshold, z.dtype) * pulls[3]
        by_hidden = project(by_z, ops.transpose(kernel)) * ops.cast(hidden > 0, z.dtype)
        flat_hidden, flat_z = (ops.reshape(v, (-1, v.shape[-1])) for v in (hidden, by_z))
        by_kernel = ops.matmul(ops.transpose(flat_hidden), flat_z)[None]
        return [ops.sum(by_hidden, axis=0), _scatter(by_hidden, near), by_kernel]

    by_own, by_other, by_kernel = _by_cloud(back, *ops.unstack(pull, 4), own, other, neighbors)
    return [by_own, by_other, ops.sum(ops.cast(by_kernel, kernel.dtype), axis=0)]


def _hidden(own: Tensor, other: Tensor, neighbors: Tensor) -> Tensor:
    return ops.relu(own + gather_neighbors(other, neighbors))


def _edge_ends(neighbors: Tensor) -> Tensor:
    return ops.reshape(flat_rows(ops.transpose(neighbors, (2, 0, 1)), ops.shape(neighbors)[1]), (-1,))


def _scatter(edges: Tensor, neighbors: Tensor) -> Tensor:
    """The transpose of `gather_neighbors`."""
    (batch, count), width = ops.shape(neighbors)[:2], edges.shape[-1]
    sums = ops.segment_sum(ops.reshape(edges, (-1, width)), _edge_ends(neighbors), batch * count)
    return ops.reshape(sums, (batch, count, width))


def _by_cloud(function: Callable[..., Any], *batches: Tensor) -> Any:
    """`function(*batches)`, one cloud at a time if they are large. The last batch is the neighbours."""
    clouds, count, k = batches[-1].shape
    if not loops_allowed() or clouds == 1 or count is None or count * k <= CLOUD_EDGES or on_gpu():
        return function(*batches)

    def alone(cloud: list[Tensor]) -> Any:
        return keras.tree.map_structure(lambda result: result[0], function(*(part[None] for part in cloud)))

    return ops.map(alone, list(batches))


def _with_gradient(value: Tensor, pull_back: Callable[..., list[Tensor]], *inputs: Tensor) -> Tensor:
    """`value`, whose gradients with respect to the first `inputs` are `pull_back(its own gradient, *inputs)`."""

    def attach(value: Tensor, *inputs: Tensor) -> tuple[Tensor, Callable[..., tuple]]:
        def gradient(*arguments: Tensor, upstream: Tensor = None) -> tuple:
            found = pull_back(arguments[0] if upstream is None else upstream, *inputs)
            return None, *found, *[None] * (len(inputs) - len(found))

        return value, gradient

    return ops.custom_gradient(attach)(value, *inputs)
