"""Joins the store and the models."""
