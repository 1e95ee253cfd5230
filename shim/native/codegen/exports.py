"""The core's exported functions, and the drop-in libraries that jump to them."""

import re
from collections.abc import Iterator

from codegen import routes, syntax
from codegen.routes import PREFIX_8, PREFIX_9
from cudnn_catalog import Catalog, Symbol

_TRACED_TYPES = re.compile(r"cudnn((Tensor|Filter|Convolution|Pooling|LRN|Dropout)Descriptor|Convolution\w+Algo)_t")


def _guarded(function: Symbol) -> str:
    """Return a call of the core's own implementation, with its exceptions turned into a status."""
    return f'guard("{function.name}", [&] {{ impl::{function.name}({syntax.arguments(function)}); }})'


def _computes(function: Symbol) -> bool:
    """Return whether a function works on tensors. Such a function has a handle, and either data or a plan."""
    types = [parameter.type for parameter in function.members]
    if "cudnnHandle_t" not in types or re.search("Descriptor|^cudnn(Find|Get)", function.name):
        return False
    return "void *" in types or function.name.endswith("Execute")


def _traced(function: Symbol, call: str) -> str:
    """Return the call, wrapped so that its descriptors and its algorithm go into the trace."""
    handle = next(parameter.name for parameter in function.members if parameter.type == "cudnnHandle_t")
    names = [parameter.name for parameter in function.members if _TRACED_TYPES.fullmatch(parameter.type)]
    fields = "".join(f'.add("{name}", {name})' for name in names)
    return f'trace::on_success({call}, [&] {{ trace::Line("{function.name}", {handle}){fields}.write(); }})'


def _body_for_8(function: Symbol, is_implemented_here: bool) -> str:
    """Return what a function does for a caller who expects cuDNN 8's numbers."""
    arguments = syntax.arguments(function)
    forwarded = f"cudnn9().{function.name}({arguments})"
    if function.type != "cudnnStatus_t":
        return f"impl::{function.name}({arguments})" if is_implemented_here else forwarded
    if is_implemented_here:
        return f"status_on_8({_guarded(function)})"
    if any(parameter.type.endswith("AlgoPerf_t *") for parameter in function.members):
        return f"ranking_on_8({forwarded}, returnedAlgoCount, perfResults)"
    if _computes(function):
        return f"status_on_8({_traced(function, forwarded)})"
    return f"status_on_8({forwarded})"


def _core_functions(catalog: Catalog) -> Iterator[tuple[str, str]]:
    """Yield the prototype of each function that the core exports, and the expression that it returns."""
    implemented = routes.translated(catalog) + routes.renumbered(catalog)
    for function in routes.translated(catalog):
        yield syntax.prototype(function, PREFIX_9 + function.name), _guarded(function)
    for function in catalog.legacy_functions:
        yield syntax.prototype(function, PREFIX_8 + function.name), _body_for_8(function, function in implemented)
    for name in catalog.latest(8).undeclared:
        call = f"status_on_8(cudnn9().{name}({routes.UNDECLARED_ARGUMENTS}))"
        yield f"cudnnStatus_t {PREFIX_8}{name}({routes.UNDECLARED_PARAMETERS})", call


def core_source(catalog: Catalog) -> str:
    headers = ("abi/guard.h", "abi/libraries.h", "abi/numbering.h", "impl.h", "trace/trace.h")
    return syntax.join(
        (f'#include "{header}"' for header in headers),
        "using namespace compat;",
        (f"COMPAT_EXPORT {head} {{ return {body}; }}" for head, body in _core_functions(catalog)),
    )


def _jump_into_core(returns: str, name: str, parameters: str, arguments: str) -> str:
    return (
        f"{returns} {PREFIX_8}{name}({parameters});\n"
        f"{returns} {name}({parameters}) {{ return {PREFIX_8}{name}({arguments}); }}"
    )


def drop_in_source(catalog: Catalog) -> str:
    release = catalog.latest(8)
    declared = (
        _jump_into_core(function.type, function.name, syntax.parameters(function), syntax.arguments(function))
        for function in catalog.functions(release)
    )
    undeclared = (
        _jump_into_core("cudnnStatus_t", name, routes.UNDECLARED_PARAMETERS, routes.UNDECLARED_ARGUMENTS)
        for name in release.undeclared
    )
    return syntax.join('#include "api.h"\nextern "C" {', declared, undeclared, "}")


def version_script(library: str) -> str:
    """Return the linker script that gives each symbol its library's name as its version, as cuDNN 8 does.

    Without a version, the drop-in's symbols would capture cuDNN 9's own internal calls.
    """
    return syntax.join(f"{library} {{ global: cudnn*; local: *; }};")
