"""Decide which fixes are safe, and write them."""
