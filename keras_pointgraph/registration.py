"""After `import keras_pointgraph`, Keras finds our classes in a .keras file, though neither has been imported yet."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

SAVED_CLASSES = {
    "augmentation": "RandomColors RandomJitter RandomTransform RandomUnknownCategory",
    "layers": "AdaptiveChebConv EdgeConv KNNGraph NetVLAD NormalizePoints PS2Encoder PointDense SurfaceFeatures",
    "losses": "PointCrossentropy",
    "metrics": "Accuracy ClassMeanIoU InstanceMeanIoU MeanIoU",
    "models": "PS2Net PointGraphSegmenter RGCNNClassifier RGCNNSegmenter",
}


@dataclass
class _Deferred:
    """Stands in for a class until its module is imported and registers the real one."""

    module: str
    name: str

    def from_config(self, config: dict[str, Any]) -> Any:
        return getattr(importlib.import_module(f"keras_pointgraph.{self.module}"), self.name).from_config(config)


def _announce(keras: ModuleType) -> None:
    for module, names in SAVED_CLASSES.items():
        for name in names.split():
            keras.saving.get_custom_objects().setdefault(f"keras_pointgraph>{name}", _Deferred(module, name))


class _KerasWatcher:
    """An import finder that leaves the finding to the others, and announces our classes once Keras has loaded."""

    searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "keras" or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_announce(module: ModuleType) -> None:
                execute(module)
                _announce(module)

            spec.loader.exec_module = execute_and_announce  # type: ignore[method-assign]
        return spec


def announce_to_keras() -> None:
    if "keras" in sys.modules:
        _announce(sys.modules["keras"])
    else:
        sys.meta_path.insert(0, _KerasWatcher())
