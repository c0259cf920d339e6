"""Running an export in its own runtime."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]
OUTPUTS = ["labels", "probabilities"]


def load_export(path: Path) -> Callable[[Arrays], Arrays]:
    """A function from an export's named inputs to its `labels` and `probabilities`."""
    if path.is_dir():
        import tensorflow as tf

        saved = tf.saved_model.load(str(path))
        return lambda inputs: {name: np.asarray(x) for name, x in saved.signatures["serving_default"](**inputs).items()}
    if path.suffix == ".onnx":
        import onnxruntime

        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        return lambda inputs: dict(zip(OUTPUTS, session.run(OUTPUTS, inputs), strict=True))
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(model_content=path.read_bytes()).get_signature_runner()
    return lambda inputs: runner(**inputs)
