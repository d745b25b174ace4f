"""The public functions, and the results of clustering a table."""
