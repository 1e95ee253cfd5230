"""The cuDNN modules of CuPy 13.6, for CuPy 14. Only ``finder`` may be imported without CuPy."""
