"""A feed's batches in the form that the Keras backend trains from."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras

from keras_pointgraph.datasets.feed import Feed

Passes = Callable[[], Iterator[tuple]]


def pipeline(feed: Feed, epoch: int | None = None, skip: int = 0) -> Any:
    """Each pass over the result is the feed's next epoch, or always this `epoch`, less `skip` batches."""
    epochs = itertools.count() if epoch is None else itertools.repeat(epoch)

    def next_pass() -> Iterator[tuple]:
        return feed.batches(next(epochs), skip)

    if keras.backend.backend() != "tensorflow":
        return _ArrayFeeder(next_pass, feed.steps - skip)
    import tensorflow as tf

    fixed = feed.batch_size if feed.whole_batches else None
    signature = tf.nest.map_structure(
        lambda array: tf.TensorSpec((fixed, *array.shape[1:]), array.dtype), feed.specimen
    )
    batches = tf.data.Dataset.from_generator(_in_own_thread(next_pass), output_signature=signature)
    return untuned(batches.apply(tf.data.experimental.assert_cardinality(feed.steps - skip)).prefetch(2))


def untuned(dataset: Any) -> Any:
    """There is nothing to tune in our tf.data pipelines, and ending a long pass waits up to a minute for the tuner."""
    import tensorflow as tf

    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def _in_own_thread(next_pass: Passes) -> Passes:
    """TensorFlow's threads flush subnormal numbers to zero, under which SciPy's KD-tree recurses until it crashes."""
    sampler = ThreadPoolExecutor(1)
    sampler.submit(int).result()  # a thread inherits that setting from its parent, so it starts here

    def relay() -> Iterator[tuple]:
        batches = next_pass()
        while batch := sampler.submit(next, batches, ()).result():
            yield batch

    return relay


class _ArrayFeeder(keras.utils.PyDataset):
    """Hands out a pass's batches in the order they are drawn, which is already random."""

    def __init__(self, next_pass: Passes, steps: int) -> None:
        super().__init__()
        self.next_pass, self.steps = next_pass, steps
        self.batches: Iterator[tuple] = iter(())

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, index: int) -> tuple:
        if not 0 <= index < self.steps:
            raise IndexError(index)
        batch = next(self.batches, None)
        if batch is None:
            self.batches = self.next_pass()
            batch = next(self.batches)
        return batch

    def on_epoch_begin(self) -> None:
        self.batches = iter(())  # Keras may have peeked at the first batches
