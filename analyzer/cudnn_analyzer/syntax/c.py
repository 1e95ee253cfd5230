"""The outline of C, C++ and CUDA."""

import re
from itertools import pairwise

from cudnn_analyzer.c.unit import Unit
from cudnn_analyzer.syntax.outline import Arm, Choice, Function, Nesting, Outline, Statement
from cudnn_analyzer.tokens import Token, Tokens

_SCALAR = re.compile(r"\w+_t|int|long|unsigned|auto")
_CONTROL = frozenset({"if", "for", "while", "switch", "catch", "constexpr"})


def _statement_end(tokens: Tokens, index: int) -> int:
    """The last token of the statement or block that starts at an index."""
    while index < len(tokens) and tokens[index].text != ";":
        if tokens[index].text == "{":
            return min(tokens.partner(index), len(tokens) - 1)
        index = (tokens.partner(index) if tokens[index].text in ("(", "[") else index) + 1
    return min(index, len(tokens) - 1)


def _arm(tokens: Tokens, test: Statement | None, first: int) -> tuple[Arm, int]:
    last = _statement_end(tokens, first)
    return Arm(test, tokens[first].start, tokens[last].end), last + 1


def _if_chain(tokens: Tokens, index: int) -> Choice:
    choice, block = Choice(), tokens.parent(index)
    while tokens[index].text == "if":
        opener = index + 1 + (tokens[index + 1].text == "constexpr")
        closer = tokens.partner(opener) if tokens[opener].text == "(" else opener
        inside = tokens.all[opener + 1 : closer]
        arm, index = _arm(tokens, Statement(inside) if inside else None, closer + 1)
        choice.arms.append(arm)
        if tokens[index].text != "else":
            # After an arm that leaves, the rest of the block is its else.
            words = {
                token.text
                for token in tokens.all[tokens.at(arm.start) : index]
                if tokens.parent(tokens.at(token.start)) in (block, closer + 1)
            }
            if words & {"return", "throw", "continue"} and block >= 0:
                choice.arms.append(Arm(None, arm.end, tokens[min(tokens.partner(block), len(tokens) - 1)].end))
            return choice
        index += 1
    choice.arms.append(_arm(tokens, None, index)[0])
    return choice


def _switch(outline: Outline, tokens: Tokens, index: int) -> None:
    closer = tokens.partner(index + 1)
    subject, body = tokens.all[index + 2 : closer], closer + 1
    last = min(tokens.partner(body), len(tokens) - 1)
    labels = [i for i in range(body, last) if tokens[i].text in ("case", "default") and tokens.parent(i) == body]
    choice = Choice(are_exclusive=False)
    for label, following in pairwise([*labels, last]):
        colon = next((i for i in range(label, following) if tokens[i].text == ":"), label)
        test = Statement.case(subject, tokens.all[label + 1 : colon]) if subject and colon > label + 1 else None
        outline.statements += [test] if test else []
        choice.arms.append(Arm(test, tokens[colon].end, tokens[following].start))
    outline.choices.append(choice)


def _function(tokens: Tokens, brace: int) -> Function | None:
    closer = brace - 1
    while tokens[closer].text in ("const", "noexcept", "override"):
        closer -= 1
    opener = tokens.partner(closer) if tokens[closer].text == ")" else -1
    if opener < 1 or tokens[opener - 1].kind != "name" or tokens[opener - 1].text in _CONTROL:
        return None
    ends = [
        i
        for i in range(opener + 2, closer + 1)
        if i == closer or (tokens[i].text == "," and tokens.parent(i) == opener)
    ]
    end = tokens[min(tokens.partner(brace), len(tokens) - 1)].end
    return Function(tokens[opener - 1].text, [tokens[i - 1].text for i in ends], tokens[opener].start, end)


def _with_plain_initialisers(tokens: Tokens) -> Tokens:
    """``int v{x};`` reads as ``int v = (x);``."""
    spelt: dict[int, list[Token]] = {}
    for index, token in enumerate(tokens.all):
        if token.text == "{" and tokens[index - 1].kind == "name" and _SCALAR.fullmatch(tokens[index - 2].text):
            closer = tokens.partner(index)
            if tokens[closer].text == "}" and tokens[closer + 1].text == ";":
                spelt |= {
                    index: [token._replace(text=text) for text in "=("],
                    closer: [tokens[closer]._replace(text=")")],
                }
    return Tokens(new for i, token in enumerate(tokens.all) for new in spelt.get(i, [token])) if spelt else tokens


def _code(outline: Outline, tokens: Tokens) -> None:
    first, tokens = 0, _with_plain_initialisers(tokens)
    for index, token in enumerate(tokens.all):
        if token.text in (";", "{", "}"):
            outline.add(tokens.all[first:index])
            first = index + 1
            outline.functions += filter(None, [_function(tokens, index)] if token.text == "{" else [])
        elif token.text == "if" and tokens[index - 1].text != "else":
            outline.choices.append(_if_chain(tokens, index))
        elif token.text == "switch" and tokens[index + 1].text == "(":
            _switch(outline, tokens, index)
    outline.add(tokens.all[first:])


def _define(outline: Outline, body: list[Token], end: int) -> None:
    """An object-like macro reads as an assignment, and a function-like one as a function."""
    if len(body) > 1 and body[1].text == "(" and body[1].start == body[0].end:
        closer = next((index for index, token in enumerate(body) if token.text == ")"), len(body))
        outline.functions.append(Function(body[0].text, [t.text for t in body[2:closer:2]], body[1].start, end))
        _code(outline, Tokens(body[closer + 1 :]))
    elif len(body) > 1:
        outline.add([body[0], Token("op", "=", body[0].end), *body[1:]])


def outline_of(unit: Unit) -> Outline:
    outline = Outline(unit.code)
    nesting = Nesting(outline)
    _code(outline, unit.tokens)
    for directive in unit.directives:
        if directive.kind == "define":
            _define(outline, unit.body_tokens(directive), directive.end)
        elif directive.kind == "pragma":
            outline.add(unit.body_tokens(directive))
        elif directive.kind == "endif":
            nesting.end(directive.start)
        elif re.fullmatch("(el)?if(n?def)?|else", directive.kind):
            body = unit.body_tokens(directive)
            test = outline.add(body) if directive.kind in ("if", "elif") else None
            test = test or (Statement([Token("op", "#", directive.start)]) if directive.kind != "else" else None)
            if directive.kind.startswith("if"):
                nesting.begin(test, directive.end)
            else:
                nesting.otherwise(test, directive.start, directive.end)
    return outline.finish()
