"""A program that uses each name which cuDNN 8 or 9 removed."""

import cudnn_catalog


def _use_of(symbol):
    if symbol.kind == "function":
        return f"count += (keep = (void (*)(void))&{symbol.name}) != 0;"
    if symbol.kind in ("enumerator", "macro"):
        return f"count += {symbol.name} >= 0;"
    return f"count += sizeof({'struct ' * (symbol.kind == 'tag')}{symbol.name} *) > 0;"


def program_with_every_removed_name(headers):
    """It prints the number of names, the status of a bad call, and whether the library's version is the header's."""
    lines = [
        *(f"#include <{header}>" for header in headers),
        "#include <stdio.h>\nvoid (*volatile keep)(void);\nint main(void) {\nint count = 0;",
        *map(_use_of, cudnn_catalog.load().removed.values()),
        'printf("%d %d %d", count, cudnnSetRNNBiasMode(NULL, CUDNN_RNN_NO_BIAS), cudnnGetVersion() == CUDNN_VERSION);',
        "return CUDNN_ADV_INFER_MINOR != CUDNN_MINOR;\n}\n",
    ]
    return "\n".join(lines)
