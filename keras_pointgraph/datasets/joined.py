"""Training on the validation clouds too, once the settings are chosen."""

from collections.abc import Iterator

import numpy as np

from keras_pointgraph.datasets.dataset import Dataset, Example

JOINED = ("train", "val")


class JoinedSplits(Dataset):
    """A data set whose only split, "train", holds another's training and validation clouds."""

    def __init__(self, whole: Dataset) -> None:
        self.whole = whole
        self.task, self.class_names, self.categories = whole.task, whole.class_names, whole.categories
        self.up, self.unit, self.class_weights = whole.up, whole.unit, whole.class_weights
        self.sizes = {"train": sum(whole.sizes.get(name, 0) for name in JOINED)}

    def _examples(self, split: str, seed: int | None) -> Iterator[Example]:
        sources = {name: self.whole.examples(name, seed) for name in JOINED if self.whole.sizes.get(name)}
        turns = np.repeat(list(sources), [self.whole.sizes[name] for name in sources])
        for name in turns if seed is None else np.random.default_rng(seed).permutation(turns):
            yield next(sources[name])
