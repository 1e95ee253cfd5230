"""Python, Starlark and Cython, through the standard ``ast``."""
