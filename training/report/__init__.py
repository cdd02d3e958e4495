"""A version's report: one HTML file, made from its manifest."""
