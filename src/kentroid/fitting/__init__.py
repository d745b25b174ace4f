"""Whole fits: from a matrix and settings, through the algorithms, to a result in its units."""
