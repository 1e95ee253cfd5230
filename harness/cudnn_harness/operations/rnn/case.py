"""One RNN problem, and the shapes that follow from it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Cell = Literal["relu", "tanh", "lstm", "gru"]
Layout = Literal["steps", "packed", "padded", "batch-major"]
Bias = Literal["double", "input", "recurrent", "none"]
Algorithm = Literal["standard", "static", "small", "dynamic"]

PADDING_FILL = 0.25


class Part(NamedTuple):
    """A matrix or a bias among the weights, as cuDNN's queries report it. A missing one has offset -1."""

    offset: int
    rows: int
    columns: int


MISSING = Part(-1, 0, 0)


@dataclass(frozen=True)
class Case:
    name: str
    cell: Cell
    precision: str
    lengths: tuple[int, ...]
    width: int
    hidden: int = 8
    layers: int = 1
    directions: int = 1
    layout: Layout = "steps"
    """``steps`` uses the calls with a tensor descriptor for each step. The others use the ``Ex`` calls."""
    skip_input: bool = False
    bias: Bias = "double"
    projection: int = 0
    clip: float = 0
    dropout: float = 0
    algorithm: Algorithm = "standard"
    has_states: bool = True
    """If this is false, the initial states and the final states' gradients are NULL."""

    @property
    def gates(self) -> int:
        return {"lstm": 4, "gru": 3}.get(self.cell, 1)

    @property
    def has_kinks(self) -> bool:
        return self.cell == "relu" or bool(self.clip)

    @property
    def batch(self) -> int:
        return len(self.lengths)

    @property
    def steps(self) -> int:
        return max(self.lengths)

    @property
    def state_width(self) -> int:
        return self.projection or self.hidden

    @property
    def output_width(self) -> int:
        return self.state_width * self.directions

    @property
    def pseudo_layers(self) -> int:
        return self.layers * self.directions

    @property
    def is_padded(self) -> bool:
        return self.layout in ("padded", "batch-major")

    @property
    def matrix_ids(self) -> range:
        return range(2 * self.gates + bool(self.projection))

    def state_shape(self, state: str) -> tuple[int, int, int]:
        return self.pseudo_layers, self.batch, self.hidden if state == "c" else self.state_width

    def _matrix_shape(self, layer: int, index: int) -> tuple[int, int]:
        if index == 2 * self.gates:
            return self.projection, self.hidden
        if index >= self.gates:
            return self.hidden, self.state_width
        first_width = 0 if self.skip_input else self.width
        return self.hidden, self.output_width if layer >= self.directions else first_width

    def weight_layout(self) -> tuple[list[list[Part]], list[list[Part]], int]:
        """Return each pseudo-layer's matrices, its biases, and the element count. All matrices come first."""
        count = 0

        def place(rows: int, columns: int) -> Part:
            nonlocal count
            count += rows * columns
            return Part(count - rows * columns, rows, columns) if columns else MISSING

        sides = [side for side in ("input", "recurrent") for _ in range(self.gates)]
        layers = range(self.pseudo_layers)
        matrices = [[place(*self._matrix_shape(layer, index)) for index in self.matrix_ids] for layer in layers]
        biases = [[place(self.hidden, int(self.bias in ("double", side))) for side in sides] for _ in layers]
        return matrices, biases, count
