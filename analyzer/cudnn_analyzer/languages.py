"""Which files are input, and what language each is in."""

import re
from enum import Enum


class Language(Enum):
    C = "C, C++ or CUDA"
    PYTHON = "Python"
    CYTHON = "Cython"
    CMAKE = "CMake"
    MAKE = "Make"
    SHELL = "shell"
    DOCKER = "Dockerfile"
    REQUIREMENTS = "requirements, or setup.cfg"
    TOML = "pyproject.toml or Pipfile"
    YAML = "a conda environment or recipe, a workflow, a compose file"


PYTHONS = (Language.PYTHON, Language.CYTHON)
PROGRAMS = (Language.C, *PYTHONS)
SCRIPTS = (Language.CMAKE, Language.MAKE, Language.SHELL, Language.DOCKER)
DEPENDENCY_FILES = (Language.REQUIREMENTS, Language.TOML, Language.YAML)

HEADER_SUFFIXES = frozenset("h hh hpp hxx h++ cuh inc inl ipp tpp tcc txx def".split())
_SUFFIXES = {
    Language.C: " ".join(HEADER_SUFFIXES) + " c cc cpp cxx c++ cu cppm ixx",
    Language.PYTHON: "py pyw",
    Language.CYTHON: "pyx pxd pxi",
    Language.CMAKE: "cmake",
    Language.MAKE: "mk mak make",
    Language.SHELL: "sh bash zsh sbatch slurm",
    Language.DOCKER: "dockerfile containerfile",
    Language.YAML: "yml yaml",
}
_BY_SUFFIX = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_NAME = re.compile(
    r"""(?P<CMAKE>cmakelists\.txt(\.in)?)
      | (?P<MAKE>(gnu)?makefile([.-].*)?)
      | (?P<DOCKER>(docker|container)file(?!.*\.(md|dockerignore)$)([._-].*)?)
      | (?P<REQUIREMENTS>.*(requirements|constraints).*\.(txt|in|pip)|setup\.cfg)
      | (?P<TOML>pyproject\.toml|pipfile)""",
    re.VERBOSE,
)


def suffix_of(name: str) -> str:
    """A template, such as ``config.h.in``, counts as what it becomes."""
    stem, _, suffix = name.lower().removesuffix(".in").rpartition(".")
    return suffix if stem else ""


def language_of(name: str, folder: str) -> Language | None:
    suffix = suffix_of(name)
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if match := _BY_NAME.fullmatch(name.lower()):
        return Language[match.lastgroup or ""]
    return Language.REQUIREMENTS if name.endswith((".txt", ".in")) and folder.endswith("requirements") else None


def language_by_first_line(start: bytes) -> Language | None:
    """For a script with no suffix."""
    if match := re.match(rb"#![^\n]*?\b(?:(python)[\d.]*|(?:ba|da|z|k)?sh)\b", start):
        return Language.PYTHON if match[1] else Language.SHELL
    return None
