"""Find, by spelling alone, the names that may carry cuDNN's version or one of its statuses.

This is quick and errs on the side of too many names. Only for these names is a parser asked what they really are.
"""

import re
from collections.abc import Iterable, Set
from contextlib import suppress
from functools import partial

from cudnn_analyzer.analysis.flows import Flow, flows_in, operand_names
from cudnn_analyzer.analysis.spelling import is_status_name, part_named
from cudnn_analyzer.errors import UnanalysableError
from cudnn_analyzer.languages.c.includers import includers_with
from cudnn_analyzer.languages.document import Document
from cudnn_analyzer.languages.front_ends import document_of
from cudnn_analyzer.project.file_kinds import HEADER_SUFFIXES, Language, suffix_of
from cudnn_analyzer.project.reading import read_source
from cudnn_analyzer.project.source import Source
from cudnn_analyzer.project.tree import Tree, candidates_with, per_tree

_SHARING_LANGUAGES = (Language.C, Language.PYTHON, Language.CMAKE)
_MOST_FILES_IN_A_CHAIN = 3
_MEMBER_OF_CUDNN = re.compile(r"(?i)cudnn\w*(?:\.|::|->| import )(\w*version)\b(?: as (\w+))?")
_ALIAS_OF_STATUS = re.compile(r"typedef\s+(?:::)?cudnnStatus_t\s+(\w+)|using\s+(\w+)\s*=\s*(?:::)?cudnnStatus_t\s*;")


def _spread(document: Document, seeds: Iterable[str]) -> set[str]:
    """Return some names, and all those that their values flow into."""
    names = set(seeds)
    pending = set(names)
    while pending:
        flows = [flow for statement in document.statements_with(pending) for flow in flows_in(document, statement)]
        reached = {flow.name for flow in flows if flow.part or (flow.value and operand_names(flow.value) & names)}
        pending = reached - names
        names |= pending
    return names


@per_tree
def _own_version_names(_tree: Tree, document: Document) -> frozenset[str]:
    source = document.source
    seeds = {name for name in source.cudnn_identifiers if part_named(name) or name == "cudnnGetProperty"}
    if source.cudnn_identifiers:
        seeds.update(name for match in _MEMBER_OF_CUDNN.findall(source.text) for name in match if name)
    if source.language in (Language.PYTHON, Language.NOTEBOOK) and re.search(r"cudnn as \w", source.text):
        seeds.update(name for name in source.identifiers if name.lower().endswith("version"))
    if seeds and not document.is_program:
        statements = document.structure.statements
        seeds.update(flow.name for statement in statements for flow in flows_in(document, statement) if flow.part)
    return frozenset(_spread(document, seeds) if seeds else ())


def _is_made_of(document: Document, flow: Flow, carriers: Set[str]) -> bool:
    """Return whether a flow's value comes from some carriers, and from nothing else but constants and parameters."""
    if flow.part or not flow.value:
        return bool(flow.part)
    operands = operand_names(flow.value)
    function = document.function_at(flow.value.start)
    parameters = {parameter.text for parameter in function.parameters} if function else set()
    others = (name for name in operands - carriers - parameters if not name.isupper())
    return not operands.isdisjoint(carriers) and not any(others)


def _shared_names(document: Document, names: Set[str], borrowed: Set[str]) -> list[str]:
    """Return those of some names that a file defines from the version alone, in a way that other files may see.

    What merely depends on the version stays in its file. Otherwise the names would spread through the whole tree.
    """
    flows = [flow for statement in document.statements_with(names) for flow in flows_in(document, statement)]
    definitions = [flow for flow in flows if flow.target or document.functions_named(flow.name)]
    carriers = {name for name in names if name in borrowed or part_named(name) or name in ("version", "getVersion")}
    while new := {flow.name for flow in definitions if _is_made_of(document, flow, carriers)} - carriers:
        carriers |= new
    visible = (flow for flow in definitions if not flow.target or not document.variable(flow.target).is_local)
    return sorted({flow.name for flow in visible if flow.name in carriers and flow.name.isidentifier()})


class SharedNames:
    """The functions, macros and variables that carry the version from one file to another."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: set[tuple[Document, str]] = set()
        self.definers: dict[tuple[Language, str], list[Document]] = {}
        changed = tree.candidates_in(*_SHARING_LANGUAGES)
        for _ in range(_MOST_FILES_IN_A_CHAIN):
            known = set(self.definers)
            for source in changed:
                # A file that cannot be analysed is reported when its own turn comes.
                with suppress(Exception):
                    self._learn(document_of(tree, source))
            new = [key for key in self.definers if key not in known and not part_named(key[1])]
            changed = list(dict.fromkeys(source for key in new for source in candidates_with(tree, *key)))

    def _learn(self, document: Document) -> None:
        if not (names := self.names_in(document)):
            return
        for name in _shared_names(document, names, self._borrowed(document)):
            definers = self.definers.setdefault((document.source.language, name), [])
            if (document, name) not in self._known:
                self._known.add((document, name))
                definers.append(document)

    def _borrowed(self, document: Document) -> set[str]:
        source = document.source
        if not self.definers or source.language not in _SHARING_LANGUAGES:
            return set()
        return {name for name in source.identifiers if (source.language, name) in self.definers}

    def names_in(self, document: Document) -> frozenset[str]:
        own = _own_version_names(self._tree, document)
        borrowed = self._borrowed(document) - own
        return own.union(_spread(document, borrowed)) if borrowed else own


@per_tree
def shared_names(tree: Tree) -> SharedNames:
    return SharedNames(tree)


def _has_any(pairs: list[tuple[bytes, bytes]], data: bytes, _language: Language) -> bool:
    return any(module in data and name in data for module, name in pairs)


def users_of_shared_names(tree: Tree) -> list[Source]:
    """Return the files that never mention cuDNN, and may get its version from a wrapper in another file."""
    found: dict[Source, None] = {}
    in_python: list[tuple[bytes, bytes]] = []
    for (language, name), documents in shared_names(tree).definers.items():
        if "cudnn" in name.lower():
            continue
        if language is Language.C:
            declarers = candidates_with(tree, language, name)
            for header in (source for source in declarers if suffix_of(source.name) in HEADER_SUFFIXES):
                found |= dict.fromkeys(includers_with(tree, header, name))
        elif language is Language.PYTHON:
            in_python += ((getattr(document, "module_name", "").encode(), name.encode()) for document in documents)
    for path, language in tree.files.items() if in_python else ():
        with suppress(UnanalysableError):
            if language is Language.PYTHON and read_source(path, language, partial(_has_any, in_python)):
                found |= dict.fromkeys(filter(None, [tree.read(path, language)]))
    known = set(tree.candidates)
    return [source for source in found if source not in known]


@per_tree
def status_types(tree: Tree) -> frozenset[str]:
    """Return ``cudnnStatus_t`` and the tree's other names for it."""
    sources = [source for source in tree.candidates_in(Language.C) if "cudnnStatus_t" in source.cudnn_identifiers]
    aliases = (name for source in sources for match in _ALIAS_OF_STATUS.findall(source.text) for name in match)
    return frozenset({"cudnnStatus_t", *filter(None, aliases)})


@per_tree
def declared_statuses(tree: Tree, source: Source) -> frozenset[str]:
    """Return the variables and functions that a file declares with the type of a status."""
    types = "|".join(status_types(tree))
    if not any(kind in source.text for kind in status_types(tree)):
        return frozenset()
    after = re.findall(rf"\b(?:{types})\b[\s&*>]*(?:const\b[\s&]*)?(?:\w+::)*(\w+)", source.text)
    before = re.findall(rf"(\w+)(?:\s*:|\s*\([^()]*\)\s*->)\s*(?:\w+::)*(?:{types})\b", source.text)
    return frozenset([*after, *before])


@per_tree
def statuses_in_headers(tree: Tree) -> frozenset[str]:
    headers = [source for source in tree.candidates_in(Language.C) if suffix_of(source.name) in HEADER_SUFFIXES]
    names = {name for source in headers for name in declared_statuses(tree, source)}
    has_records = any(name.endswith("Perf_t") for source in headers for name in source.cudnn_identifiers)
    return frozenset({*names, "status"} if has_records else names)


def status_names(document: Document) -> frozenset[str]:
    tree = document.tree
    source = document.source
    seeds = set(declared_statuses(tree, source))
    for name in source.cudnn_identifiers:
        symbol = tree.catalog.symbols.get(name)
        if (symbol and symbol.type == "cudnnStatus_t" and symbol.kind == "function") or is_status_name(name):
            seeds.add(name)
        elif name.endswith("Perf_t"):
            seeds.add("status")
        elif name == "cudnn_frontend":
            seeds |= {"get_status", "getCudnnStatus"}
    if source.language is Language.C:
        seeds |= statuses_in_headers(tree) & source.identifiers
    return frozenset(_spread(document, seeds) if seeds else ())
