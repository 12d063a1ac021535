"""Files, addresses and frames, read into typed tables."""
