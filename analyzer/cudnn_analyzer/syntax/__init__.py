"""One view of code in any language: its statements, its choices, its functions, and their expressions."""
