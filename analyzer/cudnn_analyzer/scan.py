"""Run every rule over a tree."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cudnn_catalog
from cudnn_analyzer.discovery import Walk
from cudnn_analyzer.errors import UnanalysableError
from cudnn_analyzer.finding import Finding, Report, Skipped
from cudnn_analyzer.rule import all_rules
from cudnn_analyzer.source import Source, display_path
from cudnn_analyzer.tree import Tree

Progress = Callable[[str, int], Callable[[], None]]
"""Takes a stage's title and length, and returns the function that advances it."""


def _no_progress(_title: str, _total: int) -> Callable[[], None]:
    return lambda: None


def _check(tree: Tree, source: Source) -> list[Finding]:
    try:
        return [replace(found, rule=rule.name) for rule in all_rules().values() for found in rule.check(tree, source)]
    except RecursionError as error:
        raise UnanalysableError("nested too deeply") from error


def scan(paths: Sequence[str], progress: Progress = _no_progress) -> Report:
    walk = Walk()
    walk.run(paths)
    tree, report = Tree(walk.files, cudnn_catalog.load().newest), Report(skipped=walk.skipped, files=len(walk.files))

    advance = progress("reading", len(tree.files))
    for path, language in sorted(tree.files.items()):
        try:
            if (source := tree.read(path, language)) and source.text:
                tree.candidates.append(source)
        except UnanalysableError as error:
            report.skipped.append(Skipped(display_path(path), str(error)))
        advance()

    found: dict[tuple[str, int, str, str], Finding] = {}
    advance = progress("analysing", len(tree.candidates))
    with tree.resources:
        for source in tree.candidates:
            try:
                found |= {(f.source.display, f.start, f.rule, f.symbol): f for f in _check(tree, source)}
            except UnanalysableError as error:
                report.skipped.append(Skipped(source.display, str(error)))
            advance()
    report.findings = [found[key] for key in sorted(found)]
    report.skipped.sort()
    return report
