"""Watch Python load native code, and call cudnn-compat when that code needs it.

``enable`` copies this file into an environment, and ``run`` has Python import it at start-up. It must therefore be
quick, run on any Python 3.8 or later, import nothing of the package until it is needed, and stay quiet if the package
has been removed.
"""

import _imp
import os
import sys

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_MOST_MISSING_LIBRARIES = 32


class Watcher:
    def __init__(self, modules: "dict[str, list[str]]", locations: "dict[str, list[str]]") -> None:
        """``modules`` lists the packages to watch, each with any binaries that the catalog does not know of.

        ``locations`` gives the folders of cudnn-compat's packages and of those that it needs, for a Python that does
        not have them.
        """
        self._modules = dict(modules)
        self._locations = locations
        self._is_busy = False

    def _in_process(self) -> "ModuleType | None":
        """Return the part of cudnn-compat that loads libraries, or None if it has gone."""
        if sys.version_info < (3, 10):  # noqa: UP036
            return None
        try:
            from cudnn_shim.environment import in_process
        except ImportError:
            return None
        return in_process

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> "ModuleSpec | None":
        """Supply what no other finder has: cudnn-compat itself, and the cuDNN modules that CuPy dropped."""
        if name in self._locations and (self._is_busy or "cudnn_shim" in sys.modules):
            from importlib.util import spec_from_file_location

            folders = self._locations[name]
            if folders[0].endswith(".py"):
                return spec_from_file_location(name, folders[0])
            for file in (f"{folder}/__init__.py" for folder in folders):
                if os.path.isfile(file):  # noqa: PTH113
                    return spec_from_file_location(name, file, submodule_search_locations=folders)
        if name.startswith("cupy") and name.endswith(".cudnn"):
            return self._ask("cupy_module", name)  # type: ignore[no-any-return]
        return None

    def _ask(self, function: str, *arguments: object) -> "Any":
        was_busy = self._is_busy
        self._is_busy = True
        try:
            in_process = self._in_process()
            return getattr(in_process, function)(*arguments) if in_process else None
        finally:
            self._is_busy = was_busy

    def _load(self, path: str, load: "Callable[[], Any]") -> "Any":
        """Load a file or a name. If a library is missing and cudnn-compat can supply it, try again."""
        if self._is_busy:
            return load()
        for part in path.replace("\\", "/").split("/"):
            module = part.partition(".")[0]
            if module in self._modules:
                self._ask("prepare_package", module, self._modules.pop(module))
        if "cudnn" in os.path.basename(path):  # noqa: PTH119
            self._ask("prepare_name", path)
        for _ in range(_MOST_MISSING_LIBRARIES):
            try:
                return load()
            except (ImportError, OSError) as error:
                is_nvidias = os.name == "nt" or str(error).startswith(("libcu", "libnv", "libnccl"))
                if not is_nvidias or not self._ask("supply_missing", path, str(error)):
                    raise
        return load()

    def start(self) -> None:
        """Wrap the two functions through which Python loads native code. Other imports cost nothing more."""
        import _ctypes

        create_dynamic = _imp.create_dynamic
        name = "LoadLibrary" if os.name == "nt" else "dlopen"
        open_library = getattr(_ctypes, name)

        def load_extension(spec: "ModuleSpec", *more: "Any") -> "Any":
            return self._load(spec.origin or "", lambda: create_dynamic(spec, *more))

        def load_library(library: "Any", *more: "Any") -> "Any":
            return self._load(os.fsdecode(library or ""), lambda: open_library(library, *more))

        vars(_imp)["create_dynamic"] = load_extension
        setattr(_ctypes, name, load_library)
        if "ctypes" in sys.modules:
            vars(sys.modules["ctypes"]).update({"_dlopen": load_library, f"_{name}": load_library})
        sys.meta_path.append(self)


def watch(modules: "dict[str, list[str]]", locations: "dict[str, list[str]]") -> None:
    """Start to watch, unless this process already does."""
    if not any(type(finder).__name__ == Watcher.__name__ and hasattr(finder, "_locations") for finder in sys.meta_path):
        Watcher(modules, locations).start()
