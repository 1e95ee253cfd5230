"""``cudnn-compat scan PATH...``"""

import argparse
from importlib import import_module

from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.scan import scan
from cudnn_compat.terminal import Exit, fail, plural, progress_bars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", default=["."], metavar="PATH", help="files and folders (default: .)")
    parser.add_argument("--format", choices=["text", "json"], default="text")


def run(options: argparse.Namespace) -> Exit:
    try:
        with progress_bars() as progress:
            report = scan(options.paths, progress)
    except ScanError as error:
        return fail(error)
    import_module(f"cudnn_compat.formats.{options.format}").write(report)
    if report.skipped:
        return fail(f"{plural(len(report.skipped), 'file')} could not be analysed, so the result is incomplete")
    return Exit.FINDINGS if report.findings else Exit.OK
