"""The version folder, for any model: write, verify, load."""
