"""The rows of the table: each function on each setup, and with each odd value of each parameter."""

from dataclasses import dataclass, field, replace

import cudnn_catalog
from tests.calls import arguments
from tests.calls.scene import (
    BATCH_MAJOR,
    BFLOAT16,
    DOUBLE,
    DYNAMIC,
    GRU,
    HALF,
    INT8,
    RELU,
    SEQ_MAJOR,
    SMALL_H,
    STATIC,
    Setup,
)

RAGGED = (3, 3, 2, 1)
SETUPS = {
    "unset": Setup(setter="none"),
    "v8": Setup(setter="v8"),
    "v8, other width": Setup(setter="v8", v8_width=6),
    "v8, other type": Setup(setter="v8", v8_dtype=HALF),
    "v8, every option": Setup(setter="v8", math=3, bias=1, projection=4, padding=1, clip=0.1),
    "v8 then v6": Setup(setter="v8 then v6", v8_width=6, clip=0.1),
    "v6 then v8": Setup(setter="v6 then v8", clip=0.1),
    "every option": Setup(math=3, bias=1, projection=4, padding=1, clip=0.1),
    "relu": Setup(cell=RELU),
    "gru": Setup(cell=GRU),
    "gru, clipped": Setup(cell=GRU, clip=0.1),
    "bidirectional": Setup(bidirectional=1),
    "skip": Setup(skip=1, width=8),
    "skip, other width": Setup(skip=1),
    "no bias": Setup(bias=0),
    "recurrent bias": Setup(bias=3),
    "projection": Setup(projection=4),
    "projection, skip": Setup(projection=4, skip=1, width=8),
    "tensor ops": Setup(math=1),
    "half": Setup(dtype=HALF),
    "half, half math": Setup(dtype=HALF, precision=HALF),
    "double": Setup(dtype=DOUBLE, precision=DOUBLE),
    "double, tensor ops": Setup(dtype=DOUBLE, precision=DOUBLE, math=2),
    "double, float math": Setup(dtype=DOUBLE),
    "float, double math": Setup(precision=DOUBLE),
    "float, half math": Setup(precision=HALF),
    "int8": Setup(dtype=INT8),
    "bfloat16": Setup(dtype=BFLOAT16),
    "shrinking": Setup(batches=RAGGED),
    "batch of 1": Setup(batches=(1, 1, 1, 1)),
    "padded": Setup(batches=RAGGED, layout=SEQ_MAJOR, padding=1),
    "padded, batch major": Setup(batches=RAGGED, layout=BATCH_MAJOR, padding=1),
    "padded, no padding mode": Setup(batches=RAGGED, layout=SEQ_MAJOR),
    "batch major, no padding mode": Setup(batches=RAGGED, layout=BATCH_MAJOR),
    "full, padded layout": Setup(layout=SEQ_MAJOR),
    "full, batch major": Setup(layout=BATCH_MAJOR),
    "packed, padding mode": Setup(batches=RAGGED, padding=1),
    "packed, unsorted": Setup(lengths=(2, 4, 3)),
    "packed, sorted": Setup(lengths=(4, 3, 2)),
    "packed, empty sequence": Setup(lengths=(4, 2, 0)),
    "padded, unsorted": Setup(lengths=(2, 4, 3), layout=SEQ_MAJOR, padding=1),
    "padded, empty sequence": Setup(lengths=(4, 0, 2), layout=SEQ_MAJOR, padding=1),
    "padded, all short": Setup(lengths=(3, 3, 3), steps=4, layout=SEQ_MAJOR, padding=1),
    "all short, no padding mode": Setup(lengths=(3, 3, 3), steps=4, layout=SEQ_MAJOR),
    "steps [b,v,1,1]": Setup(step_shape="b,v,1,1"),
    "steps [b,1,v]": Setup(step_shape="b,1,v"),
    "steps [b,v/2,2]": Setup(step_shape="b,v/2,2"),
    "static": Setup(algo=STATIC),
    "static, shrinking": Setup(algo=STATIC, batches=RAGGED),
    "static, padding mode": Setup(algo=STATIC, padding=1, layout=SEQ_MAJOR),
    "static, single bias": Setup(algo=STATIC, bias=1),
    "static, projection": Setup(algo=STATIC, projection=4),
    "static, clipped": Setup(algo=STATIC, clip=0.1),
    "static, double": Setup(algo=STATIC, dtype=DOUBLE, precision=DOUBLE),
    "static, half math": Setup(algo=STATIC, dtype=HALF, precision=HALF),
    "static, half": Setup(algo=STATIC, dtype=HALF),
    "dynamic, half": Setup(algo=DYNAMIC, dtype=HALF, plan_batch=3, plan_dtype=HALF),
    "dynamic, plan for another type": Setup(algo=DYNAMIC, plan_batch=3, plan_dtype=HALF),
    "dynamic, plan for a smaller batch": Setup(algo=DYNAMIC, plan_batch=2),
    "dynamic, projection": Setup(algo=DYNAMIC, plan_batch=3, projection=4),
    "small": Setup(algo=SMALL_H),
    "dynamic, no plan": Setup(algo=DYNAMIC),
    "dynamic": Setup(algo=DYNAMIC, plan_batch=3),
    "dynamic, plan for another batch": Setup(algo=DYNAMIC, plan_batch=5),
    "dynamic, set again after the plan": Setup(setter="v6 then plan then v6", algo=DYNAMIC),
    "dynamic, v8, built": Setup(setter="v8 then build", algo=DYNAMIC),
    "dynamic, v8": Setup(setter="v8", algo=DYNAMIC, plan_batch=3),
}


@dataclass(frozen=True)
class Row:
    function: cudnn_catalog.Symbol
    label: str
    setup: Setup
    changes: dict = field(default_factory=dict)

    @property
    def name(self):
        return f"{self.function.name}: {self.label}"


def _base_setup(name):
    if "Plan" in name:
        return Setup(algo=DYNAMIC)
    return Setup()


def _null(scene):
    return None


def _state_rows(function, base):
    """A state's descriptor may matter only when the state is there, and a cell's only for an LSTM."""
    names = [parameter.name for parameter in function.members]
    states = [p for p in function.members if p.type == "cudnnTensorDescriptor_t" and p.name[:-4] in names]
    states = [state for state in states if state.name != "xDesc"]
    for state in states:
        for label, make in arguments.odd(state).items():
            if label in ("NULL", "unset", "half", "gap between rows") or "larger" in label:
                changes = {state.name: make, state.name[:-4]: _null}
                yield Row(function, f"{state.name} {label}, no state", base, changes)
                if "c" in state.name[:-4]:
                    yield Row(function, f"{state.name} {label}, gru", replace(base, cell=GRU), {state.name: make})
    if states:
        absent = {name: _null for state in states for name in (state.name, state.name[:-4])}
        yield Row(function, "no states at all", base, absent)


def _weight_rows(function):
    for label in ("gru", "relu", "skip", "no bias", "recurrent bias", "projection", "bidirectional", "half"):
        for layer in (0, 1):
            for matrix in range(10):
                changes = {"pseudoLayer": lambda _, n=layer: n, "linLayerID": lambda _, n=matrix: n}
                yield Row(function, f"{label}, layer {layer}, id {matrix}", SETUPS[label], changes)


def _rows_of(function, survives):
    base = _base_setup(function.name)
    yield Row(function, "valid", base)
    if any(parameter.name == "rnnDesc" for parameter in function.members):
        for label, setup in SETUPS.items():
            yield Row(function, label, setup)
    if survives:  # its own arguments go to cuDNN 9 as they are
        return
    is_search = function.name.startswith("cudnnFind")
    for parameter in function.members:
        values = arguments.odd(parameter)
        if is_search and len(values) > 8:  # the call that it times has these rows
            values = {"NULL": _null}
        for label, make in values.items():
            yield Row(function, f"{parameter.name} {label}", base, {parameter.name: make})
    if not is_search:
        yield from _state_rows(function, base)
    if "LinLayer" in function.name:
        yield from _weight_rows(function)


def all_rows():
    catalog = cudnn_catalog.load()
    rows = []
    for function in catalog.functions(catalog.latest(8)):
        mixes = any(parameter.name == "rnnDesc" for parameter in function.members) and len(function.members) > 1
        if function.name.startswith("cudnnCnn"):  # no arguments to vary, and 600 MB of cuDNN 8 to load
            continue
        if function.name in catalog.removed:
            rows += _rows_of(function, survives=False)
        elif mixes:
            rows += _rows_of(function, survives=True)
    return rows
