"""What every report for people says, as plain rows of text."""

from collections import Counter
from typing import NamedTuple

from cudnn_compat.terminal import plural
from cudnn_harness.compare import Verdict
from cudnn_harness.report import Report


class Table(NamedTuple):
    title: str
    head: list[str]
    rows: list[list[str]]
    labels: int
    """How many of the first columns hold words. The rest hold numbers."""


def _cell(verdicts: list[set[Verdict]]) -> str:
    failed = sum(any(verdict.is_failure for verdict in found) for found in verdicts)
    ran = sum(bool(found - {Verdict.UNSUPPORTED, Verdict.NOT_COMPARED}) for found in verdicts)
    return f"{failed} of {ran} FAIL" if failed else f"{ran} ok" if ran else "-"


def by_operation(report: Report) -> Table:
    verdicts: dict[str, dict[str, set[Verdict]]] = {}
    for match in report.matches:
        for case, found in match.comparisons.items():
            verdicts.setdefault(match.subject, {}).setdefault(case, set()).add(found.verdict)
    rows = [
        [
            name,
            str(count),
            *(_cell([v for case, v in cases.items() if case.startswith(f"{name}/")]) for cases in verdicts.values()),
        ]
        for name, count in Counter(case.partition("/")[0] for case in report.cases).items()
    ]
    return Table("By operation", ["operation", "cases", *verdicts], rows, 1)


def by_judge(report: Report) -> list[Table]:
    head = ["against", *(verdict.value for verdict in Verdict), "largest error"]
    tables = {match.subject: Table(match.subject, head, [], 1) for match in report.matches}
    for match in report.matches:
        counts = match.counts
        tables[match.subject].rows.append(
            [match.judge, *(str(counts[v]) for v in Verdict), f"{match.largest_error:.1e}"]
        )
    return list(tables.values())


def problems(report: Report) -> list[Table]:
    """Each row is a case, a subject, a judge and what was found."""
    head = ["case", "subject", "against", "found"]
    failures = [[case, match.subject, match.judge, str(found)] for case, match, found in report.failures()]
    failures += [
        ["every case", m.subject, m.judge, "nothing was compared"] for m in report.matches if m.compared_nothing
    ]
    flags = [[flag.case, flag.subject, flag.judge, f"{flag.kind}: {flag.detail}"] for flag in report.flags]
    return [Table(title, head, rows, 4) for title, rows in (("Failures", failures), ("Flags", flags)) if rows]


def verdict(report: Report) -> str:
    flags = f", with {plural(len(report.flags), 'flag')}" * bool(report.flags)
    return f"{'Passed' if report.passed else 'Failed'}: {plural(len(report.cases), 'case')} on {report.gpu}{flags}."


def advice(report: Report) -> list[str]:
    lines = [f"Traced, but not covered: {', '.join(report.not_covered)}."] * bool(report.not_covered)
    cases = [*(case for case, _, _ in report.failures()), *(flag.case for flag in report.flags)]
    return lines + [f"To run one case again: {report.command} {case}" for case in cases[:1]]
