"""The values of a script's variables, as far as the script itself spells them out."""

import re
from collections.abc import Sequence
from itertools import islice, product

from cudnn_analyzer.languages.excerpt import Excerpt

_MOST_VALUES = 64
_LONGEST_VALUE = 4096
_REFERENCE = re.compile(r"\$(?:\{(?P<braced>[\w.-]+?)(?:\[[@*]\])?(?::?[-=](?P<default>[^{}]*))?\}|(?P<bare>\w+))")
_BRACES = re.compile(r"(?<!\$)\{([^{}$\s]*,[^{}$\s]*)\}")


def _combinations(parts: Sequence[Sequence[Excerpt]]) -> list[Excerpt]:
    return [Excerpt.join(combination) for combination in islice(product(*parts), _MOST_VALUES)]


def expand_braces(word: Excerpt) -> list[Excerpt]:
    """Expand the shell's ``lib{a,b}.so``."""
    parts = []
    position = 0
    for match in _BRACES.finditer(word.text):
        inside = word[match.start(1) : match.end(1)]
        parts += [[word[position : match.start()]], list(inside.find_all(r"[^,]+|(?<![^,])(?![^,])"))]
        position = match.end()
    return _combinations([*parts, [word[position:]]]) if parts else [word]


class ScriptVariables:
    """A variable has several values if it is a list or the variable of a loop. The script is read from the top."""

    def __init__(self) -> None:
        self._values: dict[str, list[Excerpt]] = {}
        self._uncertain: set[str] = set()

    def assign(self, name: str, values: Sequence[Excerpt], is_conditional: bool = False) -> None:
        """Set a variable. One that a branch sets to another value than before has no known value afterwards."""
        old = [value.text for value in self._values.get(name, values)]
        if is_conditional and old != [value.text for value in values]:
            self._uncertain.add(name)
        elif not is_conditional:
            self._uncertain.discard(name)
        self._values[name] = [value for value in values[:_MOST_VALUES] if len(value.text) <= _LONGEST_VALUE]

    def append(self, name: str, values: Sequence[Excerpt]) -> None:
        self.assign(name, [*self._values.get(name, ()), *values])

    def values(self, name: str) -> list[Excerpt]:
        return [] if name in self._uncertain else self._values.get(name, [])

    def expand(self, word: Excerpt) -> list[Excerpt]:
        """Return each value that a word can have. A reference to an unknown variable stays as it is written."""
        parts = []
        position = 0
        for match in _REFERENCE.finditer(word.text):
            values = self.values(match["braced"] or match["bare"])
            if not values and match["default"]:
                values = [word[match.start("default") : match.end("default")]]
            if values:
                parts += [[word[position : match.start()]], values]
                position = match.end()
        return _combinations([*parts, [word[position:]]]) if parts else [word]
