"""Fitting and judging the default generator."""
