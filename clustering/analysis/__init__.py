"""Metrics, profiles and the choice of k."""
