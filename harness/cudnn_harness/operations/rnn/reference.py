"""The whole RNN in NumPy float64: outputs, states and every gradient. It shares nothing with cuDNN or the shim."""

import numpy as np

from cudnn_harness.operations.rnn import layouts
from cudnn_harness.operations.rnn.case import MISSING, Case, Part
from cudnn_harness.operations.rnn.cells import CELLS, Array, Step
from cudnn_harness.recording import Arrays

# ReLU and clipping have a point where the derivative jumps. Rounding that carries a value across it changes gradients
# by far more than the rounding, in any library. This distance from it is a few units in the last place of a half.
_KINK_MARGIN = 1.5e-3


def _view(flat: Array, part: Part) -> Array:
    return flat[part.offset : part.offset + part.rows * part.columns].reshape(part.rows, part.columns)


class _PseudoLayer:
    """One direction of one layer."""

    def __init__(self, case: Case, index: int, w: Array, matrices: list[Part], biases: list[Part]) -> None:
        self._case = case
        self._w = w
        self._matrices = matrices
        self._biases = biases
        self._order = list(range(case.steps))[:: -1 if index % case.directions else 1]
        self._live = layouts.live(case)[..., None]
        self._tape: list[tuple[int, Array, Array, Step]] = []
        self.kink_distance = np.inf

    def _linear(self, first_id: int, value: Array) -> Array:
        gates = []
        for index in range(first_id, first_id + self._case.gates):
            matrix = self._matrices[index]
            bias = self._biases[index]
            product = value if matrix == MISSING else value @ _view(self._w, matrix).T
            gates.append(product if bias == MISSING else product + _view(self._w, bias).T)
        return np.stack(gates)

    def _linear_backward(self, first_id: int, value: Array, dgates: Array, dw: Array) -> Array:
        dvalue = np.zeros_like(value)
        for index, dgate in enumerate(dgates, first_id):
            matrix = self._matrices[index]
            bias = self._biases[index]
            dvalue += dgate if matrix == MISSING else dgate @ _view(self._w, matrix)
            if matrix != MISSING:
                _view(dw, matrix)[:] += dgate.T @ value
            if bias != MISSING:
                _view(dw, bias)[:, 0] += dgate.sum(axis=0)
        return dvalue

    def forward(self, x: Array, h: Array, c: Array) -> tuple[Array, Array, Array]:
        case = self._case
        y = np.zeros((case.steps, case.batch, case.state_width))
        for t in self._order:
            step = CELLS[case.cell](self._linear(0, x[t]), self._linear(case.gates, h), h, c, case.clip)
            self._tape.append((t, x[t], h, step))
            self.kink_distance = min(self.kink_distance, np.where(self._live[t], step.kink_distance, np.inf).min())
            out = step.h @ _view(self._w, self._matrices[-1]).T if case.projection else step.h
            y[t] = out * self._live[t]
            h = np.where(self._live[t], out, h)
            c = np.where(self._live[t], step.c, c)
        return y, h, c

    def backward(self, dy: Array, dh: Array, dc: Array, dw: Array) -> tuple[Array, Array, Array]:
        case = self._case
        dx = np.zeros((case.steps, *self._tape[0][1].shape))
        for t, x, h, step in reversed(self._tape):
            live = self._live[t]
            dout = (dh + dy[t]) * live
            if case.projection:
                _view(dw, self._matrices[-1])[:] += dout.T @ step.h
                dout = dout @ _view(self._w, self._matrices[-1])
            gradients = step.backward(dout, dc * live)
            dx[t] = self._linear_backward(0, x, gradients.a, dw)
            dh = np.where(live, self._linear_backward(case.gates, h, gradients.r, dw) + gradients.h, dh)
            dc = np.where(live, gradients.c, dc)
        return dx, dh, dc


class Network:
    """The whole network. Its constructor runs the forward pass."""

    def __init__(self, case: Case, inputs: Arrays) -> None:
        self._case = case
        self._given = {name: array.astype(np.float64) for name, array in inputs.items()}
        matrices, biases, _ = case.weight_layout()
        self._layers = [
            _PseudoLayer(case, i, self._given["w"], matrices[i], biases[i]) for i in range(case.pseudo_layers)
        ]
        self._hy = self._state("hx")
        self._cy = self._state("cx")
        self._y = layouts.to_dense(case, self._given["x"])
        for level in range(case.layers):
            halves = []
            for i in self._indices(level):
                half, self._hy[i], self._cy[i] = self._layers[i].forward(
                    self._y, self._hy[i].copy(), self._cy[i].copy()
                )
                halves.append(half)
            self._y = np.concatenate(halves, axis=-1)

    def _indices(self, level: int) -> range:
        return range(level * self._case.directions, (level + 1) * self._case.directions)

    def _state(self, name: str) -> Array:
        shape = self._case.state_shape(name[-2])
        return self._given[name].copy() if name in self._given else np.zeros(shape)

    @property
    def is_clear_of_kinks(self) -> bool:
        return bool(min(layer.kink_distance for layer in self._layers) > _KINK_MARGIN)

    def outputs(self) -> Arrays:
        return {"y": layouts.lay_out(self._case, self._y), "hy": self._hy, "cy": self._cy}

    def gradients(self) -> Arrays:
        case = self._case
        dw = self._given["dw"].copy()
        dh = self._state("dhy")
        dc = self._state("dcy")
        flow = layouts.to_dense(case, self._given["dy"])
        for level in reversed(range(case.layers)):
            shares = []
            for i, half in zip(self._indices(level), np.split(flow, case.directions, axis=-1), strict=True):
                share, dh[i], dc[i] = self._layers[i].backward(half, dh[i], dc[i], dw)
                shares.append(share)
            flow = np.sum(shares, axis=0)
        return {"dx": layouts.lay_out(case, flow), "dhx": dh, "dcx": dc, "dw": dw}


def layout_table(matrices: list[list[Part]], biases: list[list[Part]], count: int) -> Arrays:
    parts = [part for layer in matrices + biases for part in layer]
    return {"weight_layout": np.array([*parts, (count, 0, 0)], np.int32)}


def reference(case: Case, inputs: Arrays) -> Arrays:
    """Return what a library should give. cuDNN does not show dropout's masks, so dropout leaves only inference."""
    network = Network(case, inputs)
    results = {f"inference_{name}": array for name, array in network.outputs().items()}
    if not case.dropout:
        results |= network.outputs() | (network.gradients() if network.is_clear_of_kinks else {})
    if case.cell != "lstm":
        results = {name: array for name, array in results.items() if not name.endswith(("cy", "cx"))}
    return results | layout_table(*case.weight_layout()) | {"overruns": np.zeros(1, np.int32)}
