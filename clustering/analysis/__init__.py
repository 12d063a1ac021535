"""Metrics, profiles and the choice of k. `job` writes a result folder; `result` reads it without loading Numba."""
