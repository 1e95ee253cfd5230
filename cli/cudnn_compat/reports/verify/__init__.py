"""The reports of ``verify``, one format a module. Each has ``render(report) -> str``."""
