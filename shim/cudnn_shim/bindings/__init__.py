"""The Python bindings, which turn Python values into the core's C arguments, and its results into Python values."""
