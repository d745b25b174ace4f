"""What each group is like, in the file's own terms."""
