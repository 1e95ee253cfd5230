"""Hold our C declarations against the real headers, by having the compiler describe both."""

import re
import sys

import pytest

import cudnn_catalog
from tests.support import NEWEST, RELEASES, ROOT, needs, run
from tools.fetch_cudnn import CUDA_HEADERS

CATALOG = cudnn_catalog.load()
OLDEST_9 = next(release for release in CATALOG.releases if release.version.major == 9)
# cuDNN 8 changed these from cuDNN 7's, without changing how they are passed.
RETYPED_IN_8 = re.compile("PaddingMode|etAlgorithmDescriptor")


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    run(sys.executable, "-m", "codegen", folder, cwd=ROOT / "shim" / "native")
    return folder


def describe(folder, symbols, prelude, *includes, function="{}"):
    """What the compiler makes of each symbol: mangled types, values, sizes and offsets."""
    lines = []
    for symbol in symbols:
        name = symbol.name
        if symbol.kind == "function":
            facts = [f"typeid(std::remove_pointer_t<decltype({function.format(name)})>).name()"]
        elif symbol.kind == "enumerator":
            facts = [f"typeid({name}).name()", f"int({name})"]
        elif symbol.kind == "typedef":
            facts = [f"typeid({name} *).name()"]
        else:
            facts = [f"sizeof({name})"]
            for member in symbol.members:
                facts += [f"offsetof({name}, {member.name})", f"sizeof({name}::{member.name})"]
        lines.append(f'std::cout << "{name}" << ' + " << ' ' << ".join(["' '", *facts]) + ' << "\\n";')
    source = "#include <cstddef>\n#include <iostream>\n#include <typeinfo>\n{}\nint main() {{\n{}\n}}"
    (folder / "describe.cpp").write_text(source.format(prelude, "\n".join(lines)))
    # The overlay asks for one function of cuDNN 9's.
    options = [f"-I{include}" for include in (*includes, CUDA_HEADERS)] + ["-Wl,--defsym=cudnnGraphVersionCheck=0"]
    run("g++", "-std=c++17", "-w", folder / "describe.cpp", "-o", folder / "describe", *options)
    return run(folder / "describe").stdout.splitlines()


def declared(release, keep):
    return [s for s in CATALOG.symbols.values() if s.exists_in(release) and s.kind not in ("macro", "tag") and keep(s)]


def each_of(releases):
    return [pytest.param(r, marks=needs(RELEASES[str(r.version)]), id=str(r.version)) for r in releases]


@pytest.mark.parametrize("release", each_of(CATALOG.releases[1:]))
def test_the_core_declares_what_each_release_does(release, generated, tmp_path):
    def is_comparable(symbol):
        if symbol.kind == "enumerator":  # the core has the newest value of the few that change
            return symbol.first <= OLDEST_9.version and (len(symbol.values) == 1 or release == CATALOG.newest)
        return symbol.exists_in(OLDEST_9) or (symbol.kind != "function" and symbol.first < OLDEST_9.version)

    symbols = declared(release, is_comparable)
    real = describe(tmp_path, symbols, "#include <cudnn.h>", RELEASES[str(release.version)] / "include")
    assert len(real) > 800
    assert describe(tmp_path, symbols, '#include "api.h"', generated, function="compat::Cudnn9::{}") == real


@pytest.mark.parametrize("release", each_of([CATALOG.latest(7), CATALOG.latest(8)]))
def test_the_overlay_declares_what_was_removed(release, generated, tmp_path):
    major = release.version.major
    symbols = declared(
        release, lambda s: s.name in CATALOG.removed and not (major == 7 and RETYPED_IN_8.search(s.name))
    )
    real = describe(tmp_path, symbols, "#include <cudnn.h>", RELEASES[str(release.version)] / "include")
    assert len(real) > 55
    assert describe(tmp_path, symbols, "#include <cudnn.h>", generated / "include", NEWEST / "include") == real
