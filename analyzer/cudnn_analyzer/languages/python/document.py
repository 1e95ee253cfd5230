"""A Python or Starlark file as a document."""

import os
from collections.abc import Collection, Iterator
from functools import cached_property

from cudnn_analyzer.languages.document import Document, Structure, Use, Variable
from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.expressions import Expr
from cudnn_analyzer.languages.python.lines import comments_in, strings_in
from cudnn_analyzer.languages.python.lookups import Lookups
from cudnn_analyzer.languages.python.module import Module
from cudnn_analyzer.languages.python.statements import StatementReader
from cudnn_analyzer.languages.python.strings import StringReader


class PythonDocument(Document):
    is_program = True

    @cached_property
    def script(self) -> Excerpt:
        return Excerpt.of(self.source.ascii)

    @cached_property
    def module(self) -> Module:
        return Module(self.script)

    @cached_property
    def module_name(self) -> str:
        """Return the last part of the name under which other files import this one."""
        stem = self.source.name.partition(".")[0]
        return os.path.basename(os.path.dirname(self.source.path)) if stem == "__init__" else stem

    @cached_property
    def has_words_about_cudnn(self) -> bool:
        return self.source.mentions_cudnn and any("cudnn" in text.lower() for text in strings_in(self.source.text))

    def read(self, structure: Structure) -> None:
        structure.comments += (self.script.span(*comment) for comment in comments_in(self.script.text))
        StatementReader(structure, self.module.converter).read(self.module.syntax.body)
        StringReader(structure, self.module).read()

    def uses(self, names: Collection[str], with_parser: bool = True) -> Iterator[Use]:
        if not self.source.cudnn_identifiers.isdisjoint(names):
            yield from Lookups(self.tree, self.source, self.module).uses(names)

    def variable(self, name: Expr, batch: frozenset[str] = frozenset()) -> Variable:
        return self.module.converter.variables.get(name.token.start) or Variable(name.last_name)

    def sees(self, other: Document, name: Expr) -> bool:
        """Return whether a name was imported from the other file."""
        return isinstance(other, PythonDocument) and name.text.split(".")[-2:-1] == [other.module_name]
