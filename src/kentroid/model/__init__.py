"""A fitted model: its centres, what they say about new rows, and its file."""
