"""The core's exported functions, and the drop-in libraries that jump to them."""

import re
from collections.abc import Iterator

from codegen import routes, syntax
from codegen.routes import PREFIX_8, PREFIX_9
from cudnn_catalog import Catalog, Symbol

_TRACED_TYPES = re.compile(r"cudnn((Tensor|Filter|Convolution|Pooling|LRN|Dropout)Descriptor|Convolution\w+Algo)_t")


def _guarded(function: Symbol) -> str:
    return f'guard("{function.name}", [&] {{ impl::{function.name}({syntax.arguments(function)}); }})'


def _traced(function: Symbol, call: str) -> str:
    """A call that computes has a handle, and data or a plan. Its descriptors and its algorithm go into the trace."""
    types = [parameter.type for parameter in function.members]
    computes = "cudnnHandle_t" in types and ("void *" in types or function.name.endswith("Execute"))
    if not computes or re.search("Descriptor|^cudnn(Find|Get)", function.name):
        return call
    handle = function.members[types.index("cudnnHandle_t")].name
    fields = "".join(f'.add("{p.name}", {p.name})' for p in function.members if _TRACED_TYPES.fullmatch(p.type))
    return f'traced({call}, [&] {{ TracedCall("{function.name}", {handle}){fields}.write(); }})'


def _body_for_8(function: Symbol, is_ours: bool) -> str:
    forwarded = f"cudnn9().{function.name}({syntax.arguments(function)})"
    if function.type != "cudnnStatus_t":
        return f"impl::{function.name}({syntax.arguments(function)})" if is_ours else forwarded
    if is_ours:
        return f"status_on_8({_guarded(function)})"
    if any(parameter.type.endswith("AlgoPerf_t *") for parameter in function.members):
        return f"ranking_on_8({forwarded}, returnedAlgoCount, perfResults)"
    return f"status_on_8({_traced(function, forwarded)})"


def _core_functions(catalog: Catalog) -> Iterator[tuple[str, str]]:
    ours = routes.translated(catalog) + routes.renumbered(catalog)
    for function in routes.translated(catalog):
        yield syntax.prototype(function, PREFIX_9 + function.name), _guarded(function)
    for function in catalog.legacy_functions:
        yield syntax.prototype(function, PREFIX_8 + function.name), _body_for_8(function, function in ours)
    for name in catalog.latest(8).undeclared:
        call = f"status_on_8(cudnn9().{name}({routes.UNDECLARED_ARGUMENTS}))"
        yield f"cudnnStatus_t {PREFIX_8}{name}({routes.UNDECLARED_PARAMETERS})", call


def core_source(catalog: Catalog) -> str:
    return syntax.join(
        (f'#include "{header}.h"' for header in ("guard", "impl", "library", "numbering", "trace")),
        "using namespace compat;",
        (f"COMPAT_EXPORT {head} {{ return {body}; }}" for head, body in _core_functions(catalog)),
    )


def drop_in_source(catalog: Catalog) -> str:
    old = catalog.latest(8)
    functions = [(f.type, f.name, syntax.parameters(f), syntax.arguments(f)) for f in catalog.functions(old)]
    words = routes.UNDECLARED_PARAMETERS, routes.UNDECLARED_ARGUMENTS
    functions += [("cudnnStatus_t", name, *words) for name in old.undeclared]
    return syntax.join(
        '#include "api.h"\nextern "C" {',
        (
            f"{returns} {PREFIX_8}{name}({parameters});\n"
            f"{returns} {name}({parameters}) {{ return {PREFIX_8}{name}({arguments}); }}"
            for returns, name, parameters, arguments in functions
        ),
        "}",
    )


def version_script(library: str) -> str:
    """cuDNN 8 versions each symbol with its library's name. Unversioned, ours would capture cuDNN 9's own calls."""
    return syntax.join(f"{library} {{ global: cudnn*; local: *; }};")
