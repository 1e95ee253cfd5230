"""The project that is scanned: its files, settings, build flags and baseline."""
