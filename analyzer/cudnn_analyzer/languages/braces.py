"""Find the statements, branches and functions among the tokens of a language with braces."""

import re
from itertools import pairwise

from cudnn_analyzer.languages.document import Arm, Choice, Function, Statement, Structure
from cudnn_analyzer.languages.expressions import assignment, name_at
from cudnn_analyzer.languages.token_parser import parse, statement_of
from cudnn_analyzer.languages.tokens import Token, Tokens

_SCALAR = re.compile(r"\w+_t|int|long|unsigned|auto")
_TYPE_WORD = re.compile(rf"{_SCALAR.pattern}|void|const|char|bool|float|double|struct|\)")
_NOT_A_FUNCTION = frozenset(
    "if for while switch catch constexpr match decltype noexcept throw alignas __attribute__ __launch_bounds__".split()
)
_LEAVES = ("return", "throw", "continue")


def _last_of_statement(tokens: Tokens, index: int) -> int:
    """Return the last token of the statement or block that starts at an index."""
    while index < len(tokens) and tokens[index].text != ";":
        if tokens[index].text == "{":
            return tokens.closer(index)
        index = (tokens.closer(index) if tokens[index].text in ("(", "[") else index) + 1
    return min(index, len(tokens) - 1)


def _leaves(tokens: Tokens, first: int, last: int) -> bool:
    """Return whether an arm ends in a statement that leaves the block around it."""
    index = last - 2 if tokens[last].text == "}" else last - 1
    while index > first and tokens[index - 1].text not in (";", "{", "}"):
        index -= 1
    return tokens[max(index, first)].text in _LEAVES


class _Reader:
    def __init__(self, structure: Structure, tokens: Tokens) -> None:
        self._structure = structure
        self._tokens = _with_plain_initialisers(tokens)
        self._tests: dict[int, tuple[int, Statement]] = {}
        """For the first token of each branch's test, this holds the token after the test, and its statement."""

    def _test(self, keyword: int) -> tuple[Statement, int]:
        """Return the test after a keyword, and the first token after it. Rust and Go put no brackets around one."""
        tokens = self._tokens
        first = keyword + 2 if tokens[keyword + 1].text == "constexpr" else keyword + 1
        if tokens[first].text == "(":
            after = tokens.closer(first) + 1
        else:
            after = next(i for i in range(first, len(tokens) + 2) if tokens[i].text in ("{", ";", ""))
        test = statement_of(tokens.all[first:after], tokens[keyword].start, tokens[after - 1].end)
        self._tests[keyword] = after, test
        return test, after

    def _if_chain(self, index: int) -> None:
        tokens = self._tokens
        choice = Choice()
        self._structure.choices.append(choice)
        block = tokens.parent(index)
        while True:
            test, first = self._test(index) if tokens[index].text == "if" else (None, index)
            last = _last_of_statement(tokens, first)
            choice.arms.append(Arm(test, tokens[first].start, tokens[last].end))
            if test is None or tokens[last + 1].text != "else":
                break
            index = last + 2
        if test and block >= 0 and _leaves(tokens, first, last):
            choice.arms.append(Arm(None, tokens[last].end, tokens[tokens.closer(block)].end))
            choice.has_implied_else = True

    def _switch(self, index: int) -> None:
        """Restate each label as a comparison with the switch's subject."""
        tokens = self._tokens
        _, body = self._test(index)
        subject = tokens.all[index + 1 : body]
        last = tokens.closer(body)
        labels = [i for i in range(body, last) if tokens[i].text in ("case", "default") and tokens.parent(i) == body]
        choice = Choice(is_switch=True)
        for label, following in pairwise([*labels, last]):
            colon = next((i for i in range(label, following) if tokens[i].text in (":", "->")), label)
            test = None
            if value := tokens.all[label + 1 : colon]:
                comparison = [*subject, Token("op", "==", tokens[label].start), *value]
                test = statement_of(comparison, value[0].start)
                self._structure.statements.append(test)
            choice.arms.append(Arm(test, tokens[colon].end, tokens[following].start))
        self._structure.choices.append(choice)

    def _parameter_list(self, first: int, brace: int) -> int | None:
        """Return the opening bracket of the parameters, if the tokens before a brace are the head of a function."""
        tokens = self._tokens
        depth = tokens.parent(brace)
        openers = [i for i in range(first, brace) if tokens[i].text == "(" and tokens.parent(i) == depth]
        if lambdas := [i for i in openers if tokens[i - 1].text == "]"]:
            return lambdas[-1]
        if any(tokens[i].text in ("if", "for", "while", "switch", "=") for i in range(first, min(openers or [first]))):
            return None
        named = [i for i in openers if tokens[i - 1].kind == "name" and tokens[i - 1].text not in _NOT_A_FUNCTION]
        # A macro in capitals may stand before the function's own name.
        return next((i for i in named if not tokens[i - 1].text.isupper()), named[-1] if named else None)

    def _function(self, first: int, brace: int) -> None:
        tokens = self._tokens
        opener = self._parameter_list(first, brace)
        if opener is None:
            return
        parameters = []
        for part in tokens.split_arguments(opener):
            # The name is the last word before any default value, or before the type that follows a colon.
            end = next((i for i, token in enumerate(part) if token.text in ("=", ":", "[")), len(part))
            name = part[end - 1] if end else tokens[opener]
            parameters.append(name_at(name.text, name.start))
        name = tokens[opener - 1]
        last = tokens.closer(brace)
        if name.text == "]":
            before = tokens.partner(opener - 1) - 1
            name = tokens[before - 1] if tokens[before].text == "=" else name
            if tokens[last + 1].text == "(":  # The lambda is called at once.
                for parameter, argument in zip(parameters, tokens.split_arguments(last + 1), strict=False):
                    for value in parse(argument)[:1]:
                        binding = assignment(parameter.copy(), value).spanning(parameter.start, parameter.end)
                        self._structure.add(parameter.start, parameter.end, binding)
        self._structure.functions.append(Function(name.text, parameters, tokens[opener].start, tokens[last].end))

    def _add(self, first: int, end: int) -> None:
        if first < end:
            self._structure.statements.append(statement_of(self._tokens.all[first:end]))

    def read(self) -> None:
        tokens = self._tokens
        first = index = 0
        while index < len(tokens):
            text = tokens[index].text
            if text == "if" and index not in self._tests:
                self._if_chain(index)
            elif text == "switch":
                self._switch(index)
            if index in self._tests:
                self._add(first, index)
                first, test = self._tests[index]
                self._structure.statements.append(test)
                index = max(first, index + 1)
                continue
            if text in (";", "{", "}"):
                self._add(first, index)
                if text == "{":
                    self._function(first, index)
                first = index + 1
            index += 1
        self._add(first, len(tokens))


def _with_plain_initialisers(tokens: Tokens) -> Tokens:
    """Restate ``int v{x};``, ``int v(x);`` and a constructor's ``: v(x)`` as ``v = (x)``."""
    replacements: dict[int, list[Token]] = {}
    member_closer = -1
    for index, token in enumerate(tokens.all):
        if token.text not in ("(", "{") or tokens[index - 1].kind != "name":
            continue
        before = tokens[index - 2].text
        closer = tokens.closer(index)
        is_first_member = before == ":" and tokens[index - 3].text in (")", "noexcept")
        is_member = is_first_member or (before == "," and index - 3 == member_closer)
        if is_member and tokens[closer + 1].text in (",", "{"):
            member_closer = closer
        elif (
            not _SCALAR.fullmatch(before)
            or tokens[closer + 1].text != ";"
            or _TYPE_WORD.fullmatch(tokens[index + 1].text)
        ):
            continue
        replacements[index] = [token._replace(text="="), token._replace(text="(")]
        replacements[closer] = [tokens[closer]._replace(text=")")]
    if not replacements:
        return tokens
    return Tokens(new for index, token in enumerate(tokens.all) for new in replacements.get(index, [token]))


def read_braces(structure: Structure, tokens: Tokens) -> None:
    _Reader(structure, tokens).read()
