"""``cudnn-compat doctor [PATH...]``"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.text import Text

import cudnn_catalog
from cudnn_compat.terminal import Exit, fail, plural, printable, progress_bars
from cudnn_shim.environment.doctor.diagnose import diagnose
from cudnn_shim.environment.doctor.model import Diagnosis, Need
from cudnn_shim.errors import ShimError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="binaries, wheels and folders (default: this environment)"
    )
    parser.add_argument("--format", choices=["text", "json"], default="text")


def _removed_imports(need: Need) -> list[str]:
    return sorted(set(need.binary.imports) & set(cudnn_catalog.load().removed))


def _print_json(diagnosis: Diagnosis) -> None:
    needs = [
        {"path": n.who, "cudnn": n.major, "how": n.how, "library": n.library, "removed_imports": _removed_imports(n)}
        for n in diagnosis.needs
    ]
    installed = [
        {
            "path": str(i.folder),
            "cudnn": i.major,
            "version": i.version and str(i.version),
            "shim": i.is_shim,
            "on_loader_path": i.is_on_loader_path,
        }
        for i in diagnosis.installations
    ]
    gpus, problems = (list(map(asdict, rows)) for rows in (diagnosis.gpus, diagnosis.problems))
    unreadable = [{"path": path, "reason": reason} for path, reason in diagnosis.unreadable.items()]
    print(
        json.dumps(
            {"needs": needs, "installed": installed, "gpus": gpus, "problems": problems, "unreadable": unreadable},
            indent=1,
        )
    )


def _describe(need: Need) -> str:
    line = f"{need.who}: cuDNN {need.major}, {need.how} as {need.library}"
    if need.major < 9 and need.binary.imports:
        line += f"; {plural(len(need.binary.imports), 'import')}, {len(_removed_imports(need))} removed in 9"
    return line


def _print_text(diagnosis: Diagnosis) -> None:
    console = Console(soft_wrap=True)
    sections = {
        "Needs": list(map(_describe, diagnosis.needs)) or ["no binary here asks for cuDNN"],
        "Installed": [f"{i} (on the loader's path)" if i.is_on_loader_path else str(i) for i in diagnosis.installations]
        or ["no cuDNN"],
        "GPUs": [f"{gpu.name}, compute capability {gpu.capability}" for gpu in diagnosis.gpus],
        "Could not read": [f"{path}: {reason}" for path, reason in diagnosis.unreadable.items()],
    }
    for heading, lines in sections.items():
        if lines:
            console.print(Text.assemble((heading, "bold"), *(f"\n  {printable(line)}" for line in lines), "\n"))
    for problem in diagnosis.problems:
        message = printable(problem.message)
        cure = printable(problem.cure)
        console.print(
            Text.assemble((problem.kind, "bold red"), f": {message}.\n  ", ("cure", "bold cyan"), f": {cure}\n")
        )
    verdict = plural(len(diagnosis.problems), "problem") if diagnosis.problems else "No problems"
    console.print(Text(f"{verdict} in what could be read." if diagnosis.unreadable else f"{verdict}."))


def run(options: argparse.Namespace) -> Exit:
    try:
        with progress_bars() as progress:
            diagnosis = diagnose(options.paths, progress)
    except ShimError as error:
        return fail(error)
    (_print_json if options.format == "json" else _print_text)(diagnosis)
    if diagnosis.unreadable:
        return fail(f"{plural(len(diagnosis.unreadable), 'file')} could not be read, so the result is incomplete")
    return Exit.FINDINGS if diagnosis.problems else Exit.OK
