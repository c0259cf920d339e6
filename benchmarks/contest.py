"""One contestant on one of the papers' networks. Each runs in a fresh process, with the default allocator."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_pointgraph.geometry.neighbors import neighbors_of_each

Batch = dict[str, np.ndarray]
Steps = tuple[Callable[[Batch], np.ndarray], Callable[[Batch, np.ndarray], Any]]  # inference, and a training step
POINTS = {"RGCNN": 2048, "PS²-Net": 4096}
BATCH, REPEATS = 4, 3


@dataclass
class Outcome:
    logits: np.ndarray  # for the first batch, before any training
    seconds: dict[str, float]  # for a batch, the best of a few
    peak_bytes: int


def fresh(function: Callable, *arguments: Any) -> Any:
    """Call in a new process, so that no library's threads or memory disturb another's."""
    print(function.__name__, *(a for a in arguments if isinstance(a, str | int)), flush=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def needed_gigaflops(network: str) -> dict[str, float]:
    """The matrix products that one cloud needs. Training adds two for each dense one, and one for each diffusion."""
    count = POINTS[network]
    if network == "RGCNN":  # multiplications for each point
        dense = 6 * 22 * 128 + 5 * 128 * 512 + 3 * 512 * 1024 + 1024 * 512 + 1024 * 192 + 192 * 50
        first, later = count * 5 * 22, count * (4 * 128 + 2 * 512)
        forward = dense + first + later + count * (6 + 128 + 512)  # the last are the distances
        backward = 2 * dense + later + count * (128 + 512 + 1024)  # the last is the prior
    else:
        encoder = 20 * 64 * 64 + 128 * 128 + 2 * 128 * 16
        forward = 4 * encoder + (9 + 3 * 128) * 128 + 512 * 512 + 512 * 256 + 256 * 128 + 128 * 13
        backward = 2 * forward
    return {"inference": 2e-9 * count * forward, "training step": 2e-9 * count * (forward + backward)}


def random_batch(network: str, seed: int, size: int = BATCH, count: int | None = None) -> tuple[Batch, np.ndarray]:
    rng, shape = np.random.default_rng(seed), (size, count or POINTS[network])
    batch = {"points": rng.random((*shape, 3), np.float32)}
    batch["features"] = rng.random((*shape, 3 if network == "RGCNN" else 6), np.float32)
    batch |= {"category": rng.integers(0, 16, size, np.int32)} if network == "RGCNN" else {}
    return batch, rng.integers(0, 13, shape, np.int32)


def with_neighbors(batch: Batch) -> Batch:
    """Both sides use this KD-tree, inside their timed step."""
    if "category" in batch:
        return batch
    return {**batch, "neighbors": np.stack(neighbors_of_each(list(batch["points"]), 20))}


def our_model(network: str, precision: str = "float32") -> Any:
    import keras

    import keras_pointgraph as kpg

    keras.utils.set_random_seed(0)
    kind = kpg.models.RGCNNSegmenter if network == "RGCNN" else kpg.models.PS2Net
    model = kind(dtype={"bfloat16": "mixed_bfloat16"}.get(precision, precision))
    model.compile("adam")
    return model


def our_weights(network: str) -> dict[str, list[np.ndarray]]:
    return {layer.name: layer.get_weights() for layer in our_model(network).layers}


def our_steps(network: str, precision: str) -> Steps:
    model = our_model(network, precision)
    return model.predict_on_batch, model.train_on_batch


def peer_steps(network: str, precision: str, peer: str, weights: dict[str, list[np.ndarray]]) -> Steps:
    import torch

    from benchmarks import peers

    model = peers.RGCNN(weights) if network == "RGCNN" else peers.PS2Net(weights, peer == "PyTorch Geometric")
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    run = torch.compile(model) if peer == "torch.compile" else model

    def forward(batch: Batch) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16"):
            return run(**{name: torch.from_numpy(values) for name, values in batch.items()})

    def infer(batch: Batch) -> np.ndarray:
        model.eval()
        with torch.no_grad():
            return forward(batch)[0].float().numpy()

    def train(batch: Batch, labels: np.ndarray) -> None:
        model.train()
        optimizer.zero_grad()
        logits, prior = forward(batch)
        loss = torch.nn.functional.cross_entropy(
            logits.float().flatten(0, 1), torch.from_numpy(labels).long().flatten()
        )
        (loss + prior).backward()
        optimizer.step()

    return infer, train


def best_seconds(step: Callable[[int], Any], repeats: int = REPEATS) -> float:
    """`step` takes a seed. The first call, which compiles, is not counted."""
    seconds = []
    for seed in range(repeats + 1):
        start = time.perf_counter()
        step(seed)
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def compete(
    network: str, precision: str, contestant: str, weights: Any, size: int = BATCH, repeats: int = REPEATS
) -> Outcome:
    ours = contestant == "ours"
    infer, train = our_steps(network, precision) if ours else peer_steps(network, precision, contestant, weights)
    batches = [random_batch(network, seed, size) for seed in range(repeats + 1)]
    logits = []
    seconds = {"inference": best_seconds(lambda seed: logits.append(infer(with_neighbors(batches[seed][0]))), repeats)}
    seconds["training step"] = best_seconds(
        lambda seed: train(with_neighbors(batches[seed][0]), batches[seed][1]), repeats
    )
    return Outcome(logits[0], seconds, peak_bytes())


def large_cloud(network: str, count: int) -> tuple[float, int]:
    """Seconds and peak memory for exact inference on one cloud, neighbour search inside the model."""
    model, (batch, _) = our_model(network), random_batch(network, 0, 1, count)
    start = time.perf_counter()
    if not np.isfinite(model.predict_on_batch(batch)).all():
        raise ArithmeticError(f"{network} gave logits that are not finite on {count} points.")
    return time.perf_counter() - start, peak_bytes()


def matrix_ceiling(library: str) -> float:
    """GFLOP/s of one large float32 product."""
    a = np.random.default_rng(0).random((2048, 2048), np.float32)
    if library == "PyTorch":
        import torch

        x, multiply = torch.from_numpy(a), torch.matmul
    else:
        import tensorflow as tf

        x, multiply = tf.constant(a), tf.function(lambda x, y: x @ y, jit_compile=library == "XLA")
    return 2 * 2048**3 / 1e9 / best_seconds(lambda seed: multiply(x, x), 5)
