"""Rows in this process's memory, and the compiled kernels that work on them."""
