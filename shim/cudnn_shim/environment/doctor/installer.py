"""The steps that install packages, with the environment's own pip or with uv."""

import shutil
import subprocess
import sys
from functools import cached_property, partial

from cudnn_shim.environment.doctor.model import Step, command_line
from cudnn_shim.environment.python_environment import OWN_FOLDER, Environment
from cudnn_shim.errors import ShimError


def _run(command: list[str]) -> None:
    # What the installer prints goes to standard error, since standard output may be JSON.
    status = subprocess.run(command, stdout=sys.stderr, stdin=subprocess.DEVNULL, check=False).returncode
    if status != 0:
        raise ShimError(f"it ended with status {status}")


class Installer:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment

    @cached_property
    def _command(self) -> list[str]:
        """Return the start of the command. It uses no cache, so that nothing outside the environment changes."""
        python = str(self.environment.python)
        has_pip = any((site / "pip").is_dir() for site in self.environment.sites)
        if not has_pip and (uv := shutil.which("uv")):
            return [uv, "pip", "install", "--no-cache", "--python", python]
        if has_pip:
            return [python, "-m", "pip", "install", "--no-cache-dir"]
        return [sys.executable, "-m", "pip", "--python", python, "install", "--no-cache-dir"]

    def install(self, *arguments: str) -> Step:
        """Return a step. ``--fix`` carries it out only in a virtual environment, since others are shared or conda's."""
        command = [*self._command, *arguments]
        return Step(command_line(command), partial(_run, command) if self.environment.kind == "venv" else None)

    def reinstall(self, requirement: str) -> Step:
        return self.install("--force-reinstall", "--no-deps", requirement)

    def install_apart(self, requirement: str) -> Step:
        """Install into a folder that pip does not look at, so that no package's requirements are broken."""
        return self.install(
            "--no-deps", "--upgrade", "--target", str(self.environment.sites[0] / OWN_FOLDER), requirement
        )
