"""Reproductions of the papers and comparisons with peers."""
