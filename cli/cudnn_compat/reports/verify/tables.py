"""What every report for people says, as plain rows of text."""

from collections import Counter
from typing import NamedTuple

from cudnn_compat.terminal import plural
from cudnn_harness.comparing.blame import failing_cases
from cudnn_harness.comparing.compare import Verdict
from cudnn_harness.comparing.report import Outcome, Report


class Table(NamedTuple):
    title: str
    head: list[str]
    rows: list[list[str]]
    labels: int
    """This many of the first columns hold words. The rest hold numbers."""


def _cell(outcomes: dict[str, Outcome], failed: set[str], operation: str) -> str:
    """Summarise one subject's cases of one operation."""
    cases = [case for case in outcomes if case.startswith(f"{operation}/")]
    counts = Counter(outcomes[case] for case in cases)
    total = counts[Outcome.COMPARED] + counts[Outcome.NOT_COMPARED]
    if failures := len(failed.intersection(cases)):
        return f"{failures} of {total} FAIL"
    if counts[Outcome.NOT_COMPARED]:
        return f"{counts[Outcome.NOT_COMPARED]} of {total} NOT COMPARED"
    return f"{counts[Outcome.COMPARED]} ok" if counts[Outcome.COMPARED] else "-"


def shows_a_problem(cell: str) -> bool:
    return cell.endswith(("FAIL", "NOT COMPARED"))


def by_operation(report: Report) -> Table:
    outcomes = report.outcomes_by_subject
    failed: dict[str, set[str]] = {subject: set() for subject in outcomes}
    for case, check, _ in report.failures():
        failed[check.subject].add(case)
    rows = []
    for operation, count in Counter(case.partition("/")[0] for case in report.cases).items():
        cells = [_cell(outcomes[subject], failed[subject], operation) for subject in outcomes]
        rows.append([operation, str(count), *cells])
    return Table("By operation", ["operation", "cases", *outcomes], rows, 1)


def by_subject(report: Report) -> list[Table]:
    head = ["against", *(verdict.value for verdict in Verdict), "largest error"]
    tables = {check.subject: Table(check.subject, head, [], 1) for check in report.checks}
    for check in report.checks:
        counts = check.counts
        row = [check.against, *(str(counts[verdict]) for verdict in Verdict), f"{check.largest_error:.1e}"]
        tables[check.subject].rows.append(row)
    return list(tables.values())


def _gaps(report: Report) -> list[list[str]]:
    """Return one row for each subject that lacks cases, since a recording may lack a thousand of them."""
    rows = []
    for subject in report.outcomes_by_subject:
        by_reason: dict[str, list[str]] = {}
        for case in report.not_compared(subject):
            found = (c.comparisons[case] for c in report.checks if c.subject == subject and case in c.comparisons)
            by_reason.setdefault(next(found).detail, []).append(case)
        for reason, cases in by_reason.items():
            label = cases[0] if len(cases) == 1 else f"{cases[0]} and {len(cases) - 1} more"
            rows.append([label, subject, "anything", reason])
        if not by_reason and subject in report.subjects_never_compared:
            rows.append(["every case", subject, "anything", "nothing was compared"])
    return rows


def failures(report: Report) -> Table:
    """Return one row for each failing case."""
    rows = [
        [one.case, report.settings.get(one.case, ""), *map("; ".join, (one.wrong_on, one.found, one.right_on))]
        for one in failing_cases(report)
    ]
    return Table("Failures", ["case", "call", "wrong on", "found", "right on"], rows, 5)


def _flags(report: Report) -> list[list[str]]:
    """Return each change once, against the first library that shows it."""
    rows: dict[tuple[str, str, str], list[str]] = {}
    for flag in report.flags:
        found = f"{flag.kind}: {flag.detail}" + (flag.remedy and f"; {flag.remedy}")
        rows.setdefault((flag.case, flag.subject, flag.kind), [flag.case, flag.subject, flag.against, found])
    return list(rows.values())


def other_problems(report: Report) -> list[Table]:
    """Return the gaps and the flags. Each row is a case, a subject, what it was checked against, and the result."""
    head = ["case", "library", "against", "found"]
    titled = ("Not compared", _gaps(report)), ("Flags", _flags(report))
    return [Table(title, head, rows, 4) for title, rows in titled if rows]


def problems(report: Report) -> list[Table]:
    return [table for table in (failures(report), *other_problems(report)) if table.rows]


def last_line(report: Report) -> str:
    counts = report.counts
    line = "Passed: " if report.passed else "Failed: "
    line += ", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome)
    line += f", on {report.gpu}"
    if report.baselined:
        line += f"; the baseline accepts differences in {plural(report.baselined, 'case')}"
    if report.bundled_gaps:
        line += f"; the bundled recording lacks {plural(len(report.bundled_gaps), 'case')}"
    if report.flags:
        line += f"; {plural(len(_flags(report)), 'flag')}"
    return f"{line}."


def advice(report: Report) -> list[str]:
    lines = list(report.notes)
    if report.not_covered:
        lines.append(f"Traced, but not covered: {', '.join(report.not_covered)}.")
    if report.counts[Outcome.NOT_COMPARED] and any(subject.is_recorded for subject in report.subjects):
        lines.append("To compare only what was recorded, give the --cases, --skip or --trace that --record had.")
    elif gaps := [case for case, outcome in report.outcomes.items() if outcome is Outcome.NOT_COMPARED]:
        lines.append(f"A case that is not compared fails the run. To leave one out, add --skip {gaps[0]}")
    cases = [*(case for case, _, _ in report.failures()), *(flag.case for flag in report.flags)]
    if cases and report.command:
        lines.append(f"To run one case again: {report.command} {cases[0]}")
    return lines
