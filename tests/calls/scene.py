"""A small, valid RNN program, which supplies every argument of a legacy call by its name."""

import ctypes
import math
from dataclasses import dataclass

from cudnn_shim.bindings.prototypes import c_type

FLOAT, DOUBLE, HALF, INT8, INT32, BFLOAT16 = 0, 1, 2, 3, 4, 9
RELU, TANH, LSTM, GRU = range(4)
STANDARD, STATIC, DYNAMIC, SMALL_H = range(4)
SEQ_MAJOR, PACKED, BATCH_MAJOR = range(3)
ITEM_SIZE = {DOUBLE: 8, HALF: 2, INT8: 1, BFLOAT16: 2}
UNTOUCHED = -77


def ints(values):
    return (ctypes.c_int * len(values))(*values)


def pointers(values):
    return (ctypes.c_void_p * len(values))(*values)


def packed_strides(dims):
    return [math.prod(dims[i + 1 :]) for i in range(len(dims))]


@dataclass(frozen=True)
class Setup:
    setter: str = "v6"  # or "v8", "plan", "build", "none", or several of them joined by " then "
    cell: int = LSTM
    algo: int = STANDARD
    hidden: int = 8
    layers: int = 2
    bidirectional: int = 0
    skip: int = 0
    dtype: int = FLOAT
    precision: int = FLOAT
    math: int = 0
    bias: int = 2
    projection: int = 0
    padding: int = 0
    clip: float = 0
    width: int = 12
    batches: tuple = (3, 3, 3, 3)
    lengths: tuple = ()  # for the calls that take data descriptors, where it differs from `batches`
    steps: int = 0
    layout: int = PACKED
    v8_width: int = 0
    v8_dtype: int = -1
    plan_batch: int = 0
    plan_dtype: int = FLOAT
    step_shape: str = "b,v,1"


class Scene:
    def __init__(self, api, device, setup):
        self.api, self.device, self.s = api, device, setup
        self.handle = device.handle
        self.batch = setup.batches[0]
        self.out = setup.projection or setup.hidden
        self.depth = setup.layers * (1 + setup.bidirectional)
        self.rnn = self.new("RNN")
        self._configure()

    def new(self, kind):
        descriptor = ctypes.c_void_p()
        assert getattr(self.api, f"cudnnCreate{kind}Descriptor")(ctypes.byref(descriptor)) == 0
        return descriptor.value

    def _configure(self):
        api, s, handle, rnn = self.api, self.s, self.handle, self.rnn
        for setter in s.setter.split(" then "):
            if setter == "v6":
                shape = s.hidden, s.layers, None, s.skip, s.bidirectional, s.cell
                api.cudnnSetRNNDescriptor_v6(handle, rnn, *shape, s.algo, s.precision)
                if s.math:
                    api.cudnnSetRNNMatrixMathType(rnn, s.math)
                if s.bias != 2:
                    api.cudnnSetRNNBiasMode(rnn, s.bias)
                if s.projection:
                    api.cudnnSetRNNProjectionLayers(handle, rnn, s.projection, 0)
                if s.padding:
                    api.cudnnSetRNNPaddingMode(rnn, s.padding)
            elif setter == "v8":
                modes = s.algo, s.cell, s.bias, s.bidirectional, s.skip
                types = s.dtype if s.v8_dtype < 0 else s.v8_dtype, s.precision, s.math
                sizes = s.v8_width or s.width, s.hidden, self.out, s.layers
                api.cudnnSetRNNDescriptor_v8(rnn, *modes, *types, *sizes, None, s.padding)
            elif setter == "build":
                api.cudnnBuildRNNDynamic(handle, rnn, self.batch)
            elif setter == "plan":
                api.cudnnSetPersistentRNNPlan(rnn, self.plan(self.batch))
            if s.clip and s.setter.startswith(setter):
                api.cudnnRNNSetClip(handle, rnn, 1, 1, -s.clip, s.clip)
        if s.plan_batch:
            api.cudnnSetPersistentRNNPlan(rnn, self.plan(s.plan_batch, s.plan_dtype))

    def plan(self, batch, dtype=FLOAT, rnn=None):
        plan = ctypes.c_void_p()
        self.api.cudnnCreatePersistentRNNPlan(rnn or self.rnn, batch, dtype, ctypes.byref(plan))
        return plan.value

    def tensor(self, dims, strides=None, dtype=None):
        descriptor = self.new("Tensor")
        dtype = self.s.dtype if dtype is None else dtype
        strides = strides or packed_strides(dims)
        assert self.api.cudnnSetTensorNdDescriptor(descriptor, dtype, len(dims), ints(dims), ints(strides)) == 0
        return descriptor

    def filter(self, dims, dtype=None, layout=0):
        descriptor = self.new("Filter")
        dtype = self.s.dtype if dtype is None else dtype
        assert self.api.cudnnSetFilterNdDescriptor(descriptor, dtype, layout, len(dims), ints(dims)) == 0
        return descriptor

    def lengths(self):
        return self.s.lengths or [sum(batch > row for batch in self.s.batches) for row in range(self.batch)]

    def data(self, name, width=None, lengths=None, dtype=None, layout=None, fill=None):
        descriptor, lengths = self.new("RNNData"), lengths or self.lengths()
        dtype = self.s.dtype if dtype is None else dtype
        layout = self.s.layout if layout is None else layout
        shape = self.s.steps or max(lengths), len(lengths), width or self.width(name)
        fill = fill and ctypes.byref(ctypes.c_float(fill))
        self.api.cudnnSetRNNDataDescriptor(descriptor, dtype, layout, *shape, ints(lengths), fill)  # or stays unset
        return descriptor

    def width(self, name):
        return self.s.width if "x" in name else self.out * (1 + self.s.bidirectional)

    def step_dims(self, name, batch):
        sizes = {"b": batch, "v": self.width(name), "v/2": self.width(name) // 2}
        return [sizes.get(part) or int(part) for part in self.s.step_shape.split(",")]

    def steps(self, name):
        return [self.tensor(self.step_dims(name, batch)) for batch in self.s.batches]

    def state_dims(self, name):
        return [self.depth, self.batch, self.s.hidden if "c" in name.removesuffix("Desc") else self.out]

    def weight_count(self):
        s = self.s
        gates = {LSTM: 4, GRU: 3}.get(s.cell, 1)
        total = 0
        for layer in range(s.layers):
            width = self.width("y") if layer else 0 if s.skip else s.width
            biases = (0, 1, 2, 1)[s.bias]
            projection = self.out * s.hidden if self.out != s.hidden else 0
            total += gates * s.hidden * (width + self.out + biases) + projection
        return total * (1 + s.bidirectional)

    def algorithm(self, value=None):
        descriptor = self.new("Algorithm")
        if value is not None:
            self.api.cudnnSetAlgorithmDescriptor(descriptor, self.algorithm_value(value))
        return descriptor

    @staticmethod
    def algorithm_value(value):
        algorithm = c_type("cudnnAlgorithm_t")()
        algorithm.algo.RNNAlgo = value
        return algorithm

    def performances(self, count):
        results = pointers([None] * count)
        assert self.api.cudnnCreateAlgorithmPerformance(results, count) == 0
        return results

    def saved_algorithm(self):
        space = ctypes.create_string_buffer(4096)
        self.api.cudnnSaveAlgorithm(self.handle, self.algorithm(STATIC), space, len(space))
        return space
