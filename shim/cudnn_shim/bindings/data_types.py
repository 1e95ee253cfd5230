"""cuDNN's floating-point types, as NumPy and ``struct`` spell them."""

from functools import cache

import cudnn_catalog


@cache
def _typestrs() -> dict[int, str]:
    catalog = cudnn_catalog.load()
    values = catalog.enumerators("cudnnDataType_t", catalog.latest(8))
    return {values[f"CUDNN_DATA_{name}"]: code for name, code in (("HALF", "f2"), ("FLOAT", "f4"), ("DOUBLE", "f8"))}


def typestr(data_type: int) -> str:
    """Spell a type as the CUDA array interface does, without the byte order. Return "" if it is not a float."""
    return _typestrs().get(data_type, "")


def struct_format(data_type: int) -> str:
    return {"f2": "e", "f8": "d"}.get(typestr(data_type), "f")
