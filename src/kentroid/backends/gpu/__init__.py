"""Rows on a CUDA device. Only this package imports Torch and Triton, and only on use."""
