"""Make the fixes of a scan, or work out what they would be."""

from collections.abc import Callable, Sequence

from cudnn_analyzer.finding import Report, Skipped
from cudnn_analyzer.fixes.rewrite import Rewrite, rewrites

_MOST_PASSES = 5


def planned_rewrites(report: Report, scanned: Sequence[str], allow_unsafe: bool) -> list[Rewrite]:
    """Return the rewrites that would be made. A file that would be left alone is added to the report as skipped."""
    planned = []
    for change in rewrites(report.findings, allow_unsafe):
        try:
            change.check(scanned)
            planned.append(change)
        except OSError as error:
            report.skipped.append(Skipped(change.source.display, f"not fixed: {error.strerror}"))
    return planned


def apply_fixes(scan: Callable[[], Report], scanned: Sequence[str], allow_unsafe: bool) -> tuple[Report, int]:
    """Fix and scan again until no fix is left, since one can uncover another. Return the last report, and the edits."""
    report = scan()
    edits = 0
    failures: dict[str, str] = {}
    for _ in range(_MOST_PASSES):
        changes = [
            change for change in rewrites(report.findings, allow_unsafe) if change.source.display not in failures
        ]
        if not changes:
            break
        for change in changes:
            try:
                change.save(scanned)
                edits += change.edits
            except OSError as error:
                failures[change.source.display] = f"not fixed: {error.strerror}"
        report = scan()
    report.skipped += (Skipped(*failure) for failure in failures.items())
    return report, edits
