"""Seeded inputs for a case."""

from cudnn_harness.operations.common.operation import PRECISIONS, seeded
from cudnn_harness.operations.rnn import layouts
from cudnn_harness.operations.rnn.case import Case
from cudnn_harness.operations.rnn.reference import Network
from cudnn_harness.recording import Arrays

_MAX_DRAWN_STATES = 3000  # With more states, no draw would keep clear of the kinks.


def _draw(case: Case, attempt: int) -> Arrays:
    random = seeded(case.name, attempt)
    storage = PRECISIONS[case.precision].storage
    weights = (case.weight_layout()[2],)
    shapes: dict[str, tuple[tuple[int, ...], float]] = {
        "x": ((case.steps, case.batch, case.width), 1),
        "dy": ((case.steps, case.batch, case.output_width), 1),
        "w": (weights, min(0.5, 2 / max(case.hidden, case.width) ** 0.5)),
        "dw": (weights, 0.1),  # It is not zero, so a gradient that overwrites it shows.
    }
    if case.has_states:
        for state in "hc" if case.cell == "lstm" else "h":
            shapes |= dict.fromkeys((f"{state}x", f"d{state}y"), (case.state_shape(state), 1))
    arrays = {name: random.uniform(-scale, scale, shape).astype(storage) for name, (shape, scale) in shapes.items()}
    return arrays | {name: layouts.lay_out(case, arrays[name]) for name in ("x", "dy")}


def inputs_for(case: Case) -> Arrays:
    """Draw a case's inputs. A small case is drawn again until its gradients are well conditioned."""
    first = _draw(case, 0)
    if not case.has_kinks or sum(case.lengths) * case.hidden * case.pseudo_layers > _MAX_DRAWN_STATES:
        return first
    draws = (_draw(case, attempt) for attempt in range(1000))
    return next((draw for draw in draws if Network(case, draw).is_clear_of_kinks), first)
