"""Hold each subject against the other versions, the float64 reference, and its own repeat."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cudnn_harness.cases import operation_of
from cudnn_harness.compare import Comparison, Verdict, compare, tolerance
from cudnn_harness.errors import HarnessError
from cudnn_harness.operation import Case
from cudnn_harness.recording import Arrays, Result, fingerprint
from cudnn_harness.report import REFERENCE, REPEAT, Flag, Match
from cudnn_harness.subjects import Subject

_NOTICEABLE_SECONDS = 25e-6
_NOISE_MARGIN = 3


def _limit(case: Case, judge: str, *results: Result) -> float:
    operation = operation_of(case.name)
    return max(tolerance(operation.name, operation.tolerance_of(case, r.algorithm), judge) for r in results)


def against_version(case: Case, subject: Subject, other: Subject) -> Comparison:
    actual, expected = subject.run.results[case.name], other.run.results.get(case.name)
    if expected is None:
        return Comparison(Verdict.NOT_COMPARED, detail="not in the recording")
    operation = operation_of(case.name)
    if operation.draws_masks(case) and len({s.run.about.get("dropout_state_bytes") for s in (subject, other)}) > 1:
        return Comparison(Verdict.NOT_COMPARED, detail="the two GPUs draw different dropout masks")
    if actual.is_unsupported != expected.is_unsupported and subject.run.about.get("gpu") != other.run.about.get("gpu"):
        return Comparison(Verdict.NOT_COMPARED, detail="only one of the two GPUs supports it")
    needs_same_bits = other is subject.base and not operation.may_vary(case)
    found = compare(actual, expected, None if needs_same_bits else _limit(case, "versions", actual, expected))
    is_noise = 0 < found.error <= _NOISE_MARGIN * max(actual.noise or 0, expected.noise or 0) < float("inf")
    return replace(found, detail=f"{found.detail}, no more than between two runs") if is_noise else found


def against_reference(case: Case, actual: Result, expected: Result) -> Comparison:
    if actual.is_unsupported:  # whether that is right is for the other versions to say
        return Comparison(Verdict.UNSUPPORTED, detail=actual.failure)
    return compare(actual, expected, _limit(case, "reference", actual))


def against_repeat(case: Case, actual: Result) -> Comparison:
    if actual.noise is None:
        return Comparison(Verdict.UNSUPPORTED if actual.is_unsupported else Verdict.NOT_COMPARED, detail=actual.failure)
    if not actual.noise:
        return Comparison(Verdict.IDENTICAL)
    is_close = actual.noise <= _limit(case, "versions", actual)
    return Comparison(Verdict.WITHIN_TOLERANCE if is_close else Verdict.DIFFERENT, actual.noise, "between two runs")


def rivals(subject: Subject, subjects: Sequence[Subject]) -> list[Subject]:
    """A library meets each one before it. The shim meets each cuDNN 8, and what it runs on."""
    libraries = [other for other in subjects if not other.base]
    if not subject.base:
        return libraries[: libraries.index(subject)]
    return [subject.base, *(other for other in libraries if other.version.major < 9 and not subject.base.base)]


def _verdicts(case: Case, subjects: Sequence[Subject]) -> Iterator[tuple[str, str, Comparison]]:
    operation = operation_of(case.name)
    inputs = operation.inputs(case)
    made_from, expected = fingerprint(case, inputs), Arrays()
    for subject in subjects:
        if not (actual := subject.run.results.get(case.name)):
            continue
        if actual.fingerprint != made_from:
            raise HarnessError(f"in {subject.origin}, {case.name} was made from other inputs. Record it again.")
        if subject.is_bundled:
            continue
        yield from ((subject.name, o.name, against_version(case, subject, o)) for o in rivals(subject, subjects))
        if not actual.failure and (operation.is_random or not expected):
            expected = operation.reference(case, inputs | actual.arrays if operation.is_random else inputs)
        yield subject.name, REFERENCE, against_reference(case, actual, Result(made_from, expected))
        if not subject.is_recorded or actual.noise is not None:
            yield subject.name, REPEAT, against_repeat(case, actual)


def judge(cases: Sequence[Case], subjects: Sequence[Subject], advance: Callable[[], None]) -> list[Match]:
    matches: dict[tuple[str, str], Match] = {}
    for case in cases:
        for subject, against, found in _verdicts(case, subjects):
            matches.setdefault((subject, against), Match(subject, against)).comparisons[case.name] = found
        advance()
    order = [subject.name for subject in subjects]
    return sorted(matches.values(), key=lambda match: order.index(match.subject))


def flags(cases: Sequence[Case], subjects: Sequence[Subject], slowdown: float) -> Iterator[Flag]:
    """Both time and the heuristic depend on the GPU, so only runs on the same model are held against each other."""
    for subject in subjects:
        others = [subject.base] if subject.base else rivals(subject, subjects)
        for other in (o for o in others if not o.is_bundled and o.run.about.get("gpu") == subject.run.about.get("gpu")):
            for name in (case.name for case in cases):
                new, old = subject.run.results.get(name), other.run.results.get(name)
                if not new or not old or new.failure or old.failure:
                    continue
                if new.algorithm != old.algorithm:
                    yield Flag(
                        name, subject.name, other.name, "heuristic changed", f"{old.algorithm} to {new.algorithm}"
                    )
                if old.seconds and new.seconds > max(old.seconds * slowdown, old.seconds + _NOTICEABLE_SECONDS):
                    detail = (
                        f"{new.seconds / old.seconds:.1f} times, {old.seconds * 1e6:.0f} to {new.seconds * 1e6:.0f} µs"
                    )
                    yield Flag(name, subject.name, other.name, "slower", detail)
