"""Labelling new rows with a model: here, or as one query in a database."""
