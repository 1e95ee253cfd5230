"""``cudnn-compat doctor [PATH...]``"""

import argparse
import sys
from pathlib import Path

from cudnn_compat.reports import doctor as report
from cudnn_compat.terminal import Exit, fail, note, plural, progress_bars
from cudnn_shim.environment.doctor.diagnose import Examination
from cudnn_shim.environment.doctor.fix import carry_out
from cudnn_shim.environment.doctor.model import Diagnosis
from cudnn_shim.errors import ShimError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="an environment, binaries, wheels, jars or folders")
    add("--format", choices=["text", "json"], default="text")
    add("--fix", action="store_true", help="carry the plan out, and check again")
    add("--yes", action="store_true", help="with --fix, do not ask first")


def _diagnose(paths: list[Path]) -> Diagnosis:
    with progress_bars() as progress:
        return Examination(paths, progress).diagnose()


def _user_agrees() -> bool:
    print("Carry it out? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _fix(diagnosis: Diagnosis, options: argparse.Namespace) -> Diagnosis | None:
    """Return the diagnosis afterwards, or None if the user declined."""
    report.write_text(diagnosis, offers_fix=False, to_stderr=options.format == "json")
    if not options.yes and not _user_agrees():
        note("nothing was changed. With --yes, --fix does not ask.")
        return None
    carry_out(diagnosis.plan, note)
    return _diagnose(options.paths)


def run(options: argparse.Namespace) -> Exit:
    try:
        diagnosis = _diagnose(options.paths)
        if options.fix and any(step.action for step in diagnosis.plan):
            if (afterwards := _fix(diagnosis, options)) is None:
                return Exit.FINDINGS
            diagnosis = afterwards
        elif options.fix and diagnosis.plan:
            note("--fix changes only virtual environments, and has no step to take here. The plan is yours to follow.")
    except ShimError as error:
        return fail(error)
    if options.format == "json":
        report.write_json(diagnosis)
    else:
        report.write_text(diagnosis, offers_fix=not options.fix)
    if diagnosis.unreadable:
        return fail(f"{plural(len(diagnosis.unreadable), 'file')} could not be judged, so the result is incomplete")
    return Exit.FINDINGS if diagnosis.problems else Exit.OK
