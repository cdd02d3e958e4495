"""Recognising stored baskets in a file that has no order ids."""
