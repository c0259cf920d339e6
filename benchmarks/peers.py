"""Both networks written directly from the papers in PyTorch, taking a Keras model's weights."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Weights = dict[str, list[np.ndarray]]  # each Keras layer's arrays, by its name


def linear(kernel: np.ndarray, bias: np.ndarray) -> nn.Linear:
    layer = nn.Linear(*kernel.shape)
    layer.load_state_dict({"weight": torch.tensor(kernel.T), "bias": torch.tensor(bias)})
    return layer


class RGCNN(nn.Module):
    """The part segmenter. `forward` returns the logits and the smoothness prior."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.filters = nn.ModuleList(linear(*weights[f"convolution_{index}"]) for index in range(3))
        self.head = nn.ModuleList(linear(*weights[name]) for name in ("head_0", "head_1", "logits"))

    @staticmethod
    @torch.no_grad()
    def laplacian(x: Tensor) -> Tensor:
        x = x - x.mean(1, keepdim=True)
        norms = x.square().sum(-1, keepdim=True)
        # The lower bound keeps out subnormal weights, which would slow every product down.
        adjacency = torch.baddbmm(-norms - norms.mT, x, x.mT, alpha=2).clamp_(-60, 0).exp_()
        scale = adjacency.sum(-1, keepdim=True).rsqrt()
        laplacian = adjacency.mul_(-scale).mul_(scale.mT)
        laplacian.diagonal(dim1=1, dim2=2).add_(1)
        return laplacian

    def forward(self, points: Tensor, features: Tensor, category: Tensor) -> tuple[Tensor, Tensor]:
        points = points - points.mean(1, keepdim=True)
        points = points / points.norm(dim=-1, keepdim=True).amax(1, keepdim=True)
        graph = torch.cat([points[..., [2, 0, 1]], features[..., [2, 0, 1]]], -1)  # z up, as ours
        x = torch.cat([graph, functional.one_hot(category.long(), 16)[:, None].expand(-1, points.shape[1], -1)], -1)
        outputs, prior = [], torch.zeros(())
        for layer, order in zip(self.filters, (6, 5, 3), strict=True):
            laplacian = self.laplacian(graph)
            terms = [x, laplacian @ x]
            while len(terms) < order:
                terms.append(2 * (laplacian @ terms[-1]) - terms[-2])
            x = graph = layer(torch.cat(terms, -1)).relu()
            outputs.append(x)
            if self.training:
                prior = prior + 1e-9 * (x * (laplacian @ x)).sum() / len(x)
        x = self.head[1](torch.cat([self.head[0](x).relu(), outputs[1]], -1)).relu()
        return self.head[2](x), prior


class Unit(nn.Module):
    """Dense, batch norm and ReLU over the last axis. It takes its six arrays off the front of the list."""

    def __init__(self, arrays: list[np.ndarray], relu: bool = True) -> None:
        super().__init__()
        kernel, bias, *rest = (arrays.pop(0) for _ in range(6))
        self.dense, self.norm, self.relu = linear(kernel, bias), nn.BatchNorm1d(len(bias)), relu
        names = ("weight", "bias", "running_mean", "running_var")
        self.norm.load_state_dict(dict(zip(names, map(torch.tensor, rest), strict=True)), strict=False)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.dense(x.flatten(0, -2)))
        return (y.relu_() if self.relu else y).unflatten(0, x.shape[:-1])


class Encoder(nn.Module):
    def __init__(self, arrays: list[np.ndarray], geometric: bool) -> None:
        super().__init__()
        self.edges, self.fuse = nn.Sequential(Unit(arrays), Unit(arrays)), Unit(arrays)
        self.assign, self.centers = linear(arrays.pop(0), arrays.pop(0)), nn.Parameter(torch.tensor(arrays.pop(0)))
        self.reduce = Unit(arrays, relu=False)
        self.geometric: Any = None
        if geometric:
            from torch_geometric.nn import EdgeConv

            trained = {name: value.clone() for name, value in self.edges.state_dict().items()}
            self.geometric = EdgeConv(self.edges, aggr=["max", "mean"])
            self.edges.load_state_dict(trained)  # EdgeConv resets them

    def forward(self, x: Tensor, rows: Tensor) -> Tensor:
        """`rows` (B · N, K) are the neighbours' rows in the flattened batch."""
        flat = x.flatten(0, 1)
        if self.geometric is not None:
            owners = torch.arange(len(rows)).repeat_interleave(rows.shape[1])
            pooled = self.geometric(flat, torch.stack([rows.flatten(), owners]))
        else:
            others = flat.index_select(0, rows.flatten()).unflatten(0, rows.shape)
            own = flat[:, None].expand_as(others)
            edges = self.edges(torch.cat([own, others - own], -1))
            pooled = torch.cat([edges.amax(1), edges.mean(1)], -1)
        local = self.fuse(pooled).unflatten(0, x.shape[:2])
        unit = functional.normalize(local, dim=-1)
        shares = self.assign(unit).softmax(-1)
        residuals = functional.normalize(shares.mT @ unit - shares.sum(1)[..., None] * self.centers, dim=-1)
        shared = self.reduce(functional.normalize(residuals.flatten(1), dim=-1))
        return torch.cat([local, shared[:, None].expand_as(local)], -1)


class PS2Net(nn.Module):
    """With `geometric`, on PyTorch Geometric's EdgeConv."""

    def __init__(self, weights: Weights, geometric: bool = False) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(Encoder(list(weights[f"encoder_{i}"]), geometric) for i in range(4))
        first = list(weights["head_0"])
        # Ours lists the four local halves and then the four global ones; the paper interleaves them.
        first[0] = first[0].reshape(2, 4, 128, -1).swapaxes(0, 1).reshape(1024, -1)
        units = [Unit(list(weights[name])) for name in ("head_1", "head_2")]
        self.head = nn.Sequential(Unit(first), nn.Dropout(0.3), *units, linear(*weights["logits"]))

    def forward(self, points: Tensor, features: Tensor, neighbors: Tensor) -> tuple[Tensor, Tensor]:
        origin = torch.cat([points[..., :2].mean(1, keepdim=True), points[..., 2:].amin(1, keepdim=True)], -1)
        x = torch.cat([points - origin, features[..., :3] - 0.5, features[..., 3:]], -1)
        rows = (neighbors + torch.arange(len(x))[:, None, None] * x.shape[1]).flatten(0, 1)
        outputs = []
        for encoder in self.encoders:
            x = encoder(x, rows)
            outputs.append(x)
        return self.head(torch.cat(outputs, -1)), torch.zeros(())
