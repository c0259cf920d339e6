"""Tensor operations on batches of clouds. A mask is (B, N) and true at real points."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from keras import ops

Tensor = Any

DENSE_POINTS = 4096  # beyond this, an N × N matrix is only ever held a block of rows at a time
BLOCK_ROWS = 256
FAR = 1e30  # the squared distance to padding

_loop_free = ContextVar("loop_free", default=False)


@contextmanager
def loop_free() -> Iterator[None]:
    """Trace without loops or branches, as exporters need: matrices are whole at every size."""
    token = _loop_free.set(True)
    try:
        yield
    finally:
        _loop_free.reset(token)


def loops_allowed() -> bool:
    return not _loop_free.get()


def by_size(points: Tensor, whole: Callable[[], Any], blocked: Callable[[], Any], limit: int | None = None) -> Any:
    """Choose between two forms of one computation by the number of points."""
    count, limit = ops.shape(points)[1], limit or DENSE_POINTS
    if not loops_allowed():
        return whole()
    if isinstance(count, int):
        return whole() if count <= limit else blocked()
    return ops.cond(count <= limit, whole, blocked)


def in_blocks(function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """Apply a row-wise function, (B, N, F) to (B, N, G), to one block of rows after another."""
    batch, count, width = ops.shape(rows)
    blocks = (count + BLOCK_ROWS - 1) // BLOCK_ROWS
    padded = ops.take(rows, ops.minimum(ops.arange(blocks * BLOCK_ROWS), count - 1), axis=1)
    stacked = ops.swapaxes(ops.reshape(padded, (batch, blocks, BLOCK_ROWS, width)), 0, 1)
    results = ops.swapaxes(ops.map(function, stacked), 0, 1)
    return ops.reshape(results, (batch, blocks * BLOCK_ROWS, results.shape[-1]))[:, :count]


def for_rows(function: Callable[[Tensor], Tensor], rows: Tensor, limit: int | None = None) -> Tensor:
    """Apply a row-wise function that compares each row with a whole cloud, in bounded memory."""
    return by_size(rows, lambda: function(rows), lambda: in_blocks(function, rows), limit)


def distance_factors(x: Tensor, mask: Tensor | None = None, dtype: str = "float32") -> tuple[Tensor, Tensor]:
    """Factors whose product is minus the squared distances: -|a - b|² = [a, 1, |a|²] · [2b, -|b|², -1]."""
    x = ops.cast(x, dtype)
    squares = ops.sum(ops.square(ops.cast(x, "float32")), axis=-1, keepdims=True)
    norms = ops.cast(squares, dtype)
    if dtype == "bfloat16":  # eight bits are too few for a term that cancels, so the remainder goes along
        norms = ops.concatenate([norms, ops.cast(squares - ops.cast(norms, "float32"), dtype)], axis=-1)
    ones = ops.ones_like(norms)
    column_norms = norms if mask is None else fill_padding(norms, mask, FAR)
    return ops.concatenate([x, ones, norms], axis=-1), ops.concatenate([x + x, -column_norms, -ones], axis=-1)


def products(rows: Tensor, columns: Tensor) -> Tensor:
    """All inner products: (B, N, F) and (B, M, F) to (B, N, M)."""
    return ops.matmul(rows, ops.swapaxes(columns, 1, 2))


def project(x: Tensor, kernel: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    """x · kernel over the last axis, as one flat matrix product, into which TensorFlow fuses the bias and the ReLU."""
    flat = ops.matmul(ops.reshape(x, (-1, x.shape[-1])), ops.cast(kernel, x.dtype))
    flat = flat if bias is None else ops.add(flat, ops.cast(bias, x.dtype))
    return ops.reshape(ops.relu(flat) if relu else flat, (*ops.shape(x)[:-1], kernel.shape[-1]))


def flat_rows(rows: Tensor, count: Tensor) -> Tensor:
    """Rows (..., B, M) of each cloud, as rows of all clouds of `count` points laid end to end."""
    return ops.cast(rows, "int32") + ops.arange(ops.shape(rows)[-2], dtype="int32")[:, None] * count


def fill_padding(x: Tensor, mask: Tensor | None, value: float = 0.0) -> Tensor:
    return x if mask is None else ops.where(ops.cast(mask, "bool")[..., None], x, ops.cast(value, x.dtype))


def masked_mean(x: Tensor, mask: Tensor | None, axis: int | tuple[int, ...] = 1) -> Tensor:
    """The float32 mean of (B, N, F) over real points, with the axes kept."""
    x = ops.cast(x, "float32")
    if mask is None:
        return ops.mean(x, axis=axis, keepdims=True)
    count = ops.sum(ops.cast(mask, "float32")[..., None], axis=axis, keepdims=True)
    return ops.sum(fill_padding(x, mask), axis=axis, keepdims=True) / ops.maximum(count, 1.0)


def masked_max(x: Tensor, mask: Tensor | None) -> Tensor:
    """The maximum of (B, N, F) over real points, as (B, 1, F)."""
    return ops.max(fill_padding(x, mask, -6e4), axis=1, keepdims=True)  # finite in float16 too


def centered(x: Tensor, mask: Tensor | None) -> Tensor:
    """Float32, with each cloud's mean at the origin and padding there too."""
    return fill_padding(ops.cast(x, "float32") - masked_mean(x, mask), mask)


def with_context(x: Tensor, context: Tensor) -> Tensor:
    """x (B, N, F) with `context` (B, 1, G) appended at every point."""
    return ops.concatenate([x, ops.zeros_like(x[..., :1]) + ops.cast(context, x.dtype)], axis=-1)
