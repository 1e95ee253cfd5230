"""Seeded inputs for a case."""

from itertools import count

from cudnn_harness.recording import Arrays
from cudnn_harness.rnn import layouts
from cudnn_harness.rnn.case import PRECISIONS, Case
from cudnn_harness.rnn.grid import seeded
from cudnn_harness.rnn.reference import Network

# ReLU and clipping have a point where the derivative jumps. Rounding that carries a value across it changes gradients
# by far more than the rounding, in any library. So draw again until every value keeps this distance, which is a few
# units in the last place of a half near 1.
_KINK_MARGIN = 1.5e-3


def _draw(case: Case, attempt: int) -> Arrays:
    random, storage = seeded(case.name, attempt), PRECISIONS[case.precision].storage
    weights = (case.weight_layout()[2],)
    shapes: dict[str, tuple[tuple[int, ...], float]] = {
        "x": ((case.steps, case.batch, case.width), 1),
        "dy": ((case.steps, case.batch, case.output_width), 1),
        "w": (weights, 0.5),
        "dw": (weights, 0.1),  # not zeros, so that a gradient that overwrites it shows
    }
    for state in ("hc" if case.cell == "lstm" else "h") if case.has_states else "":
        shapes |= dict.fromkeys((f"{state}x", f"d{state}y"), (case.state_shape(state), 1))
    arrays = {name: random.uniform(-scale, scale, shape).astype(storage) for name, (shape, scale) in shapes.items()}
    return arrays | {name: layouts.lay_out(case, arrays[name]) for name in ("x", "dy")}


def inputs_for(case: Case) -> Arrays:
    draws = (_draw(case, attempt) for attempt in count())
    is_smooth = case.cell != "relu" and not case.clip
    return next(draw for draw in draws if is_smooth or Network(case, draw).kink_distance > _KINK_MARGIN)
