"""The end of a scan's text: counts by rule, and the next step. It holds none of the user's text."""

from collections import Counter
from collections.abc import Iterator

from cudnn_analyzer.finding import Consequence, Finding, Report
from cudnn_compat.terminal import plural


def _by_rule(findings: list[Finding]) -> Iterator[str]:
    yield f"{plural(len(findings), 'finding')} in {plural(len({found.source for found in findings}), 'file')}:"
    for rule, count in Counter(found.rule for found in findings).most_common():
        cured = sum(found.shim_cures for found in findings if found.rule == rule)
        yield f"{count:6}  {rule} (the shim cures {cured})" if cured else f"{count:6}  {rule}"


def _build_command(system: str, variable: str) -> str:
    if system == "CMake":
        return "cmake -DCMAKE_PREFIX_PATH=DIR" + (f" -D{variable}=DIR" if variable else "")
    if system == "Meson":
        return "CPPFLAGS=-IDIR/include LDFLAGS=-LDIR/lib meson setup build"
    return f"make {variable}=DIR" if variable else "CPATH=DIR/include LIBRARY_PATH=DIR/lib make"


def _ways_to_build(report: Report) -> Iterator[str]:
    if report.build_systems:
        yield "To build with no edit, write a cuDNN root with cudnn-compat install DIR, and build afresh with:"
        yield from (f"    {_build_command(*system)}" for system in report.build_systems.items())
    else:
        yield "To build with no edit, add $(cudnn-compat flags) to the compiler's command."
    yield "To ship without cudnn-compat, commit the two files of: cudnn-compat vendor DIR"


def _next_steps(report: Report) -> Iterator[str]:
    findings = report.findings
    safe, unsafe = (sum(bool(f.fix and f.fix.is_safe is wanted) for f in findings) for wanted in (True, False))
    cured = {found.consequence for found in findings if found.shim_cures}
    if safe:
        yield f"--fix rewrites {safe}. See how with --diff."
    if unsafe:
        yield f"--unsafe-fixes rewrites {unsafe}, for you to check. See how with --diff --unsafe-fixes."
    if Consequence.BUILD in cured:
        yield from _ways_to_build(report)
    if Consequence.HOLDS in cured:
        yield "To run with no edit, start the program with: cudnn-compat run -- COMMAND"
    first = next((found for found in findings if not found.shim_cures), findings[0])
    topic = first.symbol if first.rule == "removed-api" else first.rule
    yield f"To port by hand, start with: cudnn-compat explain {topic}"


def summary(report: Report) -> str:
    lines = (
        list(_by_rule(report.findings))
        if report.findings
        else [f"Nothing found in {plural(len(report.analysed), 'file')}."]
    )
    if report.baselined:
        lines.append(f"The baseline accepts {plural(report.baselined, 'finding')}.")
    if report.cured:
        lines.append(f"The shim cures {plural(report.cured, 'finding')}.")
    if report.deprecated and not report.lists_deprecated:
        lines.append(
            f"Deprecated but still working: {plural(len(report.deprecated), 'use')}. List them with --show-deprecated."
        )
    return "\n".join([*lines, *(_next_steps(report) if report.findings else ())])
