"""``cudnn-compat verify``"""

import argparse
import json
import math
import sys
from collections import Counter
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

from cudnn_compat.terminal import Exit, fail, printable, progress_bars
from cudnn_harness.compare import Verdict
from cudnn_harness.errors import HarnessError
from cudnn_harness.verify import Options, Report, verify
from cudnn_shim.errors import ShimError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--cudnn",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="a real libcudnn.so.8 or libcudnn.so.9, or its folder; may be repeated",
    )
    add("--cases", action="append", default=[], metavar="PATTERN", help="only these cases, such as 'rnn/lstm/half/*'")
    add("--recording", type=Path, metavar="FILE", help="cuDNN 8's results, in place of the bundled ones")
    add("--record", type=Path, metavar="FILE", help="save the results of the cuDNN 8 given with --cudnn")
    add("--format", choices=["text", "json"], default="text")


def _print_json(report: Report) -> None:
    rows = [
        {
            "case": case,
            "subject": match.subject,
            "judge": match.judge,
            "verdict": found.verdict.value,
            "error": found.error if math.isfinite(found.error) else None,
            "detail": found.detail,
        }
        for match in report.matches
        for case, found in match.comparisons.items()
    ]
    print(json.dumps({"passed": report.passed, "gpu": report.gpu, "comparisons": rows}, indent=1))


def _print_text(report: Report) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for subject in dict.fromkeys(match.subject for match in report.matches):
        table = Table(
            Column("against", min_width=22),
            title=printable(f"{subject}, {report.gpu}"),
            title_justify="left",
            box=box.SIMPLE_HEAD,
            padding=(0, 0, 0, 1),
        )
        for heading in (*(verdict.value.replace(" ", "\n") for verdict in Verdict), "largest\nerror"):
            table.add_column(heading, justify="right", no_wrap=True)
        for match in (match for match in report.matches if match.subject == subject):
            counts = Counter(found.verdict for found in match.comparisons.values())
            largest = max(found.error for found in match.comparisons.values())
            cells = (str(counts[verdict]) for verdict in Verdict)
            table.add_row(match.judge, *cells, f"{largest:.1e}", style="" if match.passed else "red")
        console.print(table)
    for match in (match for match in report.matches if not match.passed):
        failures = {case: found for case, found in match.comparisons.items() if found.verdict.is_failure}
        print(f"{match.subject} against {match.judge}:" + ("" if failures else " nothing was compared"))
        for case, found in failures.items():
            size = f" by {found.error:.1e}" if found.verdict is Verdict.DIFFERENT else ""
            print(printable(f"  {case}: {found.verdict.value}{size}: {found.detail}"))
    console.print("Passed." if report.passed else "Failed. Run one case again with --cases NAME.", style="bold")


def run(options: argparse.Namespace) -> Exit:
    if sys.platform != "linux":
        return fail("verify runs on Linux only. On this system, scan and explain work.")
    try:
        with progress_bars() as progress:
            report = verify(Options(options.cudnn, options.cases, options.recording, options.record), progress)
    except (HarnessError, ShimError) as error:
        return fail(error)
    (_print_json if options.format == "json" else _print_text)(report)
    return Exit.OK if report.passed else Exit.FINDINGS
