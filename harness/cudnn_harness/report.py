"""What ``verify`` found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cudnn_harness.compare import Comparison, Verdict
from cudnn_harness.subjects import Subject

REFERENCE, REPEAT = "float64 reference", "its own repeat"


@dataclass
class Match:
    """One subject against one judge."""

    subject: str
    judge: str
    comparisons: dict[str, Comparison] = field(default_factory=dict)

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(found.verdict for found in self.comparisons.values())

    @property
    def compared_nothing(self) -> bool:
        return not self.counts.keys() - {Verdict.UNSUPPORTED, Verdict.NOT_COMPARED}

    @property
    def passed(self) -> bool:
        return not self.compared_nothing and not any(verdict.is_failure for verdict in self.counts)

    @property
    def largest_error(self) -> float:
        return max((found.error for found in self.comparisons.values()), default=0)


class Flag(NamedTuple):
    """A change that is not in the numbers."""

    case: str
    subject: str
    judge: str
    kind: Literal["slower", "heuristic changed"]
    detail: str


@dataclass
class Report:
    subjects: list[Subject]
    matches: list[Match]
    flags: list[Flag]
    command: str = ""
    """Followed by a case's name, it runs that case again."""
    fails_if_slower: bool = False
    not_covered: list[str] = field(default_factory=list)
    """The calls of a trace that no case stands for."""

    @property
    def gpu(self) -> str:
        return ", ".join(
            dict.fromkeys(str(s.run.about.get("gpu", "no GPU")) for s in self.subjects if not s.is_bundled)
        )

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(case for match in self.matches for case in match.comparisons))

    @property
    def failing_flags(self) -> list[Flag]:
        return [flag for flag in self.flags if self.fails_if_slower and flag.kind == "slower"]

    @property
    def passed(self) -> bool:
        return bool(self.matches) and all(match.passed for match in self.matches) and not self.failing_flags

    def failures(self) -> Iterator[tuple[str, Match, Comparison]]:
        for match in self.matches:
            yield from ((case, match, found) for case, found in match.comparisons.items() if found.verdict.is_failure)
