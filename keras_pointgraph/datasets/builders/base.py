"""What the builders share: one record format, and the `Dataset` that streams it."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from keras_pointgraph.datasets.dataset import Dataset, Example
from keras_pointgraph.datasets.pipelines import untuned
from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud

Loaders = dict[str, Callable[[], Example]]  # by a name that is unique in the data set

# TFDS warns about its own use of a deprecated name, several times for every data set.
logging.getLogger("absl").addFilter(lambda record: ".dtype` is deprecated" not in record.getMessage())


class CloudBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A subclass names its classes and finds its files."""

    VERSION = tfds.core.Version("1.0.0")
    task: ClassVar[str]
    class_names: ClassVar[tuple[str, ...]]
    categories: ClassVar[tuple[str, ...]] = ()
    up: ClassVar[str] = "z"
    layouts: ClassVar[str]  # what the folder should hold, for the error when it does not

    def __init__(self, *, source: Callable[[], Path], **kwargs: Any) -> None:
        self.source = source  # called only if there is something to convert
        super().__init__(**kwargs)

    def find(self, folder: Path) -> dict[str, Loaders]:
        """The examples of each stored split."""
        raise NotImplementedError

    def split_names(self, **options: Any) -> dict[str, str]:
        """The TFDS expression for each of train, val and test."""
        if options:
            raise InputError(f"{self.name} takes no option {next(iter(options))!r}.")
        return {name: name for name in self.info.splits}

    def held_out(self, stored: list[str]) -> dict[str, str]:
        """Cut these stored splits, whose order is a fixed shuffle, into train and a twentieth for val."""
        sizes = {name: self.info.splits[name].num_examples for name in stored}
        cuts = {name: min(-(-size // 20), size - 1) for name, size in sizes.items()}
        expressions = {
            "train": "+".join(f"{name}[{cut}:]" for name, cut in cuts.items()),
            "val": "+".join(f"{name}[:{cut}]" for name, cut in cuts.items() if cut),
        }
        return {split: text for split, text in expressions.items() if text}

    def _info(self) -> tfds.core.DatasetInfo:
        def array(dtype: type, *row: int) -> tfds.features.Tensor:
            return tfds.features.Tensor(shape=(None, *row), dtype=dtype, encoding=tfds.features.Encoding.BYTES)

        features = {"points": array(np.float32, 3), "normals": array(np.float32, 3), "colors": array(np.uint8, 3)}
        features |= {"labels": array(np.int8), "group": np.int32, "name": tfds.features.Text()}
        return tfds.core.DatasetInfo(
            builder=self, description=self.__doc__, features=tfds.features.FeaturesDict(features)
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        folder = self.source()
        splits = {split: loaders for split, loaders in self.find(folder).items() if loaders}
        if not splits:
            raise InputError(f"{folder} does not look like {self.name}. It should hold {self.layouts}.")
        return {split: self._generate_examples(loaders) for split, loaders in splits.items()}

    def _generate_examples(self, loaders: Loaders) -> Iterator[tuple[str, dict[str, Any]]]:
        absent = np.empty((0, 3))
        for name, load in loaders.items():
            example = load()
            cloud = example.cloud
            record = {
                "points": cloud.points.astype(np.float32),
                "normals": (absent if cloud.normals is None else cloud.normals).astype(np.float32),
                "colors": (absent if cloud.colors is None else np.round(255 * cloud.colors)).astype(np.uint8),
                "labels": (absent[:, 0] if cloud.labels is None else cloud.labels).astype(np.int8),
            }
            yield name, {**record, "group": example.group, "name": name}


class Converted(Dataset):
    """A prepared builder's records."""

    def __init__(self, builder: CloudBuilder, **options: Any) -> None:
        self.builder, self.task, self.up = builder, builder.task, builder.up
        self.class_names, self.categories = builder.class_names, builder.categories
        self.expressions = builder.split_names(**options)
        self.sizes = {split: builder.info.splits[text].num_examples for split, text in self.expressions.items()}

    def _examples(self, split: str, seed: int | None) -> Iterator[Example]:
        config = tfds.ReadConfig(shuffle_seed=seed, try_autocache=False, interleave_cycle_length=2)
        records = self.builder.as_dataset(self.expressions[split], shuffle_files=seed is not None, read_config=config)
        for record in untuned(records).as_numpy_iterator():
            stored = {name: record[name] for name in ("points", "normals", "colors", "labels") if len(record[name])}
            if "colors" in stored:
                stored["colors"] = stored["colors"] / np.float32(255)
            yield Example(PointCloud(**stored, path=Path(record["name"].decode())), int(record["group"]))
