"""The headers that let the core build without CUDA or cuDNN."""

from collections.abc import Iterable, Iterator

from codegen import routes, syntax
from cudnn_catalog import Catalog, Symbol


def api_header(catalog: Catalog) -> str:
    """Declare cuDNN's types with cuDNN 9's values, and a table with a pointer for each function of cuDNN 9.0."""
    releases = {release.version: release for release in catalog.releases}
    oldest_9 = next(release for release in catalog.releases if release.version.major == 9)
    functions = catalog.functions(oldest_9)
    undeclared = catalog.latest(8).undeclared
    known = [symbol for symbol in catalog.symbols.values() if symbol.first <= oldest_9.version]
    return syntax.join(
        "#pragma once\n#include <cstddef>\n#include <cstdint>",
        "typedef struct CUstream_st *cudaStream_t;",
        "typedef enum libraryPropertyType_t : int { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;",
        # With a fixed base, any int that a caller passes is a valid value, and can be refused.
        (syntax.type_definition(catalog, symbol, releases[symbol.last], ": int ") for symbol in syntax.types(known)),
        (
            f"constexpr unsigned {symbol.name} = {symbol.value_in(catalog.newest)};"
            for symbol in known
            if symbol.kind == "macro" and symbol.name.startswith(("CUDNN_DIM_", "CUDNN_RNN_"))
        ),
        "namespace compat {\nstruct Cudnn9 {",
        (f"  {syntax.prototype(function, f'(*{function.name})')};" for function in functions),
        (f"  cudnnStatus_t (*{name})({routes.UNDECLARED_PARAMETERS});" for name in undeclared),
        "  template <class Visitor> void for_each(Visitor visit) {",
        (f'    visit("{name}", {name});' for name in (*(function.name for function in functions), *undeclared)),
        "  }\n};\n}  // namespace compat",
    )


def implementations(functions: Iterable[Symbol]) -> Iterator[str]:
    """Declare what the handwritten C++ must define. Each function throws on failure, and returns no status."""
    yield "namespace compat::impl {"
    for function in functions:
        if not routes.is_written_in_c(function):
            yield f"{syntax.prototype(function, returns='void' if function.type == 'cudnnStatus_t' else '')};"
    yield "}  // namespace compat::impl"


def implementation_header(catalog: Catalog) -> str:
    functions = routes.translated(catalog) + routes.renumbered(catalog)
    return syntax.join('#pragma once\n#include "api.h"', implementations(functions))


def numbering_header(catalog: Catalog) -> str:
    """Define cuDNN 8's numbers, where they differ from cuDNN 9's."""
    old = catalog.latest(8)
    statuses = catalog.enumerators("cudnnStatus_t", old)
    counts = [name for name, symbol in catalog.symbols.items() if name.endswith("_NOTE_TYPE_COUNT")]
    return syntax.join(
        "#pragma once\nnamespace compat::v8 {",
        f"constexpr int kVersion = {old.number};",
        f"constexpr int kVersionParts[] = {{{', '.join(map(str, old.version))}}};",
        (f"constexpr int {name} = {catalog.symbols[name].value_in(old)};" for name in counts),
        "// Returns -1 for a status that the catalog does not know.",
        "constexpr int known_status(int status_on_9) {\n  switch (status_on_9) {",
        (f"    case {new}: return {value};" for new, value in catalog.status_on_8.items()),
        "    default: return -1;\n  }\n}",
        "constexpr const char *status_name(int status_on_8) {\n  switch (status_on_8) {",
        (f'    case {value}: return "{name}";' for name, value in statuses.items()),
        '    default: return "CUDNN_UNKNOWN_STATUS";\n  }\n}',
        "}  // namespace compat::v8",
    )
