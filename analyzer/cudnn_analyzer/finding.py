"""What a scan reports."""

from dataclasses import dataclass, field

from cudnn_analyzer.source import Source


@dataclass(frozen=True)
class Finding:
    source: Source
    start: int
    end: int
    symbol: str
    message: str
    """What breaks."""
    instead: str
    """What to write or do instead."""
    shim_cures: bool = False
    rule: str = ""
    """Filled in by the scan."""

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]


@dataclass(frozen=True, order=True)
class Skipped:
    path: str
    reason: str


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    files: int = 0
