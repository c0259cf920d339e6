"""The papers' equations in plain float64 NumPy. Arrays are one cloud, (N, F), unless they say otherwise."""

import numpy as np

from tests.helpers import array


def laplacian(x, beta=1.0, neighbors=None):
    """RGCNN's equation 1, and the normalised Laplacian."""
    adjacency = np.exp(-beta * np.square(x[:, None] - x[None]).sum(-1))
    if neighbors:
        kept = adjacency >= np.sort(adjacency, axis=1)[:, [-neighbors]]
        adjacency = adjacency * (kept | kept.T)
    scale = adjacency.sum(axis=1) ** -0.5
    return np.eye(len(x)) - scale[:, None] * adjacency * scale


def chebyshev_convolution(x, laplacian, kernel, bias):
    """Equations 4 and 5. `kernel` is (K, F, units)."""
    polynomials = [np.eye(len(x)), laplacian]
    while len(polynomials) < len(kernel):
        polynomials.append(2 * laplacian @ polynomials[-1] - polynomials[-2])
    return np.maximum(sum(t @ x @ w for t, w in zip(polynomials, kernel, strict=False)) + bias, 0)


def smoothness(y, laplacian):
    """Equation 7's prior."""
    return sum(column @ laplacian @ column for column in y.T)


def unit(x, layer, training=False, relu=True):
    """Dense, batch norm and ReLU over the last axis, with a `PointDense` layer's weights."""
    norm = layer.norm
    y = x @ array(layer.kernel) + array(norm.bias)
    rows = y.reshape(-1, y.shape[-1])
    mean, variance = (rows.mean(0), rows.var(0)) if training else (array(norm.moving_mean), array(norm.moving_variance))
    y = (y - mean) / np.sqrt(variance + 1e-5) * array(norm.gamma) + array(norm.beta)
    return np.maximum(y, 0) if relu else y


def nearest(points, k):
    """(B, N, 3) to (B, N, k)."""
    return np.argsort(np.square(points[:, :, None] - points[:, None]).sum(-1), axis=-1)[..., :k]


def edge_conv(x, neighbors, layer, training=False):
    """PS²-Net's equations 2 to 4, for a batch."""
    others = np.stack([cloud[rows] for cloud, rows in zip(x, neighbors, strict=True)])
    own = np.broadcast_to(x[:, :, None], others.shape)
    edges = unit(unit(np.concatenate([own, others - own], -1), layer.first, training), layer.second, training)
    return unit(np.concatenate([edges.max(axis=2), edges.mean(axis=2)], -1), layer.fuse, training)


def normalized(x):
    return x / np.sqrt(np.square(x).sum(-1, keepdims=True) + 1e-12)


def net_vlad(y, layer):
    """Equation 5."""
    y = normalized(y)
    shares = np.exp(y @ array(layer.kernel) + array(layer.bias))
    shares /= shares.sum(axis=1, keepdims=True)
    residuals = (shares[:, :, None] * (y[:, None] - array(layer.centers))).sum(axis=0)
    return normalized(normalized(residuals).ravel())


def ps2_encoder(x, neighbors, layer, training=False):
    """For a batch."""
    local = edge_conv(x, neighbors, layer.edge_conv, training)
    shared = unit(np.stack([net_vlad(y, layer.net_vlad) for y in local]), layer.reduce, training, relu=False)
    return np.concatenate([local, np.broadcast_to(shared[:, None], local.shape)], -1)
