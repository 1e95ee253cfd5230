"""The front end of each language. Each is imported only when a file needs it."""

from importlib import import_module

from cudnn_analyzer.languages.document import Document, document_for
from cudnn_analyzer.project.file_kinds import Language
from cudnn_analyzer.project.source import Source
from cudnn_analyzer.project.tree import Tree

_FRONT_ENDS = {
    Language.C: "c.document.CDocument",
    Language.PYTHON: "python.document.PythonDocument",
    Language.CYTHON: "python.cython.CythonDocument",
    Language.NOTEBOOK: "python.notebook.NotebookDocument",
    Language.CMAKE: "cmake.CMakeDocument",
    Language.MAKE: "make.MakeDocument",
    Language.SHELL: "shell.ShellDocument",
    Language.DOCKER: "docker.DockerDocument",
    Language.BATCH: "windows_scripts.WindowsScriptDocument",
    Language.POWERSHELL: "windows_scripts.WindowsScriptDocument",
    Language.TOML: "data_files.DataDocument",
    Language.YAML: "data_files.DataDocument",
    Language.JSON: "data_files.DataDocument",
    Language.XML: "data_files.DataDocument",
    Language.OTHER: "other.OtherDocument",
    Language.REQUIREMENTS: "plain.PlainDocument",
    Language.PLAIN: "plain.PlainDocument",
}


def document_of(tree: Tree, source: Source) -> Document:
    module, _, name = _FRONT_ENDS[source.language].rpartition(".")
    kind: type[Document] = getattr(import_module(f"cudnn_analyzer.languages.{module}"), name)
    return document_for(tree, kind, source)
