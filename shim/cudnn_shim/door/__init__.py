"""The Python door: turns Python values into the C arguments of the core, and its results back."""
