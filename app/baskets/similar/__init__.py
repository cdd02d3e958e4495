"""Which items a shopper might take instead of each other."""
