"""The pages of ``cudnn-compat explain``, in Markdown."""

from difflib import get_close_matches

import cudnn_catalog
from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.rules.registry import all_rules
from cudnn_catalog import Symbol

_DATA_DESCRIPTORS = (
    "Make `xData` once for each shape, and `yData` in the same way with the output's width. `lengths` holds the number "
    "of steps in each of the batch's sequences, longest first. docs/porting.md has a whole program.",
    """```c
cudnnRNNDataDescriptor_t xData;
cudnnCreateRNNDataDescriptor(&xData);
cudnnSetRNNDataDescriptor(xData, dataType, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, seqLength, miniBatch, inputSize,
                          lengths, /*paddingFill=*/NULL);
```""",
)


def _prose(text: str) -> str:
    return text.replace("*", r"\*").replace("_", r"\_")


def _prototype(function: Symbol) -> str:
    parameters = ",".join(f"\n    {p.type}{'' if p.type.endswith('*') else ' '}{p.name}" for p in function.members)
    return f"```c\n{function.type} {function.name}({parameters or 'void'});\n```"


def _removed(symbol: Symbol) -> list[str]:
    catalog = cudnn_catalog.load()
    port = catalog.port(symbol.name)
    return [
        f"cuDNN {catalog.removed_in(symbol).version.major} removed it. The last release with it was {symbol.last}.",
        _prototype(symbol) if symbol.kind == "function" else "",
        "## Port",
        _prose(f"Use {port.instead}. {port.steps}"),
        f"```c\n{port.example}\n```",
        *(_DATA_DESCRIPTORS if "xData" in port.example else ()),
        "## Or keep it",
        "Build against the root that `cudnn-compat install` writes, or commit the files of `cudnn-compat vendor`.",
        f"The shim {_prose(port.shim[0].lower() + port.shim[1:])}",
    ]


def _surviving(symbol: Symbol) -> list[str]:
    catalog = cudnn_catalog.load()
    lines = [f"cuDNN {catalog.newest.version} has it."]
    if symbol.deprecated:
        lines.append(f"It is deprecated since {symbol.deprecated}, and still works.")
    if len(symbol.values) > 1:
        lines.append(f"Its value changed: {', '.join(f'{v} in {version}' for version, v in symbol.values.items())}.")
    return lines


def explain(name: str) -> str:
    catalog = cudnn_catalog.load()
    rules = all_rules()
    if name in rules:
        parts = [rules[name].page]
    elif name in catalog.removed_headers:
        parts = ["cuDNN 9 has no such header. Include `cudnn.h`, or build against the root of `cudnn-compat install`."]
    elif symbol := catalog.symbols.get(name):
        parts = _removed(symbol) if name in catalog.removed else _surviving(symbol)
    else:
        close = get_close_matches(name, [*rules, *catalog.symbols, *catalog.removed_headers], n=3)
        hint = f" Did you mean {' or '.join(close)}?" if close else f" The rules are {', '.join(rules)}."
        raise ScanError(f"{name} is neither a cuDNN name nor a rule.{hint}")
    return "\n\n".join(filter(None, [f"# {_prose(name)}", *parts]))
