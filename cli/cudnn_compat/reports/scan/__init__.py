"""The ways to print a scan's report. Each module has a ``write``."""
