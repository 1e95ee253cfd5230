"""What a rule is. Each lives in a module of ``rules``, whose docstring is its ``explain`` page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from cudnn_analyzer.finding import Finding
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree


@dataclass(frozen=True)
class Rule:
    name: str
    page: str
    check: Callable[[Tree, Source], Iterable[Finding]]


@cache
def all_rules() -> dict[str, Rule]:
    stems = sorted(file.stem for file in Path(__file__).with_name("rules").glob("[a-z]*.py"))
    modules = {stem.replace("_", "-"): import_module(f"cudnn_analyzer.rules.{stem}") for stem in stems}
    return {name: Rule(name, module.__doc__ or "", module.check) for name, module in modules.items()}
