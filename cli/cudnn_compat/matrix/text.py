"""For a terminal."""

import shutil
import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cudnn_compat.matrix import tables
from cudnn_compat.terminal import printable
from cudnn_harness.report import Report

_SHOWN = 40


def _table(table: tables.Table) -> Table:
    shown = Table(title=printable(table.title), title_justify="left", box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1))
    for index, heading in enumerate(table.head):
        stacked = heading.replace("cuDNN ", "").replace(" on ", "\0on ").replace(" ", "\n").replace("\0on\n", "\non ")
        shown.add_column(
            printable(heading) if not index else stacked, justify="right" if index else "left", no_wrap=True
        )
    for row in table.rows:
        shown.add_row(*(Text(printable(cell), "bold red" if "FAIL" in cell else "") for cell in row))
    return shown


def render(report: Report) -> str:
    width = max(shutil.get_terminal_size().columns, 40 + 16 * len(report.subjects), 110)
    console = Console(markup=False, highlight=False, emoji=False, width=width, file=sys.stdout)
    with console.capture() as captured:
        for table in (*tables.by_judge(report), tables.by_operation(report)):
            console.print(_table(table))
    lines = []
    for table in tables.problems(report):
        lines += [f"{table.title}:", *("  {}: {} against {}: {}".format(*row) for row in table.rows[:_SHOWN])]
        lines += [f"  and {len(table.rows) - _SHOWN} more, which --report lists"] * (len(table.rows) > _SHOWN)
    return captured.get() + "".join(
        f"{printable(line)}\n" for line in (*lines, *tables.advice(report), tables.verdict(report))
    )
