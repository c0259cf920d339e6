"""TFDS builders for the public data sets. Each converts a local folder or archive once."""
