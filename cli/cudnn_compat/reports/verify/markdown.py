"""The report in Markdown, for a CI job's summary."""

import re
from collections.abc import Iterator

from cudnn_compat.reports.verify import tables
from cudnn_compat.terminal import printable
from cudnn_harness.comparing.report import Report

_SHOWN = 100


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$@#!]|:(?=\S)|(?<=www)\.)", r"\\\1", printable(text))


def _table(table: tables.Table) -> Iterator[str]:
    yield f"\n### {_plain(table.title)}\n"
    rule = ["---" if index < table.labels else "---:" for index in range(len(table.head))]
    for row in (map(_plain, table.head), rule, *(map(_plain, row) for row in table.rows[:_SHOWN])):
        yield f"| {' | '.join(row)} |"
    if len(table.rows) > _SHOWN:
        yield f"\nAnd {len(table.rows) - _SHOWN} more."


def render(report: Report) -> str:
    shown = tables.by_operation(report), *tables.problems(report), *tables.by_subject(report)
    head = [
        "## cudnn-compat verify",
        *(f"\n{_plain(line)}" for line in (tables.last_line(report), *tables.advice(report))),
    ]
    return "\n".join([*head, *(line for table in shown for line in _table(table)), ""])
