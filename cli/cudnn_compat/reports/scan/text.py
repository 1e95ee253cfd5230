"""For people: where, what breaks, the line itself, and what to write instead."""

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from cudnn_analyzer.finding import Finding, Report
from cudnn_analyzer.rule import all_rules
from cudnn_compat.reports.scan.summary import summary
from cudnn_compat.terminal import printable

_CONTEXT = 80  # characters shown on each side, on a long line


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _excerpt(found: Finding) -> Text:
    line = found.source.line(found.line)
    first = found.column - 1
    last = first + min(found.end - found.start, 2 * _CONTEXT)
    before = "..." * (first > _CONTEXT) + _shown(line[max(first - _CONTEXT, 0) : first])
    marked, after = (
        _shown(line[first:last]),
        _shown(line[last : last + _CONTEXT]) + "..." * (len(line) > last + _CONTEXT),
    )
    number = f"  {found.line} | "
    return Text.assemble(
        (number, "blue"), before, (marked, "bold"), after, "\n",
        ("| ".rjust(len(number)), "blue"), " " * cell_len(before), ("^" * max(cell_len(marked), 1), "bold red"),
    )  # fmt: skip


def _finding(found: Finding) -> Text:
    place = f"{printable(found.source.display)}:{found.line}:{found.column}"
    colour = "bold yellow" if all_rules()[found.rule].is_note else "bold red"
    return Text.assemble(
        (place, "bold"), ": ", (found.rule, colour), f": {printable(found.message)}\n",
        _excerpt(found), "\n  ", ("help", "bold cyan"), f": {printable(found.instead)}\n",
        ("  shim", "bold cyan"), ": cures it\n" if found.shim_cures else ": does not cure it\n",
    )  # fmt: skip


def write(report: Report) -> None:
    console = Console(soft_wrap=True)
    for found in report.listed:
        console.print(_finding(found))
    for skipped in report.skipped:
        console.print(Text.assemble(("skipped", "bold yellow"), printable(f": {skipped.path}: {skipped.reason}")))
    console.print(Text(summary(report)))
