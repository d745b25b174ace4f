"""Places to visit, grouped around a few stops from which to walk."""
