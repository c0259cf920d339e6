"""What every network shares: the input spec, the preparation of points, and default compilation."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from keras_pointgraph import augmentation as augmentations
from keras_pointgraph import losses, metrics
from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.layers import NormalizePoints, PointDense
from keras_pointgraph.layers.base import constructor_arguments
from keras_pointgraph.layers.point_ops import Tensor, loop_free
from keras_pointgraph.models.batches import Prepared, checked, named_channels
from keras_pointgraph.processor import cpu_has_bfloat16
from keras_pointgraph.spec import InputSpec, categories_of

SpecLike = InputSpec | Mapping[str, Any] | None
AugmentationOptions = Mapping[str, Mapping[str, Any]] | None
CHANNELS_BY_WIDTH = {0: (), 3: ("normals",), 6: ("colors", "position")}


class PointModel(keras.Model):
    """A network that takes a dict of batched arrays and returns float32 logits.

    `points` (B, N, 3); `features` (B, N, num_features) unless that is 0; `category` (B,) if the model has categories,
    -1 for unknown; optionally `mask` (B, N), `neighbors` (B, N, K), and `support` (B, M, 3), further points that only
    feed the surface features.

    A subclass makes its layers, names the last one `output_layer`, implements `logits`, and calls `finish`.
    """

    output_layer: PointDense
    runner: Any = None  # `predict` keeps its traced function here
    num_categories = 0
    takes_category = False
    neighbor_count = 0  # how many nearest neighbours `neighbors` should hold; 0 if none are used

    def __init__(
        self,
        num_classes: int,
        num_features: int,
        spec: SpecLike,
        default_spec: Mapping[str, Any],
        augmentation: AugmentationOptions,
        **kwargs: Any,
    ) -> None:
        super().__init__(autocast=False, **kwargs)  # coordinates stay float32 under mixed precision
        if not isinstance(spec, InputSpec):
            numbered = [f"class {index}" for index in range(num_classes)]
            defaults = {"class_names": numbered, "channels": CHANNELS_BY_WIDTH.get(num_features, ()), **default_spec}
            spec = InputSpec(**{**defaults, **(spec or {})})
        if len(spec.class_names) != num_classes:
            raise InputError(f"`num_classes` is {num_classes}, but the spec names {len(spec.class_names)} classes.")
        if spec.channels and 3 * len(spec.channels) != num_features:
            raise InputError(f"`num_features` is {num_features}, but the spec's channels are {list(spec.channels)}.")
        if spec.heading and "normals" in spec.channels:
            raise InputError("A standard heading would turn the points but not their normals. Choose one of the two.")
        self.num_classes, self.num_features, self.spec = num_classes, num_features, spec
        self.augmentation = {name: dict(options) for name, options in (augmentation or {}).items()}
        for name in self.augmentation.keys() - augmentations.BY_NAME.keys():
            raise unknown_name("augmentation", name, augmentations.BY_NAME)
        self.augmenters = [augmentations.BY_NAME[name](**self.augmentation[name]) for name in sorted(self.augmentation)]
        self.normalize = NormalizePoints(spec.normalization, spec.heading, dtype="float32", name="normalize")

    def finish(self) -> None:
        """Mark the model built. Subclasses build their layers from known widths, so nothing is traced."""
        self.built = True

    def unit(self, inputs: int, units: int, name: str, context: int = 0, **options: Any) -> PointDense:
        """A built pointwise layer."""
        layer = PointDense(units, dtype=self.dtype_policy, name=name, **options)
        layer.build((None, None, inputs), (None, 1, context) if context else None)
        return layer

    def logits(self, batch: Prepared, training: bool | None) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Mapping[str, Tensor], training: bool | None = None) -> Tensor:
        return ops.cast(self.logits(self.prepare(inputs, training), training), "float32")

    def input_signature(self) -> dict[str, keras.InputSpec]:
        """The entries that every call needs."""
        shapes = {"points": ((None, None, 3), "float32")}
        shapes |= {"features": ((None, None, self.num_features), "float32")} if self.num_features else {}
        signature = {name: keras.InputSpec(dtype, shape, name=name) for name, (shape, dtype) in shapes.items()}
        return signature | (
            {"category": keras.InputSpec("int32", (None,), name="category")} if self.takes_category else {}
        )

    def prepare(self, inputs: Mapping[str, Tensor], training: bool | None = None) -> Prepared:
        """Check a batch, turn it so that z is up, augment it in training, and normalise it."""
        inputs = checked(inputs, self.input_signature())
        mask, channels = inputs.get("mask"), self.spec.channels or (("features",) if self.num_features else ())
        batch = named_channels(inputs, channels, self.spec.up)
        if self.takes_category:
            batch["category"] = ops.reshape(ops.cast(inputs["category"], "int32"), (-1,))
        if training:
            for augmenter in self.augmenters:
                batch = augmenter(batch, training=True)
        if "support" in batch:
            support = self.normalize(ops.concatenate([batch["points"], batch["support"]], axis=1))
            points = support[:, : ops.shape(batch["points"])[1]]
        else:
            support, points = None, self.normalize(batch["points"], mask=mask)
        features = [batch[name] - 0.5 if name == "colors" else batch[name] for name in channels]
        return Prepared(points, features, support, batch.get("category"), inputs.get("neighbors"), mask)

    def category_index(self, category: str | int) -> int:
        """The number of a category given by name or by number."""
        names = [name.lower() for name in self.spec.categories]
        if not names and not self.takes_category:
            raise InputError("This model has no categories. Leave `category` out.")
        if isinstance(category, int | np.integer) and 0 <= category < (len(names) or self.num_categories):
            return int(category)
        if str(category).lower() not in names:
            raise unknown_name("category", category, self.spec.categories or map(str, range(self.num_categories)))
        return names.index(str(category).lower())

    def require_named_channels(self) -> None:
        """Points can be prepared for a model only if its spec says what `features` holds."""
        if self.num_features and not self.spec.channels:
            raise InputError("Name the model's features, for example with spec={'channels': ['colors']}.")

    @property
    def is_wide(self) -> bool:
        """Whether arithmetic bounds its speed. Narrow networks wait for memory instead."""
        return self.count_params() >= 1_000_000

    @property
    def wants_xla(self) -> bool:
        """Whether XLA repays its compilation within a few steps.

        It fuses the work on edges. Matrix products are faster without it on a CPU with bfloat16 instructions, where
        TensorFlow hands them to oneDNN.
        """
        slow_products = self.dtype_policy.name == "float32" and not cpu_has_bfloat16()
        return self.is_wide and (self.neighbor_count > 0 or slow_products)

    def default_metrics(self) -> list[keras.metrics.Metric]:
        """Accuracy, then the task's own scores; the last is the one to choose checkpoints by."""
        spec = self.spec
        if spec.task == "parts":
            scores = [
                kind(spec.class_names, spec.categories) for kind in (metrics.ClassMeanIoU, metrics.InstanceMeanIoU)
            ]
        else:
            scores = [metrics.MeanIoU(self.num_classes)] if spec.task == "scene" else []
        return [metrics.Accuracy(), *scores]

    def compile(self, optimizer: Any = "adamw", loss: Any = None, *args: Any, **kwargs: Any) -> None:
        """As in Keras, with the task's loss and metrics unless others are given.

        On one device, XLA is the default for a network that `wants_xla`.
        """
        replicated = hasattr(self.output_layer.kernel.value, "distribute_strategy")
        if self.wants_xla and not replicated and len(args) < 6:
            kwargs.setdefault("jit_compile", keras.backend.backend() == "tensorflow" or "auto")
        if len(args) < 2 and kwargs.get("metrics") is None:
            kwargs["metrics"] = self.default_metrics()
        super().compile(optimizer, losses.PointCrossentropy() if loss is None else loss, *args, **kwargs)

    def compile_from_config(self, config: Mapping[str, Any]) -> None:
        """Keras leaves this to a model with its own `compile`. It brings back the saved optimiser's state."""
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As in Keras, without its warning that a tf.data pipeline does its own shuffling."""
        if hasattr(x, "element_spec"):
            kwargs.setdefault("shuffle", False)
        return super().fit(x, *args, **kwargs)

    def export(self, filepath: Any, format: str = "tf_saved_model", *args: Any, **kwargs: Any) -> Any:
        """As in Keras, with the batch size and the point count left free. See also `kpg.export`."""
        if len(args) < 2 and kwargs.get("input_signature") is None:
            kwargs["input_signature"] = [self.input_signature()]
        with loop_free():
            return super().export(filepath, format, *args, **kwargs)

    def get_config(self) -> dict[str, Any]:
        shared = {"name": self.name, "trainable": self.trainable, "dtype": self.dtype_policy.name}
        return {**shared, **constructor_arguments(self), "spec": self.spec.to_dict()}

    @classmethod
    def from_config(cls, config: Mapping[str, Any], custom_objects: Any = None) -> Self:
        return cls(**config)

    def get_build_config(self) -> None:
        return None

    def named_weights(self) -> dict[str, keras.Variable]:
        """Each weight under its layer's name and its place in that layer."""
        return {f"{layer.name}.{i}": weight for layer in self.layers for i, weight in enumerate(layer.weights)}

    def with_config(self, **changes: Any) -> Self:
        """A copy with other constructor arguments. Weights whose shapes are unchanged keep their values."""
        copy = self.from_config({**self.get_config(), **changes})
        trained = self.named_weights()
        for name, weight in copy.named_weights().items():
            if name in trained and trained[name].shape == weight.shape:
                weight.assign(keras.ops.convert_to_numpy(trained[name]))
        return copy

    def with_classes(self, class_names: Sequence[str]) -> Self:
        """A copy with the same body and a new output layer, in which classes of the same name keep their weights."""
        names = tuple(map(str, class_names))
        categories = categories_of(names) if self.spec.task == "parts" else ()
        spec = dataclasses.replace(self.spec, class_names=names, categories=categories)
        copy = self.with_config(num_classes=len(names), spec=spec, **self.changes_for_categories(categories))
        kernel, bias = (np.zeros(weight.shape, "float32") for weight in copy.output_layer.weights)
        old_kernel, old_bias = self.output_layer.get_weights()
        for new, name in enumerate(names):
            if name in self.spec.class_names:
                old = self.spec.class_names.index(name)
                kernel[:, new], bias[new] = old_kernel[:, old], old_bias[old]
        copy.output_layer.set_weights([kernel, bias])
        return copy

    def changes_for_categories(self, categories: tuple[str, ...]) -> dict[str, Any]:
        """The constructor arguments that let this body serve other categories."""
        return {}

    def freeze_body(self) -> None:
        """Leave only the output layer trainable. `model.trainable = True` undoes it."""
        for layer in self.layers:
            layer.trainable = layer is self.output_layer

    def with_spec(self, **changes: Any) -> Self:
        """A copy whose input spec has these changes, for example `voxel=0.05`."""
        return self.with_config(spec=dataclasses.replace(self.spec, **changes))


def require_servable(model: object) -> None:
    """Refuse what `predict` and `export` cannot prepare points for."""
    if not isinstance(model, PointModel):
        raise InputError(f"The first argument must be a model from zoo.load or kpg.models, not {type(model).__name__}.")
    model.require_named_channels()
