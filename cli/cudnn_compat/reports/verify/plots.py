"""Plot a value for each case and subject as SVG, with the cases side by side and a logarithmic axis."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import groupby

from cudnn_compat.terminal import printable

# These are Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777")
_WIDTH = 1000
_HEIGHT = 210
_LEFT = 64
_TOP = 10
_BOTTOM = 26

Series = dict[str, dict[str, float]]
"""This holds each subject's value for each case."""


def _groups(cases: Sequence[str], x_of: Callable[[float], float]) -> Iterator[str]:
    """Mark each run of cases that share the second part of their names."""
    first = 0
    for label, group in groupby(case.split("/")[1] for case in cases):
        left = x_of(first - 0.5)
        first += len(list(group))
        right = x_of(first - 0.5)
        yield f'<path d="M{left:.0f} {_TOP}V{_HEIGHT - 8}"/>'
        if right - left > 6.5 * len(label):
            yield f'<text x="{(left + right) / 2:.0f}" y="{_HEIGHT - 8}" text-anchor="middle">{escape(label)}</text>'


def plot(title: str, cases: Sequence[str], series: Series, spell: Callable[[float], str]) -> str:
    """Return one plot. Zero lies on the bottom line, and infinity on the top one."""
    cases = [case for case in cases if any(case in values for values in series.values())]
    if not cases:
        return ""
    powers = [
        math.log10(v) for values in series.values() for case in cases if 0 < (v := values.get(case, 0)) < math.inf
    ]
    low = math.floor(min(powers, default=-1))
    high = math.floor(max(powers, default=-1)) + 1
    has_zero = any(values.get(case) == 0 for values in series.values() for case in cases)
    step = math.ceil((high - low) / 6)
    ticks = {10.0**power: power for power in range(high, low - step, -step)}
    floor = min(ticks.values()) - (step if has_zero else 0)

    def x_of(index: float) -> float:
        return _LEFT + (index + 0.5) / len(cases) * (_WIDTH - _LEFT - 4)

    def y_of(value: float) -> float:
        power = min(math.log10(value), high) if value else floor
        return _TOP + (high - power) / (high - floor) * (_HEIGHT - _TOP - _BOTTOM)

    parts = [*_groups(cases, x_of)]
    for tick in [*ticks, 0.0] if has_zero else ticks:
        parts += [f'<path d="M{_LEFT} {y_of(tick):.0f}H{_WIDTH}"/>']
        parts += [f'<text x="{_LEFT - 8}" y="{y_of(tick) + 4:.0f}" text-anchor="end">{spell(tick)}</text>']
    for number, (subject, values) in enumerate(series.items()):
        shift = (number + 0.5) / len(series) * 0.7 - 0.35  # Equal values must not hide each other.
        parts += [f'<g class="s{number}" fill="{COLOURS[number % len(COLOURS)]}">']
        parts += (
            f'<circle cx="{x_of(index + shift):.1f}" cy="{y_of(values[case]):.1f}" r="{2 if len(cases) > 100 else 3}">'
            f"<title>{escape(printable(f'{case}, {subject}: {spell(values[case])}'))}</title></circle>"
            for index, case in enumerate(cases)
            if case in values
        )
        parts += ["</g>"]
    return (
        f'<h4>{title}</h4><svg role="img" aria-label="{title}" viewBox="0 0 {_WIDTH} {_HEIGHT}">{"".join(parts)}</svg>'
    )
