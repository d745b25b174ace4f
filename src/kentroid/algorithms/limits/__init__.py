"""Limits on the clusters' sizes."""
