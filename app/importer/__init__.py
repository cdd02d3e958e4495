"""A user's file to a typed frame."""
