"""What the parameters of cuDNN's functions are. calls.toml explains the fields."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cudnn_catalog.model import Member
from cudnn_catalog.toml import read_toml


class Invocation(NamedTuple):
    """A call of one of cuDNN's functions, with a word for each argument."""

    function: str
    arguments: list[str]

    @classmethod
    def parse(cls, text: str) -> "Invocation":
        function, *arguments = re.findall(r"[^\s(),]+", text)
        return cls(function, arguments)


@dataclass(frozen=True)
class Descriptor:
    type: str
    """This is the word between ``cudnn`` and ``Descriptor_t``."""
    getters: list[Invocation]
    setters: list[Invocation]


@dataclass(frozen=True)
class Call:
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    updates: dict[str, str] = field(default_factory=dict)
    factors: list[str] = field(default_factory=list)
    blends: dict[str, str] = field(default_factory=dict)
    workspaces: dict[str, str] = field(default_factory=dict)
    reserve: dict[str, str] = field(default_factory=dict)
    follows: bool = False
    from_forward: list[str] = field(default_factory=list)
    sizes: list[str] = field(default_factory=list)
    steps: str = ""
    lengths: str = ""
    grids: dict[str, str] = field(default_factory=dict)
    varying: list[str] = field(default_factory=list)
    descriptors: dict[str, str] = field(default_factory=dict)
    data_type: str = ""
    addresses: list[str] = field(default_factory=list)
    launches: bool = False
    arrays: dict[str, str] = field(default_factory=dict)
    elements: dict[str, str] = field(default_factory=dict)
    host_inputs: list[str] = field(default_factory=list)
    host_outputs: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    result_arrays: dict[str, list[str]] = field(default_factory=dict)
    result_elements: dict[str, str] = field(default_factory=dict)

    def kind_of(self, parameter: Member) -> str | None:
        """Return the kind of descriptor that a parameter is, or is an array of."""
        return self.descriptors.get(parameter.name) or descriptor_kind(parameter.type)


@dataclass(frozen=True)
class Calls:
    declared: dict[str, Call]
    """A trace keeps these calls whole."""
    untraced: dict[str, Call]
    descriptors: dict[str, Descriptor]
    counted: list[str]
    graph: dict[str, list[str]]


def descriptor_kind(c_type: str) -> str | None:
    match = re.search(r"cudnn(\w+)Descriptor_t", c_type)
    return match[1] if match else None


@cache
def load() -> Calls:
    tables = read_toml(Path(__file__).with_name("calls.toml"))
    descriptors = {
        kind: Descriptor(table.get("type", kind), *(list(map(Invocation.parse, table[key])) for key in ("get", "set")))
        for kind, table in tables["descriptor"].items()
    }
    declared = {name: Call(**table) for name, table in tables["call"].items()}
    untraced = {name: Call(**table) for name, table in tables["untraced"].items()}
    return Calls(declared, untraced, descriptors, tables["counted"], tables["graph"])
