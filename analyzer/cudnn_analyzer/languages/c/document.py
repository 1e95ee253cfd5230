"""A C, C++ or CUDA file as a document."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from cudnn_analyzer.languages.braces import read_braces
from cudnn_analyzer.languages.c import headers, liveness, uses
from cudnn_analyzer.languages.c.branches import visible_set
from cudnn_analyzer.languages.c.declarations import declared_type, is_declared
from cudnn_analyzer.languages.c.resolution import resolve, resolve_removed_names
from cudnn_analyzer.languages.c.unit import Directive, Unit, unit_of
from cudnn_analyzer.languages.document import Document, Function, Nesting, Structure, Use, Variable, Word
from cudnn_analyzer.languages.embedded import add_string
from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.expressions import Expr, name_at
from cudnn_analyzer.languages.intervals import Intervals
from cudnn_analyzer.languages.strings import callers_of, purpose_of
from cudnn_analyzer.languages.token_parser import statement_of
from cudnn_analyzer.languages.tokens import Token, Tokens

_MAY_NAME_A_FILE = re.compile(r'"[^"\n]*(?:cudnn[^A-Z\s"]|cudnn"|_infer|_train)[^"\n]*"')


def _read_define(structure: Structure, body: list[Token], end: int) -> None:
    """Read an object-like macro as an assignment, and a function-like one as a function."""
    if len(body) > 1 and body[1].text == "(" and body[1].start == body[0].end:
        closer = next((index for index, token in enumerate(body) if token.text == ")"), len(body))
        parameters = [name_at(token.text, token.start) for token in body[2:closer:2]]
        structure.functions.append(Function(body[0].text, parameters, body[1].start, end))
        value = body[closer + 1 :]
        is_expression = value and not any(token.text in (";", "{") for token in value)
        read_braces(structure, Tokens([Token("name", "return", value[0].start), *value] if is_expression else value))
    elif len(body) > 1:
        structure.statements.append(statement_of([body[0], Token("op", "=", body[0].end), *body[1:]]))


class CDocument(Document):
    is_program = True

    @cached_property
    def unit(self) -> Unit:
        return unit_of(self.tree, self.source)

    @cached_property
    def code(self) -> str:
        return self.unit.code

    def _read_conditional(self, structure: Structure, nesting: Nesting, directive: Directive) -> None:
        test = None
        if directive.kind != "else":
            tokens = self.unit.body_tokens(directive) if directive.kind in ("if", "elif") else []
            test = statement_of(tokens, directive.start, directive.end)
            structure.statements.append(test)
        if test and directive.kind.startswith("if"):
            nesting.begin(test, directive.end)
        else:
            nesting.otherwise(test, directive.start, directive.end)

    def read(self, structure: Structure) -> None:
        nesting = Nesting(structure, len(self.code))
        read_braces(structure, self.unit.tokens)
        for directive in self.unit.directives:
            if directive.kind == "define":
                _read_define(structure, self.unit.body_tokens(directive), directive.end)
            elif directive.kind == "endif":
                nesting.end(directive.start)
            elif re.fullmatch("(el)?if(n?def)?|else", directive.kind):
                self._read_conditional(structure, nesting, directive)

    @cached_property
    def words(self) -> Sequence[Word]:
        """Return only the strings that may name one of cuDNN's files, since most C files have none."""
        strings = Structure()
        for match in _MAY_NAME_A_FILE.finditer(self.code):
            directive = self.unit.directive_at(match.start())
            if directive and directive.kind not in ("define", "pragma"):
                continue
            tokens = Tokens(self.unit.body_tokens(directive)) if directive else self.unit.tokens
            index = tokens.at(match.start() + 1) - 1
            if tokens[index].kind == "string":
                value = Excerpt.of(self.code, match.start() + 1, match.end() - 1)
                opener = tokens.parent(index)
                is_in_list = tokens[opener].text == "{" and "," in (tokens[index - 1].text, tokens[index + 1].text)
                statement = (tokens[opener].start, tokens[tokens.closer(opener)].end) if is_in_list else match.span()
                add_string(
                    strings, Word(value, *match.span(), purpose_of(value.text, callers_of(tokens, index)), statement)
                )
        return strings.words

    def start_parsing(self) -> None:
        is_ours_to_check = not headers.is_nvidias(self.tree, self.source)
        if is_ours_to_check and not self.source.cudnn_identifiers.isdisjoint(self.tree.catalog.removed):
            resolve_removed_names(self.tree, self.unit)

    def uses(self, names: Collection[str], with_parser: bool = True) -> Iterator[Use]:
        return (uses.uses if with_parser else uses.spelt_uses)(self.tree, self.unit, names)

    def is_compiled(self, offset: int) -> bool:
        return liveness.is_live(self.tree, self.unit, offset)

    def sees(self, other: Document, name: Expr) -> bool:
        """Return whether either file includes the other, or both include a header that has the name."""
        assert isinstance(other, CDocument)
        ours = visible_set(self.tree, self.unit, len(self.code))
        if other.unit in ours:
            return True
        theirs = visible_set(self.tree, other.unit, len(other.code))
        return self.unit in theirs or any(name.last_name in header.source.identifiers for header in ours & theirs)

    @cached_property
    def _indices_by_name(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for position, token in enumerate(self.unit.tokens.all):
            if token.kind == "name":
                index.setdefault(token.text, []).append(position)
        return index

    @cached_property
    def _scopes(self) -> dict[str, Intervals[int]]:
        return {}

    def _spelt_declaration(self, name: Expr) -> int | None:
        """Return the token that declares a local variable, going by the brackets around each declaration."""
        tokens = self.unit.tokens
        if name.text not in self._scopes:
            spans = []
            for index in self._indices_by_name.get(name.text, ()):
                if is_declared(tokens, index) and self.function_at(tokens[index].start):
                    last = tokens.closer(tokens.parent(index))
                    # A parameter, or the variable of a loop, lives on in the block or statement that follows.
                    while tokens[last].text not in ("}", ";", ""):
                        last = tokens.closer(last + 1) if tokens[last + 1].text == "{" else last + 1
                    spans.append((tokens[index].start, tokens[last].end or len(self.code), index))
            self._scopes[name.text] = Intervals(spans)
        return next(self._scopes[name.text].around(name.token.start), None)

    def variable(self, name: Expr, batch: frozenset[str] = frozenset()) -> Variable:
        offset = name.token.start
        if self.unit.directive_at(offset):
            function = self.function_at(offset)
            parameter = next((p for p in function.parameters if p.text == name.text), None) if function else None
            return Variable(parameter.start, is_local=True) if parameter else Variable(name.last_name)
        declaration = resolve(self.tree, self.unit, batch).declaration(offset) if name.last_name in batch else None
        if declaration and declaration.type:
            return Variable(
                key=declaration.offset if declaration.is_local else name.last_name,
                is_local=declaration.is_local,
                is_resolved=True,
                type=declaration.type.removeprefix("const ").rstrip(" &"),
                is_constant=declaration.type.startswith("const "),
                declaration=(declaration.unit, declaration.offset),
                is_cudnns=declaration.unit is None,
            )
        if (index := self._spelt_declaration(name)) is not None:
            tokens = self.unit.tokens
            return Variable(tokens[index].start, is_local=True, type=declared_type(tokens, index) or "")
        return Variable(name.last_name)
