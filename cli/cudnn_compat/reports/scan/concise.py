"""The report with one line for each finding, for editors and for grep."""

from cudnn_analyzer.finding import Report
from cudnn_compat.terminal import printable


def write(report: Report) -> None:
    for found in report.listed:
        print(printable(f"{found.source.display}:{found.line}:{found.column}: {found.rule}: {found.message}"))
    for skipped in report.skipped:
        print(printable(f"{skipped.path}: skipped: {skipped.reason}"))
