"""Lloyd's algorithm, its starts, the search for better optima, and the variants.

They see rows only as `core.Data`, in the working space.
"""
