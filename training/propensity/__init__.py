"""Trainers of the propensity models, on arrays."""
