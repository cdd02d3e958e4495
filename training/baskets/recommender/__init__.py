"""Fits the default recommender."""
