"""Running NumPy clouds of any size through a model, with a bounded number of traces."""

from collections.abc import Sequence

import keras
import numpy as np

from keras_pointgraph.geometry.neighbors import neighbors_of_each
from keras_pointgraph.geometry.surface import Surface
from keras_pointgraph.inference.serving import Serving
from keras_pointgraph.models import PointModel

BUCKET = 256  # JAX compiles for each shape, so there clouds are padded to multiples of this


class Runner:
    """Keeps one model's traced function. It is no Keras object, so the model that holds it does not save it."""

    def __init__(self, model: PointModel) -> None:
        self.serving = Serving(model)
        self.bucket = BUCKET if keras.backend.backend() == "jax" else 1
        if self.bucket == 1:  # TensorFlow's plain graphs take any size; XLA's do not
            self.serving.jit_compile = False

    @classmethod
    def of(cls, model: PointModel) -> Runner:
        if model.runner is None:
            model.runner = cls(model)
        return model.runner

    def probabilities(self, clouds: Sequence[Surface], category: int = -1) -> list[np.ndarray]:
        """For each cloud, (N, classes), or (classes,) from a classifier."""
        model, counts = self.serving.network, np.array([len(cloud) for cloud in clouds])
        size = -(-counts.max() // self.bucket) * self.bucket

        def stack(arrays: Sequence[np.ndarray]) -> np.ndarray:
            return np.stack([np.pad(array, ((0, size - len(array)), (0, 0))) for array in arrays])

        points = [(cloud.points - cloud.points[0]).astype(np.float32) for cloud in clouds]
        inputs = {"points": stack(points), "category": np.full(len(clouds), category, np.int32)}
        if model.num_features:
            inputs["features"] = stack([cloud.features for cloud in clouds])
        if model.neighbor_count:
            inputs["neighbors"] = stack(neighbors_of_each(points, model.neighbor_count))
        if self.bucket > 1 or counts.min() < size:
            inputs["mask"] = np.arange(size) < counts[:, None]
        outputs = self.serving.predict_on_batch(inputs)["probabilities"]
        return [output[:count] if output.ndim == 2 else output for output, count in zip(outputs, counts, strict=True)]
