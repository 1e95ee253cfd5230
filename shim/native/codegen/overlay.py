"""The overlay: a ``cudnn.h`` that adds what cuDNN 9 removed, and the headers that it renamed."""

from collections.abc import Iterator

from codegen import routes, syntax
from cudnn_catalog import Catalog, Release, Symbol

_OPENING = """\
#ifndef CUDNN_COMPAT_OVERLAY_H
#define CUDNN_COMPAT_OVERLAY_H
#pragma GCC system_header

/* cuDNN 8's header included this, and old sources count on it. */
#include <cuda_runtime.h>
#include_next <cudnn.h>

#if CUDNN_MAJOR != 9
#error "cudnn-compat's overlay needs cuDNN 9, but the next cudnn.h on the include path is another version"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Each function keeps its name in the source, and links to the core under a private one. */"""

# See "Linking" in docs/overlay.md.
_CLOSING = """\

/* The core uses the cuDNN 9 that the program links, so keep that link even where nothing else needs it. */
__attribute__((used)) static cudnnStatus_t (*const cudnn_compat_needs_cudnn_9)(void) = cudnnGraphVersionCheck;

#ifdef __cplusplus
}
#endif

/* Code built with this header expects cuDNN 9's status numbers, so it must not link libcudnn.so.8. That library
 * defines the name below as a function. Claiming it here as thread-local data makes the linker stop with a
 * "TLS mismatch" if the two ever meet. With cuDNN 9 alone the name stays unresolved, and nothing uses it. */
#ifndef __CUDA_ARCH__
__asm__(".weak cudnnOpsInferVersionCheck\\n"
        ".type cudnnOpsInferVersionCheck, %tls_object\\n"
        ".pushsection .cudnn_compat.needs_cudnn_9_not_libcudnn_so_8, \\"\\"\\n"
        ".reloc ., BFD_RELOC_NONE, cudnnOpsInferVersionCheck\\n"
        ".byte 0\\n"
        ".popsection");
#endif

#endif"""


def _redirect(function: Symbol) -> str:
    return f'{syntax.prototype(function)} __asm__("{routes.PREFIX_9}{function.name}");'


def _last_seen_in(catalog: Catalog, release: Release) -> Iterator[str]:
    symbols = [symbol for symbol in catalog.removed.values() if symbol.last == release.version]
    for macro in (symbol for symbol in symbols if symbol.kind == "macro"):
        yield f"#ifndef {macro.name}\n#define {macro.name} {catalog.macro_replacement(macro)}\n#endif"
    yield from (syntax.type_definition(catalog, symbol, release) for symbol in syntax.types(symbols))
    yield from (_redirect(symbol) for symbol in symbols if symbol.kind == "function")


def headers(catalog: Catalog) -> dict[str, str]:
    main = syntax.join(
        _OPENING,
        _last_seen_in(catalog, catalog.latest(8)),
        "\n/* A source that supplies its own copy of what cuDNN 8 removed can turn ours off. */",
        "#ifndef CUDNN_COMPAT_NO_V7",
        _last_seen_in(catalog, catalog.latest(7)),
        "#endif",
        "\n/* cuDNN 9 still has these, but they may meet a descriptor that a legacy call has set. */",
        (_redirect(catalog.symbols[name]) for name in catalog.intercepted["descriptors"]),
        _CLOSING,
    )
    stand_ins = {
        name: syntax.join(f"#include <{'cudnn_version.h' if 'version' in name else 'cudnn.h'}>")
        for name in catalog.removed_headers
    }
    return {"cudnn.h": main, **stand_ins}
