"""The fast path for person-by-item models: all persons move at once, then all items."""
