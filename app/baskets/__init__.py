"""Basket completion and generation, on arrays."""
