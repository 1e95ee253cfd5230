"""The reports that ``scan`` and ``verify`` print."""
