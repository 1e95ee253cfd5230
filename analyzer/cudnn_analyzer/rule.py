"""What a rule is. Each lives in a module of ``rules``, whose docstring is its ``explain`` page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.finding import Finding
from cudnn_analyzer.settings import Settings
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree


@dataclass(frozen=True)
class Rule:
    name: str
    page: str
    check: Callable[[Tree, Source], Iterable[Finding]]
    first_major: int
    """The oldest target that it applies to."""
    is_note: bool
    """What it finds still works, and never fails a scan."""

    @property
    def severity(self) -> str:
        return "note" if self.is_note else "error"


@cache
def all_rules() -> dict[str, Rule]:
    stems = sorted(file.stem for file in Path(__file__).with_name("rules").glob("[a-z]*.py"))
    modules = {stem.replace("_", "-"): import_module(f"cudnn_analyzer.rules.{stem}") for stem in stems}
    return {
        name: Rule(
            name,
            module.__doc__ or "",
            module.check,
            getattr(module, "FIRST_MAJOR", 9),
            getattr(module, "IS_NOTE", False),
        )
        for name, module in modules.items()
    }


def chosen_rules(settings: Settings) -> list[Rule]:
    rules = all_rules()
    for name in (*settings.select, *settings.ignore):
        if name not in rules:
            raise ScanError(f"there is no rule '{name}'. The rules are {', '.join(rules)}")
    names = set(settings.select or rules) - set(settings.ignore)
    chosen = [rule for rule in rules.values() if rule.name in names and rule.first_major <= settings.version.major]
    if not chosen:
        raise ScanError(f"no rule is left to run for cuDNN {settings.version}")
    return chosen
