"""The operations that ``verify`` covers. Each has its cases, its float64 reference, and its calls into cuDNN."""
