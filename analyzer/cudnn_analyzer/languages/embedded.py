"""Add a program's string to its structure. A string that is a command line is read as one."""

from cudnn_analyzer.languages.document import Purpose, Structure, Word
from cudnn_analyzer.languages.script_variables import ScriptVariables
from cudnn_analyzer.languages.strings import COMMAND_LINE


def add_string(structure: Structure, word: Word) -> None:
    if word.purpose is Purpose.USE and COMMAND_LINE.search(word.value.text):
        from cudnn_analyzer.languages.shell import read_shell  # Its parser is slow to import, and rarely needed here.

        commands = Structure(words=structure.words, commands=structure.commands)
        read_shell(commands, word.value, ScriptVariables())
    else:
        structure.words.append(word)
