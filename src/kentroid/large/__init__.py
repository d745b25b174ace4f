"""Rows past memory: in a file, or in a Dask collection. Both are blocks with a map over them."""
