"""Prove on a GPU that the shim computes what cuDNN 8, cuDNN 9 and a float64 reference compute."""
