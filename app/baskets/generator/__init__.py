"""The default generator: baskets built one item at a time."""
