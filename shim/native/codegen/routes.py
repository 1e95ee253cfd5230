"""Which functions go through which door."""

from cudnn_catalog import Catalog, Symbol

# The core's exports: one set numbers statuses as cuDNN 8 does, the other as cuDNN 9.
PREFIX_8 = "ccompat8_"
PREFIX_9 = "ccompat9_"

# A function that no header declares has no known prototype. Passing on more words than it takes is harmless.
UNDECLARED_WORDS = 12
UNDECLARED_PARAMETERS = ", ".join(f"void *word{i}" for i in range(UNDECLARED_WORDS))
UNDECLARED_ARGUMENTS = ", ".join(f"word{i}" for i in range(UNDECLARED_WORDS))


def translated(catalog: Catalog) -> list[Symbol]:
    """The functions that the core implements, for every door."""
    removed = [symbol for symbol in catalog.removed.values() if symbol.kind == "function"]
    return removed + [catalog.symbols[name] for name in catalog.intercepted["descriptors"]]


def renumbered(catalog: Catalog) -> list[Symbol]:
    """The functions that the core implements only for callers who expect cuDNN 8's numbers."""
    return [catalog.symbols[name] for name in catalog.intercepted["numbering"]]
