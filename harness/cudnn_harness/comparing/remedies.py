"""For a case that got slower, say whether another algorithm or engine recovers the time."""

from collections.abc import Callable, Sequence

from cudnn_harness.comparing.report import Flag
from cudnn_harness.operations.alternatives import alternatives
from cudnn_harness.operations.common.operation import Case
from cudnn_harness.recording import Recording, Result
from cudnn_harness.running.subjects import Subject

_CLOSE_RATIO = 1.25
_CLOSE_SECONDS = 5e-6


def _remedy(old: Result, tried: dict[str, Result]) -> str:
    working = {setting: result for setting, result in tried.items() if not result.failure}
    if not working:
        return "no other algorithm or engine runs it"
    setting, best = min(working.items(), key=lambda entry: entry[1].seconds)
    found = f"{best.seconds * 1e6:.0f} µs with {setting.format(algorithm=best.algorithm)}"
    is_recovered = best.seconds <= max(old.seconds * _CLOSE_RATIO, old.seconds + _CLOSE_SECONDS)
    return f"recovered: {found}" if is_recovered else f"not recovered: at best {found}"


def with_remedies(
    flags: Sequence[Flag],
    cases: Sequence[Case],
    subjects: Sequence[Subject],
    run: Callable[[Subject, Sequence[Case]], Recording],
) -> list[Flag]:
    """Time the alternatives of each slower case on the library where it is slower, and add what was found."""
    by_name = {subject.name: subject for subject in subjects}
    remedies: dict[Flag, str] = {}
    for subject in subjects:
        slower = [flag for flag in flags if flag.kind == "slower" and flag.subject == subject.name]
        if subject.is_recorded or subject.base or not slower:
            continue
        choices = {case.name: alternatives(case) for case in cases if any(f.case == case.name for f in slower)}
        to_run = [other for others in choices.values() for other in others.values()]
        results = run(subject, to_run).results if to_run else {}
        for flag in slower:
            tried = {setting: results[other.name] for setting, other in choices[flag.case].items()}
            remedies[flag] = _remedy(by_name[flag.against].run.results[flag.case], tried)
    return [flag._replace(remedy=remedies.get(flag, "")) for flag in flags]
