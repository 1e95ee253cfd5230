"""Run the grid through the shim, and judge it against direct cuDNN 9, real cuDNN 8 and the float64 reference."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from cudnn_catalog import Version
from cudnn_harness import launch, recording
from cudnn_harness.compare import Comparison, Verdict, compare, tolerance
from cudnn_harness.errors import HarnessError
from cudnn_harness.recording import Recording, Result
from cudnn_harness.rnn.case import Case
from cudnn_harness.rnn.data import inputs_for
from cudnn_harness.rnn.grid import grid
from cudnn_harness.rnn.reference import reference
from cudnn_shim import locate
from cudnn_shim.core import built_file

Progress = Callable[[str, int], Callable[[], None]]
"""Takes a stage's title and length, and returns the function that advances it."""

_BUNDLED = "rnn-8.9.7.zip"


@dataclass(frozen=True)
class Options:
    libraries: Sequence[Path] = ()
    patterns: Sequence[str] = ()
    recording: Path | None = None
    record_to: Path | None = None


@dataclass
class Match:
    """The shim over one cuDNN 9, against one judge."""

    subject: str
    judge: str
    comparisons: dict[str, Comparison] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        verdicts = {comparison.verdict for comparison in self.comparisons.values()}
        return not any(verdict.is_failure for verdict in verdicts) and bool(verdicts - {Verdict.NOT_COMPARED})


@dataclass
class Report:
    gpu: str
    matches: list[Match]

    @property
    def passed(self) -> bool:
        return all(match.passed for match in self.matches)


def bundled_recording() -> Path:
    """The build copies it from ``fixtures/``."""
    return built_file("cudnn_harness", _BUNDLED)


def _version(run: Recording) -> Version:
    return Version.from_number(run.about.get("cudnn", 0))


def _select(patterns: Sequence[str]) -> list[Case]:
    cases = grid()
    for pattern in patterns:
        if not any(fnmatchcase(case.name, pattern) for case in cases):
            raise HarnessError(f"no case matches {pattern!r}. Their names look like {cases[0].name!r}.")
    return [case for case in cases if not patterns or any(fnmatchcase(case.name, pattern) for pattern in patterns)]


def _by_major(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Real cuDNN 8s, and cuDNN 9s. A folder stands for the main library in it."""
    old, new = [], []
    for path in paths:
        inside = sorted(path.glob("libcudnn.so.[89]")) + sorted(path.glob("lib*/libcudnn.so.[89]"))
        library = locate.library_at(inside[0] if inside else path, "--cudnn")
        if locate.is_cudnn_9(library):
            new.append(library)
        elif not locate.is_ours(library) and b"libcudnn.so.8\0" in library.read_bytes():
            old.append(library)
        else:
            raise HarnessError(f"--cudnn {path} is not NVIDIA's libcudnn.so.8 or libcudnn.so.9.")
    return old, new or [locate.find_cudnn().library]


def against_cudnn_8(case: Case, shim: Recording, old: Recording) -> Comparison:
    actual, expected = shim.results[case.name], old.results.get(case.name)
    if expected is None:
        return Comparison(Verdict.NOT_COMPARED, detail="not in the recording")
    if expected.fingerprint != actual.fingerprint:
        raise HarnessError(f"the recording's {case.name} was made from other inputs. Record it again.")
    if case.dropout and shim.about["dropout_state_bytes"] != old.about.get("dropout_state_bytes"):
        return Comparison(Verdict.NOT_COMPARED, detail="the two GPUs draw different dropout masks")
    return compare(actual, expected, tolerance(case.precision, "cudnn8"))


def against_reference(case: Case, actual: Result, expected: Result) -> Comparison:
    if actual.failure:  # whether that is right is for the other judges to say
        return Comparison(Verdict.NOT_COMPARED, detail=actual.failure)
    return compare(actual, expected, tolerance(case.precision, "reference"))


def verify(options: Options, progress: Progress) -> Report:
    cases = _select(options.patterns)
    launch.require_gpu()
    old_libraries, new_libraries = _by_major(options.libraries)
    if options.record_to and (len(old_libraries) != 1 or not options.record_to.parent.is_dir()):
        raise HarnessError("--record needs exactly one real cuDNN 8 among --cudnn, and a file in an existing folder.")
    stored = options.recording or (None if old_libraries else bundled_recording())
    baselines = [("recorded", recording.load(stored))] if stored else []

    given, references, advance = {}, {}, progress("float64 reference", len(cases))
    for case in cases:
        inputs = inputs_for(case)
        given[case.name] = Result(recording.fingerprint(case, inputs), inputs)
        references[case.name] = Result(given[case.name].fingerprint, reference(case, inputs))
        advance()

    matches = []
    with tempfile.TemporaryDirectory() as scratch:
        inputs_file = Path(scratch, "inputs.zip")
        recording.save(Recording({}, given), inputs_file)

        def run(api: launch.Api, library: Path) -> Recording:
            return launch.run(api, library, inputs_file, progress(f"{api} calls on {library}", len(cases)))

        baselines += [("live", run("legacy", library)) for library in old_libraries]
        if options.record_to:
            recording.save(baselines[-1][1], options.record_to)
        for library in new_libraries:
            direct, shim = run("direct", library), run("shim", library)
            judges = {
                f"direct cuDNN {_version(direct)}": [compare(shim.results[n], direct.results[n], None) for n in given]
            }
            for index, (origin, old) in enumerate(baselines):
                title = f"cuDNN {_version(old)} ({origin})"
                judges[title + f" #{index + 1}" * (title in judges)] = [against_cudnn_8(c, shim, old) for c in cases]
            judges["float64 reference"] = [
                against_reference(c, shim.results[c.name], references[c.name]) for c in cases
            ]
            subject = f"shim on cuDNN {_version(direct)}"
            matches += [Match(subject, judge, dict(zip(given, found, strict=True))) for judge, found in judges.items()]
    return Report(shim.about["gpu"], matches)
