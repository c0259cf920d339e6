"""What our layers must do differently on a GPU."""

import keras


def on_gpu() -> bool:
    """Whether TensorFlow or JAX computes on one. Working in blocks that fit a CPU's cache would leave it idle."""
    if keras.backend.backend() == "jax":
        import jax

        return jax.default_backend() == "gpu"
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return bool(tf.config.get_visible_devices("GPU"))
    return False


def keep_float32_exact() -> None:
    """On recent GPUs, TensorFlow and JAX round a float32 product's factors to 11 bits unless told otherwise.

    Our distances and covariances are small differences of such products. TensorFlow has only this global switch.
    """
    if keras.backend.backend() == "jax":
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")
    elif keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        tf.config.experimental.enable_tensor_float_32_execution(False)
