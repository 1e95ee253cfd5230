"""``cudnn-compat explain NAME``"""

import argparse

from rich.console import Console
from rich.markdown import Markdown

from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.explain import explain
from cudnn_compat.terminal import Exit, fail


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a cuDNN name or header, or a rule")


def run(options: argparse.Namespace) -> Exit:
    try:
        page = explain(options.name)
    except ScanError as error:
        return fail(error)
    console = Console()
    if console.is_terminal:
        console.print(Markdown(page))
    else:
        print(page.replace("\\_", "_").replace("\\*", "*"))
    return Exit.OK
