"""Run every contestant in turn, and write the tables of docs/performance.md."""

import importlib.metadata
import os
import platform
import re
from pathlib import Path

import numpy as np

from benchmarks import contest, features, training
from benchmarks.contest import fresh
from benchmarks.features import duration
from benchmarks.pages import Rows, replace_section, table
from keras_pointgraph.geometry import generated
from keras_pointgraph.processor import cpu_has_bfloat16

PEERS = {
    "RGCNN": ("PyTorch eager", "torch.compile"),
    "PS²-Net": ("PyTorch eager", "torch.compile", "PyTorch Geometric"),
}
LARGE = {"RGCNN": 32_768, "PS²-Net": 65_536}
TOLERANCE = {"float32": 1e-3, "bfloat16": 0.1}  # of the logits' spread


def hardware(*libraries: str) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("tensorflow", "keras", *libraries))
    return (
        f"{os.cpu_count()} cores of {named[1] if named else platform.processor()}, "
        f"{'with' if cpu_has_bfloat16() else 'without'} bfloat16 instructions; {versions}."
    )


def presets_against(peer_seconds: float) -> Rows:
    rows = []
    for name in features.PART_PRESETS:
        (seconds,) = fresh(features.prediction_seconds, name, generated.chair, contest.POINTS["RGCNN"])
        rows.append([f"`{name}`", duration(seconds), f"**{peer_seconds / seconds:.1f}×**"])
    return rows


def network_tables(ceiling: float) -> list[str]:
    times, presets, memory = [], [], []
    for network, peers in PEERS.items():
        weights = fresh(contest.our_weights, network)
        for precision in ("float32", "bfloat16")[: 1 + cpu_has_bfloat16()]:
            outcomes = {name: fresh(contest.compete, network, precision, name, weights) for name in ("ours", *peers)}
            ours = outcomes["ours"]
            gap = max(np.abs(outcomes[name].logits - ours.logits).max() for name in peers) / np.ptp(ours.logits)
            if not gap < TOLERANCE[precision]:
                raise ArithmeticError(f"A {network} peer's logits differ from ours by {gap:.1e} of their range.")
            for task, seconds in ours.seconds.items():
                each = {name: f"{1000 * o.seconds[task] / contest.BATCH:.0f}" for name, o in outcomes.items()}
                ratio = min(outcomes[name].seconds[task] for name in peers) / seconds
                cells = [each.get(name, "") for name in ("ours", *PEERS["PS²-Net"])]
                floor = contest.needed_gigaflops(network)[task] / ceiling if precision == "float32" else None
                cells += [f"**{ratio:.1f}×**", f"{1000 * floor:.0f}" if floor else "", f"{gap:.0e}"]
                times.append([f"{network} {task}, {precision}", *cells])
            if network == "RGCNN" and precision == "float32":
                presets = presets_against(min(outcomes[name].seconds["inference"] for name in peers) / contest.BATCH)
            if network == "PS²-Net" and precision == "float32":
                for name in ("ours", min(peers, key=lambda peer: outcomes[peer].peak_bytes)):
                    added = (
                        outcomes[name].peak_bytes
                        - fresh(contest.compete, network, precision, name, weights, 2, 1).peak_bytes
                    )
                    memory.append(
                        [f"{network} training, each added cloud, {name}", f"{added / (contest.BATCH - 2) / 1e6:.0f} MB"]
                    )
        seconds, peak = fresh(contest.large_cloud, network, LARGE[network])
        memory.append(
            [f"{network} inference on {LARGE[network]:,} points", f"{peak / 1e9:.1f} GB, {duration(seconds)}"]
        )
    header = ["Milliseconds a cloud", "ours", *PEERS["PS²-Net"], "Fastest peer ÷ ours", "Floor", "Logits differ by"]
    preset_header = ["`kpg.predict` on 2,048 points", "Time", "The fastest RGCNN peer ÷ ours"]
    return [table(header, times), table(preset_header, presets), table(["Peak memory", ""], memory)]


def main(networks: bool = True, finished_features: bool = True) -> None:
    """Time the papers' networks against their peers, then the finished features."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if networks:
        ceilings = {name: fresh(contest.matrix_ceiling, name) for name in ("TensorFlow", "XLA", "PyTorch")}
        reached = " and ".join(f"{speed:.0f} in {name}" for name, speed in ceilings.items())
        machine = f"{hardware('torch')} One large float32 matrix product reaches, in GFLOP/s, {reached}."
        replace_section("performance.md", "networks", machine, *network_tables(max(ceilings.values())))
    if finished_features:
        rows = [row for part in (*features.ALL, *training.ALL) for row in fresh(part)]
        replace_section("performance.md", "features", hardware(), table(["Feature", "Time"], rows))


if __name__ == "__main__":
    import typer

    typer.run(main)
