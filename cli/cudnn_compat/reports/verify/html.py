"""The report as one page that needs no other file and no script."""

from collections.abc import Iterator
from html import escape

from cudnn_compat.reports.verify import tables
from cudnn_compat.reports.verify.plots import COLOURS, plot
from cudnn_compat.terminal import printable
from cudnn_harness.comparing.compare import Verdict
from cudnn_harness.comparing.report import REFERENCE, Report

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>cudnn-compat verify</title><style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 1050px; margin: 2em auto; padding: 0 1em; }
h4 { margin: .6em 0 0; font-weight: normal; } p { overflow-wrap: anywhere; }
.scroll { overflow: auto; max-height: 26em; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .7em; border-bottom: 1px solid #8884; text-align: left; } .number { text-align: right; }
.good { color: #11863b; } .bad { color: #d92d20; font-weight: bold; }
.legend { position: sticky; top: 0; background: Canvas; padding: .4em 0; }
label { margin-right: 1em; display: inline-block; }
svg text { font-size: 12px; fill: currentColor; } svg path { stroke: #8884; } circle { opacity: .8; }
"""


def _text(text: str) -> str:
    return escape(printable(text))


def _table(table: tables.Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        html = "<tr>"
        for column, cell in enumerate(cells):
            classes = ["number"] if column >= table.labels else []
            if tables.shows_a_problem(cell):
                classes.append("bad")
            html += f'<{tag} class="{" ".join(classes)}">{_text(cell)}</{tag}>'
        return html

    rows = "\n".join([row("th", table.head), *(row("td", cells) for cells in table.rows)])
    return f'<h3>{_text(table.title)}</h3><div class="scroll"><table>{rows}</table></div>'


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:.0f} µs" if seconds < 9.995e-4 else f"{seconds * 1e3:.4g} ms"


def _error(error: float) -> str:
    if error >= 0.1 or not error:
        return f"{error:.2g}"
    return f"{error:.1e}".replace(".0e", "e")


def _plots(report: Report) -> Iterator[str]:
    measured = (Verdict.IDENTICAL, Verdict.WITHIN_TOLERANCE, Verdict.DIFFERENT)
    errors = {
        check.subject: {case: found.error for case, found in check.comparisons.items() if found.verdict in measured}
        for check in report.checks
        if check.against == REFERENCE
    }
    results = {subject.name: subject.run.results for subject in report.subjects}
    times = {name: {case: r.seconds for case, r in results[name].items() if r.seconds} for name in errors}
    yield "<h2>Error and time</h2><p>Each dot is a case. Point at it for its name and value.</p><div class=legend>"
    for number, name in enumerate(errors):
        yield f"<style>body:has(#s{number}:not(:checked)) .s{number} {{ display: none; }}</style>"
        colour = COLOURS[number % len(COLOURS)]
        box = f'<input type="checkbox" id="s{number}" style="accent-color: {colour}" checked>'
        yield f"<label>{box} {_text(name)}</label>"
    yield "</div>"
    for operation in dict.fromkeys(case.partition("/")[0] for case in report.cases):
        cases = [case for case in report.cases if case.startswith(f"{operation}/")]
        yield f"<h3>{operation}</h3>"
        yield plot("Relative error against float64", cases, errors, _error)
        yield plot("Time", cases, times, _duration)


def render(report: Report) -> str:
    parts = [
        f"{_HEAD}</style><h1>cudnn-compat verify</h1>",
        f'<p class="{"good" if report.passed else "bad"}">{_text(tables.last_line(report))}</p>',
        *(f"<p>{_text(line)}</p>" for line in tables.advice(report)),
        *map(_table, (tables.by_operation(report), *tables.problems(report))),
        "<section>",
        *_plots(report),
        "</section><h2>By library</h2>",
        *map(_table, tables.by_subject(report)),
    ]
    return "\n".join([*parts, "</html>\n"]).encode("ascii", "xmlcharrefreplace").decode()
