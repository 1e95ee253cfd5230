import re
from collections import Counter

import pytest

import cudnn_catalog
from tests.support import CUDNN_8, CUDNN_9S, NEWEST, RELEASES, each_release, library, needs, run
from tools import generate_catalog, generate_reference
from tools.fetch_cudnn import CUDA_HEADERS

CATALOG = cudnn_catalog.load()


@needs(*RELEASES.values())
def test_the_facts_are_what_the_real_headers_say():
    assert generate_catalog.render() == generate_catalog.TARGET.read_text(), "run python -m tools.generate_catalog"


def test_the_reference_page_is_current():
    assert generate_reference.render() == generate_reference.TARGET.read_text(), (
        "run python -m tools.generate_reference"
    )


def test_what_was_removed():
    functions = Counter(CATALOG.removed_in(s).version.major for s in CATALOG.removed.values() if s.kind == "function")
    assert functions == {8: 6, 9: 55}
    assert len(CATALOG.removed) == 117


@pytest.mark.parametrize("root", each_release(CUDNN_9S))
def test_the_removed_functions_are_those_that_the_libraries_dropped(root):
    old = generate_catalog.exported_functions(library(CUDNN_8))
    assert old - generate_catalog.exported_functions(library(root)) == old & set(CATALOG.removed)


def test_every_removed_name_has_a_port_and_every_port_a_name():
    assert {id(CATALOG.port(name)) for name in CATALOG.removed} == set(map(id, CATALOG.ports))


def test_statuses_map_by_name_and_then_by_their_thousand():
    expected = {
        0: 0,
        1001: 1,
        2000: 3,
        2001: 5,
        2002: 3,
        3002: 9,
        3007: 6,
        4003: 2,
        4004: 2,
        4006: 7,
        5003: 8,
        1002: 14,
    }
    assert {status: CATALOG.status_on_8[status] for status in expected} == expected


def test_each_ports_example_compiles_on_cudnn_9(tmp_path):
    """The examples leave their variables undeclared. Here each is a value that converts to any type."""
    source = "#include <cudnn.h>\nstruct Any { template <class T> operator T() const; Any operator&(); };\n"
    for number, port in enumerate(CATALOG.ports):
        code = re.sub(r"(?s)/\*.*?\*/|#.*?\n", "", port.example)
        arguments = set(re.findall(r"[(,&=]\s*\b(?!cudnn|int\b)([a-z]\w*)(?=[,);])", code))
        declarations = "".join(f"Any {name};" for name in sorted(arguments - {"memoryLimitInBytes"}))
        source += f"void port{number}() {{ {declarations} size_t memoryLimitInBytes; int convAlgo; {{\n"
        source += f"{port.example}\n}} }}\n".replace("#include <cudnn.h>", "")
    (tmp_path / "ports.cpp").write_text(source)
    run("g++", "-fsyntax-only", f"-I{NEWEST / 'include'}", f"-I{CUDA_HEADERS}", tmp_path / "ports.cpp")
