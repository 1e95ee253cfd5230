"""Write ``facts.json`` from the real headers. Run ``tools.fetch_cudnn`` first."""

import json
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from tools import read_headers
from tools.fetch_cudnn import DOWNLOADS, Download
from tools.read_headers import Facts

TARGET = Path(__file__).parents[1] / "catalog" / "cudnn_catalog" / "facts.json"


def _merge(known: Facts, facts: Facts, version: str) -> Facts:
    """Describe a name as its latest release does, and keep the history of its value."""
    history = {"first": known.get("first", version), "last": version}
    if facts.pop("deprecated", False):
        history["deprecated"] = known.get("deprecated", version)
    if "value" in facts:
        values = known.get("values", {})
        value = facts.pop("value")
        history["values"] = values if list(values.values())[-1:] == [value] else values | {version: value}
    return facts | history


def exported_functions(library: Path) -> set[str]:
    with library.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        assert isinstance(table, SymbolTableSection)
        defined = (symbol for symbol in table.iter_symbols() if symbol["st_shndx"] != "SHN_UNDEF")
        return {symbol.name for symbol in defined if symbol["st_info"]["type"] == "STT_FUNC"}


def _undeclared_exports(download: Download, declared: dict[str, Facts]) -> list[str]:
    """cuDNN 8 exports a few functions that no header declares. The drop-in needs those too."""
    dispatcher = download.root / "lib" / "libcudnn.so.8"
    return sorted(exported_functions(dispatcher) - set(declared)) if download.version.startswith("8.") else []


def render() -> str:
    releases = []
    symbols: dict[str, Facts] = {}
    for download in DOWNLOADS:
        include = download.root / "include"
        declared = read_headers.read(include)
        releases.append(
            {
                "version": download.version,
                "number": declared["CUDNN_VERSION"]["value"],
                "headers": sorted(header.name for header in include.glob("*.h")),
                "libraries": download.library_names(),
                "undeclared": _undeclared_exports(download, declared),
            }
        )
        for name, facts in declared.items():
            symbols[name] = _merge(symbols.get(name, {}), facts, download.version)
    # One record a line, so that a new release makes a readable diff.
    release_lines = ",\n".join(json.dumps(release) for release in releases)
    symbol_lines = ",\n".join(f'"{name}": {json.dumps(facts)}' for name, facts in symbols.items())
    return f'{{"releases": [\n{release_lines}\n],\n"symbols": {{\n{symbol_lines}\n}}}}\n'


if __name__ == "__main__":
    TARGET.write_text(render())
