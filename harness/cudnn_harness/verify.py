"""Run the chosen cases on each library, and judge the results."""

import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cudnn_harness import judges, launch, recording, subjects, trace
from cudnn_harness.cases import grid, needs_gpu, operation_of, select
from cudnn_harness.errors import HarnessError
from cudnn_harness.launch import Api, Job
from cudnn_harness.operation import Case
from cudnn_harness.report import Report
from cudnn_harness.subjects import Subject
from cudnn_shim import locate

Progress = Callable[[str, int], Callable[[], None]]
"""Takes a stage's title and length, and returns the function that advances it."""

_FLAGGED_SLOWDOWN = 2.0


@dataclass(frozen=True)
class Options:
    cudnn: Sequence[Path] = ()
    cases: Sequence[str] = ()
    skip: Sequence[str] = ()
    trace: Path | None = None
    recording: Sequence[Path] = ()
    record: Path | None = None
    replay: bool = False
    timeout: float = 60
    max_slowdown: float | None = None

    @property
    def slowdown(self) -> float:
        return self.max_slowdown or _FLAGGED_SLOWDOWN

    def command(self) -> str:
        given = {"--cudnn": self.cudnn, "--recording": self.recording, "--trace": [self.trace] if self.trace else []}
        words = [word for flag, paths in given.items() for path in paths for word in (flag, str(path))]
        return shlex.join(["cudnn-compat", "verify", *words, *["--replay"] * self.replay, "--cases"])


def chosen_cases(options: Options) -> tuple[list[Case], list[str]]:
    """And the calls of a trace that none of them covers."""
    cases, not_covered = trace.read(options.trace) if options.trace else (grid(), [])
    return select(cases, options.cases, options.skip), not_covered


def _libraries(options: Options) -> list[tuple[Api, Path]]:
    """Those given. The installed cuDNN 9 joins them only where they leave nothing to compare or to record."""
    given = subjects.libraries(options.cudnn)
    can_compare = len(given) + len(options.recording) > 1 or any(api == "direct" for api, _ in given)
    is_enough = bool(given) if options.record else can_compare
    return given if is_enough else [*given, ("direct", locate.find_cudnn().library)]


def _job(folder: Path, cases: Sequence[Case], options: Options, progress: Progress) -> Job:
    folder.mkdir()
    job, advance = Job(folder, options.timeout), progress("inputs", len(cases))
    for case in cases:
        job.add(case, operation_of(case.name).inputs(case))
        advance()
    return job


def _run(
    libraries: list[tuple[Api, Path]], cases: Sequence[Case], options: Options, progress: Progress
) -> Iterator[Subject]:
    replayable = [case for case in cases if options.replay and operation_of(case.name).is_replayable(case)]
    if options.replay and not (replayable and any(api == "direct" for api, _ in libraries)):
        raise HarnessError("--replay needs a cuDNN 9, and an RNN case with the standard algorithm.")
    with tempfile.TemporaryDirectory() as scratch:
        everything = _job(Path(scratch, "all"), cases, options, progress)
        replays = _job(Path(scratch, "replay"), replayable, options, progress) if replayable else None

        def run(job: Job, api: Api, library: Path, base: Subject | None = None) -> Subject:
            advance = progress(f"{api} calls on {library}", len(job.fingerprints))
            return Subject(job.run(api, library, advance), library, base=base)

        for index, (api, library) in enumerate(libraries):
            yield (plain := run(everything, api, library))
            if options.record and not index:
                recording.save(plain.run, options.record)
            if api == "direct":
                yield (shim := run(everything, "shim", library, plain))
                yield from [run(replays, "replay", library, shim)] if replays else ()


def _time_again(cases: Sequence[Case], found: Sequence[Subject], options: Options, progress: Progress) -> None:
    """A busy host can double a time. So a case that seems slower is timed again, and keeps its best."""
    flags = [flag for flag in judges.flags(cases, found, options.slowdown) if flag.kind == "slower"]
    for subject in (subject for subject in found if not subject.is_recorded):
        names = {flag.case for flag in flags if subject.name in (flag.subject, flag.judge)}
        if not names:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            job = _job(Path(scratch, "again"), [case for case in cases if case.name in names], options, progress)
            again = job.run(subject.run.about["api"], subject.origin, progress("timing again", len(names)))
        for name, result in again.results.items():
            first = subject.run.results[name]
            first.seconds = min(first.seconds, result.seconds or first.seconds)


def verify(options: Options, progress: Progress) -> Report:
    cases, not_covered = chosen_cases(options)
    found = [subjects.recorded(path) for path in options.recording]
    if options.record and (options.record.is_dir() or not options.record.parent.is_dir()):
        raise HarnessError(f"--record {options.record} is not a file in an existing folder.")
    if options.record and options.record.exists():
        recording.load(options.record)  # so that a slip overwrites nothing but a recording
    if (options.cudnn or options.record or len(found) < 2) and any(needs_gpu(case.name) for case in cases):
        launch.require_gpu()
    libraries = _libraries(options)
    if not found and all(api != "legacy" for api, _ in libraries):
        bundled = subjects.recorded(None)
        found += [bundled] * any(case.name in bundled.run.results for case in cases)
    found += _run(libraries, cases, options, progress) if libraries else ()
    for index, subject in enumerate(found):
        while subject.name in (earlier.name for earlier in found[:index]):
            subject.number += 1
    _time_again(cases, found, options, progress)
    matches = judges.judge(cases, found, progress("float64 reference", len(cases)))
    flags = list(judges.flags(cases, found, options.slowdown))
    return Report(found, matches, flags, options.command(), options.max_slowdown is not None, not_covered)
