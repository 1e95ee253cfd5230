"""Compare the results with other versions, the float64 reference and a repeat, and say what became of each case."""
