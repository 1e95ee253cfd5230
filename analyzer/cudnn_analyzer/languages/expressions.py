"""The expression tree that every front end produces."""

from collections.abc import Iterator, Sequence

from cudnn_analyzer.languages.tokens import Token

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
ARITHMETIC = ("+", "-", "*", "/", "%")
LOGIC = ("&&", "||", "!")


class Expr:
    """One node of an expression. ``op`` is an operator in C's spelling, or one of these words.

    name, number, string  a leaf. The arguments of a name are the expression that it is a member of, if any.
    call, index, cast     ``text`` is the callee or the type. An index has the container as its first argument.
    keyword               a call's argument that is passed under the name in ``text``.
    list                  a tuple, a list or an initialiser.
    probe                 a test of whether the file or symbol in ``text`` exists.
    return, assert        a statement with one argument.
    unknown               anything else. Its arguments are the expressions inside it.
    """

    __slots__ = ("args", "end", "op", "parent", "start", "text", "token")

    def __init__(self, op: str, token: Token, args: Sequence["Expr"] = (), text: str = "", end: int = 0) -> None:
        self.op = op
        self.token = token
        """This is the operator, the literal, or the last word of a dotted name."""
        self.args = args
        self.text = text
        """This is the dotted path of a name or a callee, the type of a cast, or the value of a literal."""
        self.start: int = min([token.start, *(arg.start for arg in args[:1])])
        self.end: int = max([end, token.end, *(arg.end for arg in args[-1:])])
        self.parent: Expr | None = None
        for arg in args:
            arg.parent = self

    def spanning(self, start: int, end: int) -> "Expr":
        self.start = start
        self.end = end
        return self

    def copy(self) -> "Expr":
        return Expr(self.op, self.token, [arg.copy() for arg in self.args], self.text).spanning(self.start, self.end)

    @property
    def last_name(self) -> str:
        return self.text.rpartition(".")[2]

    def uncast(self) -> "Expr":
        expr = self
        while expr.op == "cast":
            expr = expr.args[0]
        return expr

    def has_operand(self, other: "Expr") -> bool:
        """Return whether another node is one of this one's operands, with or without casts."""
        return any(operand.uncast() is other for operand in self.args)

    def walk(self) -> Iterator["Expr"]:
        pending = [self]
        while pending:
            expr = pending.pop()
            yield expr
            pending += reversed(expr.args)

    def ancestors(self) -> Iterator["Expr"]:
        expr = self.parent
        while expr:
            yield expr
            expr = expr.parent

    def condition(self) -> "Expr":
        """Return the largest boolean expression that this is an operand of."""
        top = self
        while top.parent and top.parent.op in LOGIC:
            top = top.parent
        return top


def assignment(target: Expr, value: Expr) -> Expr:
    return Expr("=", Token("op", "=", target.start), [target, value])


def name_at(name: str, offset: int) -> Expr:
    return Expr("name", Token("name", name, offset), text=name)


def unknown(start: int, end: int, text: str = "", args: Sequence[Expr] = ()) -> Expr:
    return Expr("unknown", Token("op", "", start), args, text).spanning(start, end)
