"""Purchase propensity, on arrays."""
