"""Makefiles. Each line is restated for the shell's parser, which reads ``$(shell x)`` as it reads ``$(x)``."""

import re

from cudnn_analyzer.languages.document import Document, Nesting, Statement, Structure, blanked
from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.script_variables import ScriptVariables
from cudnn_analyzer.languages.shell import read_condition, read_shell

_CONDITIONAL = re.compile(r"\s*(?P<else>else\b\s*)?(?:(?P<keyword>ifn?eq|ifn?def|endif)\b\s*(?P<test>.*))?")
_ASSIGNMENT = re.compile(r"\s*(?:(?:export|override)\s+)*(?P<name>\w+)\s*(?P<operator>[:?+!]*=)\s*")
_SIDES = re.compile(r"""\((.*),(.*)\)\s*|["'](.*)["']\s+["'](.*)["']\s*""")


def _as_shell(line: Excerpt) -> Excerpt:
    with_braces = line.replace(r"\$\((?=\w+\))", "${")
    text = re.sub(r"(\$\{\w+)\)", r"\1}", with_braces.text)
    return Excerpt(text, with_braces.offsets).replace(r"\$(?=\$)|(?<=\$\()shell\s+|\\\n", "")


def _test(structure: Structure, keyword: str, test: Excerpt) -> Statement:
    sides = _SIDES.fullmatch(test.text) if keyword.endswith("eq") else None
    if not sides:
        return structure.add(test.start, test.end)
    first = 1 if sides[1] is not None else 3
    left, right = (test[sides.start(group) : sides.end(group)].strip() for group in (first, first + 1))
    operator = Excerpt.inserted('" != "' if keyword == "ifneq" else '" = "', test.at(sides.end(first)))
    parts = [Excerpt.inserted('[ "', test.start), _as_shell(left), operator, _as_shell(right)]
    return read_condition(structure, Excerpt.join([*parts, Excerpt.inserted('" ]', test.end - 1)]))


def _assignment(line: Excerpt, match: re.Match[str]) -> Excerpt:
    name = line[match.start("name") : match.end("name")]
    value = _as_shell(line[match.end() :].strip())
    operator = "+=" if match["operator"] == "+=" else "="
    if re.fullmatch(r"\$\(.*\)|\S*", value.text):
        return Excerpt.join([name, Excerpt.inserted(operator, name.end), value])
    return Excerpt.join([name, Excerpt.inserted(f"{operator}(", name.end), value, Excerpt.inserted(")", value.end - 1)])


class MakeDocument(Document):
    def read(self, structure: Structure) -> None:
        text = self.source.ascii
        comments = re.finditer(r"""(?m)"[^"\n]*"|'[^'\n]*'|((?<![\\${])#(?:\\\n|.)*)""", text)
        structure.comments += (match.span() for match in comments if match[1])
        nesting = Nesting(structure, len(text))
        variables = ScriptVariables()
        for line in Excerpt.of(blanked(text, structure.comments)).find_all(r"\S(?:\\\n|.)*"):
            conditional = _CONDITIONAL.fullmatch(line.text)
            if conditional and conditional["keyword"] == "endif":
                nesting.end(line.start)
            elif conditional and conditional["keyword"]:
                test = _test(structure, conditional["keyword"], line[conditional.start("test") :].strip())
                if conditional["else"]:
                    nesting.otherwise(test, line.start, line.end)
                else:
                    nesting.begin(test, line.end)
            elif conditional:
                nesting.otherwise(None, line.start, line.end)
            elif match := _ASSIGNMENT.match(line.text):
                read_shell(structure, _assignment(line, match), variables, is_conditional=nesting.is_inside)
            else:
                read_shell(structure, _as_shell(line.replace(r"^[@+-]+", "")), variables)
