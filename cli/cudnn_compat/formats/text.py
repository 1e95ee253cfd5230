"""For people: where, what breaks, the line itself, and what to write instead."""

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from cudnn_analyzer.finding import Finding, Report
from cudnn_compat.terminal import plural, printable

_CONTEXT = 80  # characters shown on each side, on a long line


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _excerpt(found: Finding) -> Text:
    line, first = found.source.line(found.line), found.column - 1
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
    return Text.assemble(
        (place, "bold"), ": ", (found.rule, "bold red"), f": {printable(found.message)}\n",
        _excerpt(found), "\n  ", ("help", "bold cyan"), f": {printable(found.instead)}\n",
    )  # fmt: skip


def _summary(report: Report) -> str:
    if not report.findings:
        return f"Nothing found in {plural(report.files - len(report.skipped), 'file')}."
    files = len({found.source for found in report.findings})
    lines = [f"{plural(len(report.findings), 'finding')} in {plural(files, 'file')}."]
    if cured := sum(found.shim_cures for found in report.findings):
        lines.append(f"The shim cures {cured} with no edit: add $(cudnn-compat flags) to the compiler's command.")
    return "\n".join([*lines, f"To port by hand, start with: cudnn-compat explain {report.findings[0].symbol}"])


def write(report: Report) -> None:
    console = Console(soft_wrap=True)
    for found in report.findings:
        console.print(_finding(found))
    for skipped in report.skipped:
        console.print(Text.assemble(("skipped", "bold yellow"), printable(f": {skipped.path}: {skipped.reason}")))
    console.print(Text(_summary(report)))
