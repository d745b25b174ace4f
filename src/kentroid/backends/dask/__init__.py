"""Rows in a Dask collection, on a cluster or on the local scheduler."""
