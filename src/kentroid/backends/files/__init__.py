"""Rows in .npy and Parquet files, which may be larger than memory."""
