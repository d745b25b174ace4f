"""Fits a table's prepared rows, or gives new rows the groups of a model."""
