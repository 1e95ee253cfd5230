"""The analyzer's exceptions."""


class ScanError(Exception):
    """The scan cannot start. The message names the cause."""


class UnanalysableError(Exception):
    """One file cannot be analysed. It is listed as skipped, and the scan goes on."""
