"""The harness's exception."""


class HarnessError(RuntimeError):
    """The comparison could not be made. The message names the cause."""
