"""Triton kernels: tensors in, tensors out.

Each is compiled for a number of columns, `D`, and serves any number of rows and centres.
"""
