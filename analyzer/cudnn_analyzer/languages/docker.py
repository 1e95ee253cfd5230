"""Dockerfiles. Each instruction is restated for the shell's parser, with the build arguments as variables."""

import json
import re

from cudnn_analyzer.languages.document import Document, Structure, blanked
from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.script_variables import ScriptVariables
from cudnn_analyzer.languages.shell import read_shell

_HEREDOC = re.compile(r"""<<-?["']?([A-Za-z]\w*)["']?""")


def _from_exec_form(arguments: Excerpt) -> Excerpt:
    """Turn ``["a", "b"]`` into ``"a" "b"``. Anything that is not a JSON list stays as it is."""
    try:
        is_list = isinstance(json.loads(arguments.text), list)
    except ValueError:
        return arguments
    return arguments.replace(r'^\[|\]$|(?<=")\s*,(?=\s*")', " ") if is_list else arguments


def _as_shell(instruction: Excerpt) -> Excerpt:
    head = re.match(r"(?i)\s*(?:ONBUILD\s+)?(\w+)\s*((?:--\S+\s+)*)", instruction.text)
    if not head:
        return instruction
    keyword = head[1].upper()
    arguments = _from_exec_form(instruction[head.end() :].strip())
    if keyword in ("RUN", "CMD", "ENTRYPOINT"):
        return arguments.replace(r"^(?=<<)", "sh ")
    if keyword in ("ARG", "ENV"):
        if old_form := re.match(r"\w+(\s+)(?=\S)", arguments.text) if keyword == "ENV" else None:
            value = arguments[old_form.end() :].strip('"')
            parts = [arguments[: old_form.start(1)], Excerpt.inserted('="', value.start), value]
            arguments = Excerpt.join([*parts, Excerpt.inserted('"', value.end - 1)])
        keyword = "export"
    return Excerpt.join([Excerpt.inserted(f"{keyword} ", instruction.at(head.start(1))), arguments])


class DockerDocument(Document):
    def read(self, structure: Structure) -> None:
        text = self.source.ascii
        escape = "`" if re.match(r"(?i)(#.*\n)*?#\s*escape\s*=\s*`", text) else r"\\"
        structure.comments += (match.span() for match in re.finditer(r"(?m)^[ \t]*#.*", text))
        code = blanked(text, structure.comments)
        continuation = rf"{escape}[ \t]*\n(?:[ \t]*\n)*"
        pattern = re.compile(rf"\S(?:{continuation}|.)*")
        variables = ScriptVariables()
        position = 0
        while match := pattern.search(code, position):
            position = match.end()
            instruction = _as_shell(Excerpt.of(code, *match.span()).replace(continuation, " "))
            heredoc = _HEREDOC.search(match[0])
            if last := re.compile(rf"(?m)^\s*{heredoc[1]}$").search(code, position) if heredoc else None:
                instruction = Excerpt.join([instruction, Excerpt.of(code, position, last.end() + 1)])
                position = last.end()
            read_shell(structure, instruction, variables)
