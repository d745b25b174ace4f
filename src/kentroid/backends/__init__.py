"""Where rows are worked on. Each folder implements `core.store.Store`, and knows no algorithm."""
