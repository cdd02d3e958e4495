"""Trainers of the baskets model, on arrays."""
