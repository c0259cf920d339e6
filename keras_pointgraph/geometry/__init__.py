"""Point clouds, sampling, neighbours and tiling, in NumPy and SciPy."""
