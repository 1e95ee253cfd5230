"""Run the chosen rules over a tree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cudnn_analyzer.build import Build
from cudnn_analyzer.c.preprocessor import preprocessor
from cudnn_analyzer.discovery import Walk
from cudnn_analyzer.errors import UnanalysableError
from cudnn_analyzer.finding import Finding, Report, Skipped
from cudnn_analyzer.languages import Language
from cudnn_analyzer.meaning.aliases import users_of_aliases
from cudnn_analyzer.rule import Rule, chosen_rules
from cudnn_analyzer.settings import Settings
from cudnn_analyzer.source import Source, display_path
from cudnn_analyzer.suppressions import is_suppressed
from cudnn_analyzer.tree import Tree

Progress = Callable[[str, int], Callable[[], None]]
"""Takes a stage's title and length, and returns the function that advances it."""


def _no_progress(_title: str, _total: int) -> Callable[[], None]:
    return lambda: None


def _skip(report: Report, path: str, error: UnanalysableError) -> None:
    report.skipped.append(Skipped(display_path(path), str(error)))
    report.analysed.discard(path)


def _read(tree: Tree, walk: Walk, report: Report, advance: Callable[[], None]) -> None:
    for path, language in sorted(tree.files.items()):
        try:
            if (source := tree.read(path, language)) and source.text and not walk.is_left_out(path):
                tree.candidates.append(source)
        except UnanalysableError as error:
            if not walk.is_left_out(path):
                _skip(report, path, error)
        advance()
    tree.candidates += [source for source in users_of_aliases(tree) if not walk.is_left_out(source.path)]


def _check(tree: Tree, source: Source, rules: Sequence[Rule]) -> list[Finding]:
    try:
        return [replace(found, rule=rule.name) for rule in rules for found in rule.check(tree, source)]
    except RecursionError as error:
        raise UnanalysableError("nested too deeply") from error


def _analyse(tree: Tree, rules: Sequence[Rule], report: Report, advance: Callable[[], None]) -> Iterator[Finding]:
    for source in tree.candidates:
        try:
            yield from _check(tree, source, rules)
        except UnanalysableError as error:
            _skip(report, source.path, error)
        advance()


def scan(paths: Sequence[str], settings: Settings | None = None, progress: Progress = _no_progress) -> Report:
    settings = settings or Settings()
    rules, walk = chosen_rules(settings), Walk(settings)
    walk.run(paths)
    tree = Tree(walk.files, settings.version, Build(settings, paths))
    report = Report(skipped=walk.skipped, analysed=set(walk.files), rules=[rule.name for rule in rules])
    with tree.resources:
        if Language.C in tree.files.values():
            preprocessor(tree).start()  # libclang loads while the files are read
        _read(tree, walk, report, progress("reading", len(tree.files)))
        analysis = _analyse(tree, rules, report, progress("analysing", len(tree.candidates)))
        unique = {(found.source.display, found.start, found.rule, found.symbol): found for found in analysis}
    notes = {rule.name for rule in rules if rule.is_note}
    for found in (unique[key] for key in sorted(unique)):
        if not is_suppressed(found) and not walk.is_left_out(found.source.path):
            (report.deprecated if found.rule in notes else report.findings).append(found)
    report.skipped.sort()
    return report
