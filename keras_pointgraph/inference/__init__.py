"""Labelling users' clouds, and exporting a model to do so elsewhere."""
