"""Read what one cuDNN release declares, with libclang."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clang.cindex import Cursor, CursorKind, Diagnostic, Index, TranslationUnit, TypeKind

Facts = dict[str, Any]

# All that cuDNN's headers take from CUDA and libc. Standing in for those keeps the result the same on every machine.
_PRELUDE = """
typedef __SIZE_TYPE__ size_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
typedef _Bool bool;
typedef struct CUstream_st *cudaStream_t;
typedef struct CUgraph_st *cudaGraph_t;
typedef int libraryPropertyType;
#define __LIBRARY_TYPES_H__
#define CUDNN_WARN_DEPRECATED
#include <cudnn.h>
"""
_FOREIGN = "cuda_runtime cuda_runtime_api driver_types library_types stdint stddef stdbool"
_PROBE = "value_of_"


def _parse(include: Path, tail: str = "") -> TranslationUnit:
    files = [("/stubs/main.c", _PRELUDE + tail), *((f"/stubs/{name}.h", "\n") for name in _FOREIGN.split())]
    arguments = ["-nostdinc", "-I/stubs", f"-I{include}", "--target=x86_64-linux-gnu", "-ferror-limit=0"]
    return Index.create().parse(files[0][0], arguments, files, TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD)


def _own(unit: TranslationUnit, include: Path) -> Iterator[Cursor]:
    for cursor in unit.cursor.get_children():
        if cursor.location.file and Path(cursor.location.file.name).parent == include:
            yield cursor


def _deprecation(cursor: Cursor) -> Facts:
    return {"deprecated": True} if cursor.availability.name == "DEPRECATED" else {}


def _parameter(cursor: Cursor) -> list[str]:
    kind = cursor.type
    is_array = kind.kind in (TypeKind.INCOMPLETEARRAY, TypeKind.CONSTANTARRAY)
    spelling = re.sub(r"\s*\[\w*\]$", " *", kind.spelling) if is_array else kind.spelling
    # A const on the parameter itself is no part of the function's type.
    spelling = re.sub(r"\*const$", "*", spelling) if "*" in spelling else spelling.removeprefix("const ")
    return [cursor.spelling, spelling, *(["array"] if is_array else [])]


def _fields(record: Cursor) -> list[Facts]:
    fields = []
    for field in record.type.get_fields():
        declaration = field.type.get_declaration()
        if declaration.kind == CursorKind.UNION_DECL:
            fields.append({"name": field.spelling, "type": declaration.spelling, "union": _fields(declaration)})
        else:
            fields.append({"name": field.spelling, "type": field.type.spelling})
    return fields


def _typedef(cursor: Cursor) -> Iterator[tuple[str, Facts]]:
    target = cursor.underlying_typedef_type
    declaration = target.get_declaration()
    if declaration.kind == CursorKind.ENUM_DECL:
        yield cursor.spelling, {"kind": "enum", **_deprecation(cursor)}
        for member in declaration.get_children():
            if member.kind == CursorKind.ENUM_CONSTANT_DECL:
                facts = {"kind": "enumerator", "enum": cursor.spelling, "value": member.enum_value}
                yield member.spelling, facts | _deprecation(member)
    elif declaration.kind == CursorKind.STRUCT_DECL and declaration.is_definition():
        tag = {"tag": declaration.spelling} if declaration.spelling != cursor.spelling else {}
        yield cursor.spelling, {"kind": "struct", **tag, "fields": _fields(declaration), **_deprecation(cursor)}
    else:
        yield cursor.spelling, {"kind": "typedef", "type": target.spelling, **_deprecation(cursor)}


def _macro_values(include: Path, names: list[str]) -> dict[str, int]:
    """Have the compiler evaluate each macro that is an integer constant."""
    unit = _parse(include, "".join(f"enum {{ {_PROBE}{name} = ({name}) + 0 }};\n" for name in names))
    failed = {problem.location.line for problem in unit.diagnostics if problem.severity >= Diagnostic.Error}
    return {
        member.spelling.removeprefix(_PROBE): member.enum_value
        for cursor in unit.cursor.get_children()
        if cursor.kind == CursorKind.ENUM_DECL and cursor.location.line not in failed
        for member in cursor.get_children()
        if member.spelling.startswith(_PROBE)
    }


def read(include: Path) -> dict[str, Facts]:
    """Return the facts about each function, type, enumerator and macro, in the order of declaration."""
    unit = _parse(include)
    if errors := [str(problem) for problem in unit.diagnostics if problem.severity >= Diagnostic.Error]:
        raise ValueError(f"cannot parse the headers in {include}: {errors[0]}")
    symbols: dict[str, Facts] = {}
    constants = []
    for cursor in _own(unit, include):
        if cursor.kind == CursorKind.FUNCTION_DECL:
            symbols[cursor.spelling] = {
                "kind": "function",
                "returns": cursor.result_type.spelling,
                "parameters": [_parameter(argument) for argument in cursor.get_arguments()],
                **_deprecation(cursor),
            }
        elif cursor.kind == CursorKind.STRUCT_DECL and cursor.spelling.endswith("_t"):
            continue  # unnamed: libclang lends it the name of its typedef
        elif cursor.kind == CursorKind.STRUCT_DECL:
            symbols[cursor.spelling] = {"kind": "tag"}
        elif cursor.kind == CursorKind.TYPEDEF_DECL:
            symbols.update(_typedef(cursor))
        elif cursor.kind == CursorKind.MACRO_DEFINITION and not re.search(r"_H_*$", cursor.spelling):
            symbols[cursor.spelling] = {"kind": "macro"}
            if len(list(cursor.get_tokens())) > 1:
                constants.append(cursor.spelling)
    for name, value in _macro_values(include, constants).items():
        symbols[name]["value"] = value
    return symbols
