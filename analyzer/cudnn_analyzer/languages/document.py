"""The one interface between the languages and the rules. All of its offsets are into the source's text."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, TypeVar

from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.expressions import Expr
from cudnn_analyzer.languages.intervals import Intervals
from cudnn_analyzer.project.source import Source
from cudnn_analyzer.project.tree import Tree, per_tree


class Statement:
    """A statement, or the test of a branch. It is parsed only once a rule wants its expressions."""

    def __init__(self, start: int, end: int, names: set[str], parse: Callable[[], list[Expr]]) -> None:
        self.start = start
        self.end = end
        self.names = names
        self._parse = parse

    @classmethod
    def of(cls, start: int, end: int, *roots: Expr) -> "Statement":
        names = {expr.last_name for root in roots for expr in root.walk() if expr.op in ("name", "call")}
        names.update(expr.op for root in roots for expr in root.walk() if expr.op == "return")
        return cls(start, end, names, lambda: list(roots))

    @cached_property
    def roots(self) -> list[Expr]:
        return self._parse()

    def expressions(self) -> Iterator[Expr]:
        for root in self.roots:
            yield from root.walk()


class Arm(NamedTuple):
    """The code that runs if ``test`` holds and the tests of the arms before it do not. An else has no test."""

    test: Statement | None
    start: int
    end: int

    @property
    def condition(self) -> Expr | None:
        return self.test.roots[0] if self.test and len(self.test.roots) == 1 else None


@dataclass(eq=False)
class Choice:
    arms: list[Arm] = field(default_factory=list)
    is_switch: bool = False
    """The cases of a switch may fall through, so its arms do not exclude each other."""
    has_implied_else: bool = False
    """The last arm is the rest of the block, which runs only if the arm before it did not leave."""


@dataclass(eq=False)
class Function:
    """A function, a lambda or a macro with parameters. A lambda has the name of the variable that holds it."""

    name: str
    parameters: list[Expr]
    start: int
    end: int


class Purpose(Enum):
    """What code does with a word."""

    USE = auto()
    COPY = auto()
    """It copies, installs or packs the file."""
    SEARCH = auto()
    """It looks for the first of several names that exists."""
    PROBE = auto()
    """It asks whether the file exists."""
    MESSAGE = auto()
    """It prints the word, or removes what the word names."""


class Word(NamedTuple):
    """A string of a program, or an argument in a script, with the variables that have known values replaced."""

    value: Excerpt
    start: int
    end: int
    purpose: Purpose
    statement: tuple[int, int]
    """This is the span of the statement or command that the word is part of."""


class Variable(NamedTuple):
    """What a name refers to."""

    key: Hashable
    """This is equal for two mentions of one variable."""
    is_local: bool = False
    is_resolved: bool = False
    """A real parser said so. Otherwise the answer goes by spelling, and earns no safe fix."""
    type: str = ""
    is_constant: bool = False
    declaration: Hashable = None
    """This tells apart members and globals that have the same name, where that is known."""
    binding_count: int = 0
    """In Python, this many places bind the name, counting imports, definitions and the like."""
    is_cudnns: bool = False
    """The name is known to come from cuDNN's header, or from a Python package that passes on cuDNN's values."""


class Use(NamedTuple):
    """A place where code depends on one of cuDNN's names."""

    source: Source
    start: int
    end: int
    name: str
    is_lookup: bool = False
    """The name is looked up when the program runs."""
    is_resolved: bool = False
    call_end: int = 0


@dataclass
class Structure:
    """What a front end finds in a file."""

    statements: list[Statement] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    commands: list[list[Word]] = field(default_factory=list)
    """Each is a command line that the file runs, with the program first."""
    comments: list[tuple[int, int]] = field(default_factory=list)

    def add(self, start: int, end: int, *roots: Expr) -> Statement:
        self.statements.append(Statement.of(start, end, *roots))
        return self.statements[-1]


class Nesting:
    """This builds the choices of a language that opens, continues and closes them with keywords."""

    def __init__(self, structure: Structure, end: int) -> None:
        self._structure = structure
        self._end = end
        self._open: list[Choice] = []

    @property
    def is_inside(self) -> bool:
        return bool(self._open)

    def _end_arm(self, offset: int) -> None:
        arms = self._open[-1].arms
        arms[-1] = arms[-1]._replace(end=offset)

    def begin(self, test: Statement, offset: int) -> None:
        self._open.append(Choice([Arm(test, offset, self._end)]))
        self._structure.choices.append(self._open[-1])

    def otherwise(self, test: Statement | None, keyword_at: int, offset: int) -> None:
        if self._open:
            self._end_arm(keyword_at)
            self._open[-1].arms.append(Arm(test, offset, self._end))

    def end(self, offset: int) -> None:
        if self._open:
            self._end_arm(offset)
            self._open.pop()


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Return the text with some spans turned to spaces. Line ends stay."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += text[position:start], "\n".join(" " * len(line) for line in text[start:end].split("\n"))
            position = end
    return "".join([*pieces, text[position:]])


class Document:
    """A parsed file. A front end overrides ``read``, and whichever of the questions below it can answer better."""

    is_program = False
    """Only the strings of a program are words. In a script, every argument is one."""

    def __init__(self, tree: Tree, source: Source) -> None:
        self.tree = tree
        self.source = source

    def read(self, structure: Structure) -> None:
        raise NotImplementedError

    def start_parsing(self) -> None:
        """Start any slow work that can go on in the background."""

    def uses(self, names: Collection[str], with_parser: bool = True) -> Iterator[Use]:
        """Yield the uses of some of cuDNN's names. ``with_parser`` can be false where a rough count will do."""
        return iter(())

    @cached_property
    def has_words_about_cudnn(self) -> bool:
        """Return false if that can be told without parsing the file."""
        return self.source.mentions_cudnn

    def is_compiled(self, offset: int) -> bool:
        """Return whether a place can be part of a CUDA build against the target."""
        return True

    def variable(self, name: Expr, batch: frozenset[str] = frozenset()) -> Variable:
        """Return what a name refers to. ``batch`` holds the names for which it is worth asking a slow parser."""
        return Variable(name.last_name)

    def sees(self, other: "Document", name: Expr) -> bool:
        """Return whether a name in this file can mean something that another file defines."""
        return False

    @cached_property
    def structure(self) -> Structure:
        structure = Structure()
        self.read(structure)
        structure.statements.sort(key=lambda statement: statement.start)
        return structure

    @cached_property
    def words(self) -> Sequence[Word]:
        return self.structure.words

    @cached_property
    def code(self) -> str:
        """Return the text with its comments turned to spaces."""
        return blanked(self.source.text, self.structure.comments)

    @cached_property
    def _statements_by_name(self) -> dict[str, list[Statement]]:
        index: dict[str, list[Statement]] = {}
        for statement in self.structure.statements:
            for name in statement.names:
                index.setdefault(name, []).append(statement)
        return index

    def statements_with(self, names: Iterable[str]) -> list[Statement]:
        """Return the statements that mention any of some names. With no names, the file is not parsed."""
        found = {statement: None for name in sorted(names) for statement in self._statements_by_name.get(name, ())}
        return sorted(found, key=lambda statement: statement.start)

    def expressions_with(self, names: Iterable[str]) -> Iterator[Expr]:
        """Yield every expression of the statements that mention any of some names."""
        for statement in self.statements_with(names):
            yield from statement.expressions()

    @cached_property
    def _statements(self) -> Intervals[Statement]:
        return Intervals((statement.start, statement.end, statement) for statement in self.structure.statements)

    def statement_at(self, offset: int) -> Statement | None:
        return next(self._statements.around(offset), None)

    def text_around(self, offset: int) -> str:
        """Return the code of the statement at an offset."""
        statement = self.statement_at(offset)
        return self.code[statement.start : statement.end] if statement else ""

    @cached_property
    def _functions(self) -> Intervals[Function]:
        return Intervals((function.start, function.end, function) for function in self.structure.functions)

    def functions_around(self, offset: int) -> Iterator[Function]:
        return self._functions.around(offset)

    def function_at(self, offset: int) -> Function | None:
        return next(self.functions_around(offset), None)

    @cached_property
    def _functions_by_name(self) -> dict[str, list[Function]]:
        index: dict[str, list[Function]] = {}
        for function in self.structure.functions:
            index.setdefault(function.name, []).append(function)
        return index

    def functions_named(self, name: str) -> list[Function]:
        return self._functions_by_name.get(name, [])

    @cached_property
    def _arms(self) -> Intervals[tuple[Choice, int]]:
        choices = self.structure.choices
        return Intervals((arm.start, arm.end, (c, index)) for c in choices for index, arm in enumerate(c.arms))

    def arms_around(self, offset: int) -> Iterator[tuple[Choice, int]]:
        """Yield each choice that holds an offset, with the index of the arm, from the innermost outwards."""
        return self._arms.around(offset)

    @cached_property
    def _tests(self) -> Intervals[tuple[Choice, int]]:
        arms = ((choice, index, arm) for choice in self.structure.choices for index, arm in enumerate(choice.arms))
        return Intervals((arm.test.start, arm.test.end, (choice, index)) for choice, index, arm in arms if arm.test)

    def choice_testing(self, offset: int) -> tuple[Choice, int] | None:
        """Return the choice in one of whose tests an offset lies, with the index of that test's arm."""
        return next(self._tests.around(offset), None)


D = TypeVar("D", bound=Document)


@per_tree
def document_for(tree: Tree, kind: type[D], source: Source) -> D:
    """Return a source as a document of some kind."""
    return kind(tree, source)
