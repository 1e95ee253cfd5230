"""``cudnn-compat enable [ENVIRONMENT]``"""

import argparse
from pathlib import Path

from cudnn_compat.terminal import Exit, fail, note, plural, printable, progress_bars
from cudnn_shim.environment.doctor.diagnose import Examination
from cudnn_shim.environment.python_environment import Environment
from cudnn_shim.errors import ShimError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("environment", nargs="?", type=Path, help="its folder (default: the active one)")


def chosen_environment(options: argparse.Namespace) -> Environment:
    environment = Environment.at(options.environment) if options.environment else Environment.active()
    if environment is None:
        raise ShimError(f"{options.environment} is not a Python environment: it has no site-packages.")
    return environment


def run(options: argparse.Namespace) -> Exit:
    try:
        environment = chosen_environment(options)
        with progress_bars() as progress:
            examination = Examination([], progress, environment)
        examination.enable()
        problems = examination.diagnose().problems
    except ShimError as error:
        return fail(error)
    print(printable(f"Enabled in {environment.prefix}. Undo it with: cudnn-compat disable"))
    if problems:
        note(f"this leaves {plural(len(problems), 'problem')}. Run cudnn-compat doctor.")
    return Exit.OK
