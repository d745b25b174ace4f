"""Plumbing that knows nothing of k-means: threads, safe writes, progress and wording."""
