"""One operation a module: its cases, its float64 reference, and its calls."""
