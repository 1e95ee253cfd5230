"""libclang, in a process of its own, so that a crash or a runaway macro costs one file and not the scan.

Reads one JSON string a line: C that declares string constants. Answers with their values by name, or null on an error.
It is run by path and imports nothing of the package.
"""

import faulthandler
import json
import sys

from clang.cindex import CursorKind, Diagnostic, Index

SECONDS = 10
MEMORY_BYTES = 1 << 30


def _constants(index: Index, code: str) -> dict[str, str] | None:
    arguments = ["-xc++", "-std=c++17", "-nostdinc", "-undef", "-w", "--target=x86_64-linux-gnu"]
    unit = index.parse("probe.cpp", arguments, [("probe.cpp", code)])
    if any(problem.severity >= Diagnostic.Error for problem in unit.diagnostics):
        return None
    return {
        variable.spelling: literal.spelling[1:-1]
        for variable in unit.cursor.get_children()
        for literal in variable.walk_preorder()
        if literal.kind == CursorKind.STRING_LITERAL
    }


def main() -> None:
    index = Index.create()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    print("ready", flush=True)
    for line in sys.stdin:
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        answer = _constants(index, json.loads(line))
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
