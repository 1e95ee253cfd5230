"""Ask libclang's preprocessor."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from cudnn_analyzer.errors import ScanError, UnanalysableError
from cudnn_analyzer.tree import Tree, per_tree


class Preprocessor:
    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None
        self._answers: dict[str, dict[str, str] | None] = {}
        self._is_ready = False

    def start(self) -> subprocess.Popen[bytes]:
        if self._server is None:
            # By path: with -m, Python would import from the working directory, which is the scanned tree.
            command = [sys.executable, str(Path(__file__).with_name("clang_server.py"))]
            pipe = subprocess.PIPE
            self._server = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            self._is_ready = False
        return self._server

    def stop(self) -> None:
        if self._server is not None:
            with suppress(OSError), self._server as server:
                server.kill()
            self._server = None

    def _ask(self, code: str) -> dict[str, str] | None:
        server = self.start()
        assert server.stdin and server.stdout
        if not self._is_ready and not server.stdout.readline():
            raise ScanError("libclang does not load. Try: pip install --force-reinstall libclang")
        self._is_ready = True
        with suppress(BrokenPipeError):
            server.stdin.write(json.dumps(code.encode("ascii", "replace").decode()).encode() + b"\n")
            server.stdin.flush()
        if not (line := server.stdout.readline()):
            self.stop()
            raise UnanalysableError("libclang crashed on its macros, or ran out of time or memory")
        answer: dict[str, str] | None = json.loads(line)
        return answer

    def constants(self, code: str) -> dict[str, str] | None:
        """The string constants that some C declares, by name. None if it has an error."""
        if code not in self._answers:
            self._answers[code] = self._ask(code)
        return self._answers[code]


@per_tree
def preprocessor(tree: Tree) -> Preprocessor:
    clang = Preprocessor()
    tree.resources.callback(clang.stop)
    return clang
