"""The report for a terminal."""

import re
import shutil
import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cudnn_compat.reports.verify import tables
from cudnn_compat.terminal import printable
from cudnn_harness.comparing.report import Report

_SHOWN = 40


def _table(table: tables.Table) -> Table:
    shown = Table(title=printable(table.title), title_justify="left", box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1))
    for index, heading in enumerate(table.head):
        if index == 0:
            shown.add_column(printable(heading), no_wrap=True)
        else:
            # Each word gets a line, which keeps the column narrow. A version stays beside the word "on".
            words = re.split("(?<! on) ", heading.replace("cuDNN ", ""))
            shown.add_column("\n".join(words), justify="right", no_wrap=True)
    for row in table.rows:
        shown.add_row(*(Text(printable(cell), "bold red" if tables.shows_a_problem(cell) else "") for cell in row))
    return shown


def _entry(table: tables.Table, row: list[str]) -> list[str]:
    """Return a row as lines. A failure has too much to say for one."""
    if table.title != "Failures":
        return ["  {}: {} against {}: {}".format(*row)]
    labelled = zip(table.head[1:], row[1:], strict=True)
    return [f"  {row[0]}", *(f"    {heading}: {cell}" for heading, cell in labelled if cell)]


def render(report: Report) -> str:
    width = max(shutil.get_terminal_size().columns, 40 + 16 * len(report.subjects), 110)
    console = Console(markup=False, highlight=False, emoji=False, width=width, file=sys.stdout)
    with console.capture() as captured:
        for table in (*tables.by_subject(report), tables.by_operation(report)):
            console.print(_table(table))
    lines = []
    for table in tables.problems(report):
        lines += [f"{table.title}:", *(line for row in table.rows[:_SHOWN] for line in _entry(table, row))]
        if len(table.rows) > _SHOWN:
            lines.append(f"  and {len(table.rows) - _SHOWN} more, which --report lists")
    lines += [*tables.advice(report), tables.last_line(report)]
    return re.sub(r"(?m) +$", "", captured.get()) + "".join(f"{printable(line)}\n" for line in lines)
