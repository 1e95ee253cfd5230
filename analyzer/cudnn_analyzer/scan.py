"""Run the chosen rules over a tree."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from cudnn_analyzer.analysis.carriers import users_of_shared_names
from cudnn_analyzer.analysis.vendored import is_cured_by_vendored_files
from cudnn_analyzer.errors import ScanError, UnanalysableError
from cudnn_analyzer.finding import Consequence, Finding, Report, Skipped
from cudnn_analyzer.languages.c.clang_client import clang
from cudnn_analyzer.languages.front_ends import document_of
from cudnn_analyzer.project.build import Build
from cudnn_analyzer.project.build_systems import build_systems
from cudnn_analyzer.project.discovery import Walk
from cudnn_analyzer.project.file_kinds import Language
from cudnn_analyzer.project.reading import BinaryFileError, may_name_requirements
from cudnn_analyzer.project.settings import Settings
from cudnn_analyzer.project.source import Source, display_path
from cudnn_analyzer.project.suppressions import is_suppressed
from cudnn_analyzer.project.tree import Tree
from cudnn_analyzer.rules.registry import Rule, chosen_rules

Progress = Callable[[str, int], Callable[[], None]]
"""This takes a stage's title and length, and returns the function that advances the stage."""


def _no_progress(_title: str, _total: int) -> Callable[[], None]:
    return lambda: None


class _Scan:
    def __init__(self, walk: Walk, tree: Tree, rules: Sequence[Rule]) -> None:
        self._walk = walk
        self._tree = tree
        self._rules = rules
        self._skipped: dict[str, str] = {}
        self.report = Report(analysed=set(walk.files), rules=[rule.name for rule in rules])

    @contextmanager
    def _skipping_on_failure(self, path: str) -> Iterator[None]:
        """Let a file that cannot be analysed cost only itself."""
        try:
            yield
        except (UnanalysableError, RecursionError) as error:
            self.report.analysed.discard(path)
            is_no_source = isinstance(error, BinaryFileError) and path not in self._walk.named
            if not is_no_source:
                self._skipped[path] = "nested too deeply" if isinstance(error, RecursionError) else str(error)
        except ScanError:
            raise
        except Exception as error:  # The scan still fails, and the user keeps the results for the other files.
            self.report.analysed.discard(path)
            place = traceback.extract_tb(error.__traceback__)[-1]
            self._skipped[path] = f"a fault in cudnn-compat, in {place.name}: {error!r}. Please report it"

    def _referenced_by(self, source: Source) -> Iterator[Source]:
        from cudnn_analyzer.dependencies import readers  # They are slow to import, and many trees need none.

        for path, has_other_index in readers.referenced_paths(self._tree, source):
            other = None
            if self._tree.files.get(path, Language.PLAIN) in (Language.PLAIN, Language.REQUIREMENTS):
                with self._skipping_on_failure(path):
                    other = self._tree.read(path, Language.REQUIREMENTS)
            if other:
                readers.references(self._tree).add(source, other, has_other_index)
                yield other

    def _follow_references(self) -> None:
        """Add the files of requirements that others name, whatever they are called."""
        pending = [source for source in self._tree.candidates if may_name_requirements(source)]
        known = set(self._tree.candidates)
        while pending:
            source = pending.pop()
            with self._skipping_on_failure(source.path):
                new = [other for other in dict.fromkeys(self._referenced_by(source)) if other not in known]
                known.update(new)
                pending += new
                self._tree.candidates += new
                self.report.analysed.update(other.path for other in new)

    def read(self, advance: Callable[[], None]) -> None:
        for path in sorted(self._tree.files):
            with self._skipping_on_failure(path):
                if source := self._tree.read_candidate(path):
                    self._tree.candidates.append(source)
            advance()
        self._follow_references()
        # The files that libclang must parse are handed over first, so that it works on several at once.
        for source in self._tree.candidates:
            with self._skipping_on_failure(source.path):
                document_of(self._tree, source).start_parsing()
        self._tree.candidates += users_of_shared_names(self._tree)

    def _findings_in(self, source: Source) -> list[Finding]:
        document = document_of(self._tree, source)
        return [replace(found, rule=rule.name) for rule in self._rules for found in rule.check(document)]

    def analyse(self, advance: Callable[[], None]) -> None:
        is_excluded = self._walk.exclusions.is_excluded
        unique: dict[tuple[str, int, str, str], Finding] = {}
        for source in self._tree.candidates:
            if not is_excluded(source.path):
                with self._skipping_on_failure(source.path):
                    for found in self._findings_in(source):
                        unique.setdefault((found.source.display, found.start, found.rule, found.symbol), found)
            advance()
        for found in (unique[key] for key in sorted(unique)):
            if is_suppressed(found) or is_excluded(found.source.path):
                continue
            with self._skipping_on_failure(found.source.path):
                if is_cured_by_vendored_files(self._tree, found):
                    self.report.cured += 1
                elif found.consequence is Consequence.NONE:
                    self.report.deprecated.append(found)
                else:
                    self.report.findings.append(found)
        self.report.analysed = {path for path in self.report.analysed if not is_excluded(path)}
        skipped = [Skipped(display_path(path), why) for path, why in self._skipped.items() if not is_excluded(path)]
        self.report.skipped = sorted([*self._walk.skipped, *skipped])


def scan(paths: Sequence[str], settings: Settings | None = None, progress: Progress = _no_progress) -> Report:
    settings = settings or Settings()
    rules = chosen_rules(settings)
    walk = Walk(settings)
    walk.run(paths)
    tree = Tree(walk.files, walk.other_files, settings.version, Build(settings, paths))
    work = _Scan(walk, tree, rules)
    with tree.resources:
        if Language.C in tree.files.values():
            clang(tree).start()  # libclang loads while the files are read.
        work.read(progress("reading", len(tree.files)))
        work.analyse(progress("analysing", len(tree.candidates)))
    work.report.build_systems = build_systems(tree)
    return work.report
