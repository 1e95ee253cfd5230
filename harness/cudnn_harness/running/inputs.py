"""Make each case's inputs once, and share them among the workers and the comparison."""

from pathlib import Path
from typing import NamedTuple

from cudnn_harness import recording
from cudnn_harness.operations.cases import operation_of
from cudnn_harness.operations.common.operation import Case
from cudnn_harness.recording import Recording, Result


class StoredCase(NamedTuple):
    name: str
    file: Path
    fingerprint: str


class InputStore:
    """The inputs are in a folder, because workers are other processes and all inputs may not fit in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stored: dict[str, StoredCase] = {}

    def store(self, case: Case) -> StoredCase:
        """Write a case and its inputs for workers to read, unless that is already done."""
        if case.name not in self._stored:
            inputs = self.inputs_of(case)
            file = self._folder / f"{len(self._stored)}.case"
            file.write_bytes(recording.encode(Recording(vars(case), {case.name: inputs})))
            self._stored[case.name] = StoredCase(case.name, file, inputs.fingerprint)
        return self._stored[case.name]

    def inputs_of(self, case: Case) -> Result:
        """Return a case's inputs with their fingerprint. They are made here only if no worker needed them."""
        if stored := self._stored.get(case.name):
            return recording.load(stored.file).results[case.name]
        arrays = operation_of(case.name).inputs(case)
        return Result(recording.fingerprint(case, arrays), arrays)
