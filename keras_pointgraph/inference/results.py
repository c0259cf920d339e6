"""What `predict` returns."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import keras_pointgraph as kpg
from keras_pointgraph.files import PathLike, atomic
from keras_pointgraph.geometry.cloud import PointCloud


@dataclass(eq=False, repr=False)
class Segmentation:
    """A label and its probability for each point, in input order. A point without coordinates has -1 and 0."""

    cloud: PointCloud
    labels: np.ndarray
    confidence: np.ndarray
    class_names: tuple[str, ...]
    up: str
    category: str | None = None  # as given, or as the model worked it out

    @property
    def names(self) -> np.ndarray:
        """Each point's class name."""
        return np.array([*self.class_names, "unlabelled"], dtype=object)[self.labels]

    def counts(self) -> dict[str, int]:
        """The number of points in each class that occurs, commonest first."""
        names, counts = ("unlabelled", *self.class_names), np.bincount(self.labels + 1)
        return {names[index]: int(counts[index]) for index in np.argsort(-counts) if counts[index]}

    def write(self, path: PathLike, color: bool = False, classification: bool = False) -> Path:
        """Write the cloud with `label` and `confidence` fields, as PLY, LAS, LAZ, PCD, CSV or NPZ.

        `color` replaces its colours with the classes'. `classification` also fills LAS's classification field.
        """
        colors = kpg.viz.class_colors(self.labels) if color else None
        return kpg.write(path, self.cloud, self.labels, self.confidence, colors=colors, classification=classification)

    def plot(self, path: PathLike | None = None, confidence: bool = False, **options: Any) -> Any:
        """A matplotlib figure of the labels, or of the confidence. The options are `kpg.viz.plot`'s."""
        options = {"up": self.up, **({"values": self.confidence, "limits": (0, 1)} if confidence else {}), **options}
        return kpg.viz.plot(self.cloud, self.labels, self.class_names, path=path, **options)

    def show(self, path: PathLike | None = None, **options: Any) -> Any:
        """A view to turn, in a notebook; with `path`, also as an offline page. See `kpg.viz.interactive`."""
        options = {"up": self.up, "confidence": self.confidence, **options}
        return kpg.viz.interactive(self.cloud, self.labels, self.class_names, path=path, **options)

    def __repr__(self) -> str:
        shares = (f"{name} {count / len(self.labels):.0%}" for name, count in self.counts().items())
        return f"{len(self.labels):,} points: {', '.join(shares)}"


@dataclass(eq=False, repr=False)
class Classification:
    """The probability of each class for a whole object."""

    cloud: PointCloud
    probabilities: np.ndarray
    class_names: tuple[str, ...]
    up: str

    @property
    def label(self) -> str:
        """The likeliest class."""
        return self.top(1)[0][0]

    @property
    def confidence(self) -> float:
        return self.top(1)[0][1]

    def top(self, k: int = 5) -> list[tuple[str, float]]:
        """The k likeliest (class, probability)."""
        order = np.argsort(-self.probabilities, kind="stable")[:k]
        return [(self.class_names[index], float(self.probabilities[index])) for index in order]

    def write(self, path: PathLike, **options: Any) -> Path:
        """Write the probabilities as .json, or the cloud with this label at every point."""
        path = Path(path).expanduser()
        if path.suffix.lower() != ".json":
            return self._at_every_point().write(path, **options)
        record = {"label": self.label, "probabilities": dict(self.top(len(self.class_names)))}
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(record, indent=2), "utf-8")
        return path

    def plot(self, path: PathLike | None = None, **options: Any) -> Any:
        """A matplotlib figure of the object under its label."""
        return kpg.viz.plot(self.cloud.points, path=path, **{"up": self.up, "title": repr(self), **options})

    def show(self, path: PathLike | None = None, **options: Any) -> Any:
        """A view to turn; see `Segmentation.show`."""
        return self._at_every_point().show(path, **options)

    def _at_every_point(self) -> Segmentation:
        real = ~np.isnan(self.cloud.points).any(axis=1)
        labels = np.where(real, self.probabilities.argmax(), -1)
        return Segmentation(self.cloud, labels, real * np.float32(self.confidence), self.class_names, self.up)

    def __repr__(self) -> str:
        return ", ".join(f"{name} {share:.0%}" for name, share in self.top(3) if share >= min(0.01, self.confidence))
