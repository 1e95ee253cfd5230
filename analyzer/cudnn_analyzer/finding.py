"""What a scan reports."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cudnn_analyzer.source import Source


class Fix(NamedTuple):
    start: int
    end: int
    text: str
    is_safe: bool
    """It keeps what the code does on cuDNN 8, and makes it do the same on 9."""

    @classmethod
    def safe(cls, start: int, end: int, text: str) -> "Fix":
        return cls(start, end, text, True)

    @classmethod
    def unsafe(cls, start: int, end: int, text: str) -> "Fix":
        return cls(start, end, text, False)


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
    fix: Fix | None = None
    rule: str = ""
    """Filled in by the scan."""

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    @property
    def code(self) -> str:
        """What stays the same when the line moves, or its file is saved in another way."""
        return "".join(self.source.line(self.line).split()).encode("ascii", "ignore").decode()[:200]


@dataclass(frozen=True, order=True)
class Skipped:
    path: str
    reason: str


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    deprecated: list[Finding] = field(default_factory=list)
    lists_deprecated: bool = False
    baselined: int = 0
    analysed: set[str] = field(default_factory=set)
    rules: list[str] = field(default_factory=list)

    @property
    def listed(self) -> list[Finding]:
        return [*self.deprecated * self.lists_deprecated, *self.findings]
