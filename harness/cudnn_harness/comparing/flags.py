"""Find the changes between versions that are not in the numbers: time, and the heuristic's choice."""

from collections.abc import Iterator, Sequence

from cudnn_harness.comparing.checks import versions_to_compare
from cudnn_harness.comparing.report import Flag
from cudnn_harness.operations.common.operation import Case
from cudnn_harness.running.subjects import Subject

_NOTICEABLE_SECONDS = 25e-6


def _between(case: Case, subject: Subject, other: Subject, slowdown: float) -> Iterator[Flag]:
    new = subject.run.results.get(case.name)
    old = other.run.results.get(case.name)
    if not new or not old or new.failure or old.failure:
        return
    if new.algorithm != old.algorithm:
        yield Flag(case.name, subject.name, other.name, "heuristic changed", f"{old.algorithm} to {new.algorithm}")
    if old.seconds and new.seconds > max(old.seconds * slowdown, old.seconds + _NOTICEABLE_SECONDS):
        detail = f"{new.seconds / old.seconds:.1f} times, {old.seconds * 1e6:.0f} to {new.seconds * 1e6:.0f} µs"
        yield Flag(case.name, subject.name, other.name, "slower", detail)


def find_flags(cases: Sequence[Case], subjects: Sequence[Subject], slowdown: float) -> Iterator[Flag]:
    """Yield the flags. Both time and the heuristic depend on the GPU, so only runs on one model are compared."""
    for subject in subjects:
        for other in [subject.base] if subject.base else versions_to_compare(subject, subjects):
            if other.is_bundled or other.gpu != subject.gpu:
                continue
            for case in cases:
                yield from _between(case, subject, other, slowdown)
