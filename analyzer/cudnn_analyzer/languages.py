"""Which files are input, and what language each is in."""

from enum import Enum


class Language(Enum):
    C = "C, C++ or CUDA"


HEADER_SUFFIXES = frozenset("h hh hpp hxx h++ cuh inc inl ipp tpp tcc txx def".split())
_BY_SUFFIX = dict.fromkeys([*HEADER_SUFFIXES, *"c cc cpp cxx c++ cu cppm ixx".split()], Language.C)


def suffix_of(name: str) -> str:
    """A template, such as ``config.h.in``, counts as what it becomes."""
    stem, dot, suffix = name.lower().removesuffix(".in").rpartition(".")
    return suffix if dot and stem else ""


def language_of(name: str) -> Language | None:
    return _BY_SUFFIX.get(suffix_of(name))
