"""k-medoids: centres that are rows, under any distance."""
