"""An order of a cloud's points in which any number of the first ones is an even sample."""

from keras import ops

from keras_pointgraph.layers.point_ops import FAR, Tensor, flat_rows

SLANT = (0.3247179572447460, 0.5698402909980532, 0.7548776662466927)  # no flat face of a real object is across it
STRIDE, PERIOD = 1597, 2584  # Fibonacci numbers: multiples of their ratio fill the unit interval evenly


def spread_order(points: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """The rows (B, N) of `points` in that order, padding last, and each row's place in it.

    The points are ranked along a slant, so the order does not depend on the rows'.
    """
    along = ops.sum(ops.stop_gradient(points) * ops.convert_to_tensor(SLANT, "float32"), axis=-1)
    ranked = _ascending(along, mask)
    ranks = ops.cumsum(ops.ones_like(ranked), axis=1) - 1
    turns = ops.cast(ranks % PERIOD * STRIDE % PERIOD, "float32") + ops.cast(ranks // PERIOD, "float32") / 1024
    rows = take_rows(ranked, _ascending(turns, take_rows(mask, ranked)))
    return rows, _ascending(ops.cast(rows, "float32"))


def take_rows(x: Tensor | None, rows: Tensor | None) -> Tensor:
    """x[b, rows[b]] for each cloud b. Without `rows`, x as it is."""
    if x is None or rows is None:
        return x
    return ops.take(ops.reshape(x, (-1, *x.shape[2:])), flat_rows(rows, ops.shape(x)[1]), axis=0)


def _ascending(keys: Tensor, mask: Tensor | None = None) -> Tensor:
    """The argsort with padding last, in the one form that ONNX and LiteRT have."""
    keys = keys if mask is None else ops.where(ops.cast(mask, "bool"), keys, FAR)
    return ops.cast(ops.top_k(-keys, ops.shape(keys)[1])[1], "int32")
