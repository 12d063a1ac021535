"""LSH-accelerated k-means. Only `options` and `trace` load without Numba."""
