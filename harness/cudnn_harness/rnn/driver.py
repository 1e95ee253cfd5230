"""Run a case on the GPU. What the legacy and the current API have in common is here."""

import ctypes
from abc import ABC, abstractmethod
from typing import Any

import cupy
import numpy as np

from cudnn_harness.library import Library, constant, int_array
from cudnn_harness.recording import Arrays
from cudnn_harness.rnn.case import MISSING, PADDING_FILL, PRECISIONS, Case, Part
from cudnn_harness.rnn.reference import layout_table

_DROPOUT_SEED = 20240229
_GUARD = np.full(256, 0xA5, np.uint8)
_NAMES = {
    "float16": "CUDNN_DATA_HALF",
    "float32": "CUDNN_DATA_FLOAT",
    "float64": "CUDNN_DATA_DOUBLE",
    "relu": "CUDNN_RNN_RELU",
    "tanh": "CUDNN_RNN_TANH",
    "lstm": "CUDNN_LSTM",
    "gru": "CUDNN_GRU",
    "double": "CUDNN_RNN_DOUBLE_BIAS",
    "input": "CUDNN_RNN_SINGLE_INP_BIAS",
    "recurrent": "CUDNN_RNN_SINGLE_REC_BIAS",
    "none": "CUDNN_RNN_NO_BIAS",
    "standard": "CUDNN_RNN_ALGO_STANDARD",
    "static": "CUDNN_RNN_ALGO_PERSIST_STATIC",
    "small": "CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H",
    "dynamic": "CUDNN_RNN_ALGO_PERSIST_DYNAMIC",
    "steps": "CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED",
    "packed": "CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED",
    "padded": "CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED",
    "batch-major": "CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED",
}


def enum(word: str) -> int:
    return constant(_NAMES.get(word, word))


class Driver(ABC):
    """``self.arguments`` holds every argument of every call, under its C parameter name."""

    def __init__(self, library: Library, case: Case, inputs: Arrays) -> None:
        self.library, self.case, self._inputs = library, case, inputs
        precision = PRECISIONS[case.precision]
        self.storage, self.data_type = np.dtype(precision.storage), enum(precision.storage)
        self._memory: dict[str, Any] = {}
        self.arguments: dict[str, Any] = {
            "rnnDesc": library.create("RNN"),
            "dropoutDesc": self._dropout(),
            "algo": enum(case.algorithm),
            "cellMode": enum(case.cell),
            "biasMode": enum(case.bias),
            "inputMode": int(case.skip_input),
            "dataType": self.data_type,
            "mathPrec": enum(precision.compute),
            "hiddenSize": case.hidden,
            "numLayers": case.layers,
            "clipMode": enum("CUDNN_RNN_CLIP_MINMAX"),
            "clipNanOpt": enum("CUDNN_PROPAGATE_NAN"),
            "lclip": -case.clip,
            "rclip": case.clip,
        }

    def call(self, function: str, *results: str, **given: Any) -> Any:
        return self.library.call(function, *results, **(self.arguments | given))

    def _dropout(self) -> int:
        descriptor = self.library.create("Dropout")
        size = self.library.call("cudnnDropoutGetStatesSize", "sizeInBytes") if self.case.dropout else 0
        states = {"states": self.space("dropout", size) if size else None, "stateSizeInBytes": size}
        options = {"dropout": self.case.dropout, "seed": _DROPOUT_SEED}
        self.library.call("cudnnSetDropoutDescriptor", dropoutDesc=descriptor, **states, **options)
        return descriptor

    def space(self, name: str, size: int) -> int:
        """Exactly ``size`` bytes, and a guard behind them that shows if the library wanted more."""
        self._memory[f"space {name}"] = memory = cupy.empty(size + _GUARD.size, np.uint8)
        memory[size:].set(_GUARD)
        return int(memory.data.ptr)

    def sequences(self, width: int) -> int:
        case, descriptor = self.case, self.library.create("RNNData")
        fill = np.array([PADDING_FILL, 0, 0, 0], self.storage)
        self.call(
            "cudnnSetRNNDataDescriptor",
            rnnDataDesc=descriptor,
            layout=enum(case.layout),
            maxSeqLength=case.steps,
            batchSize=case.batch,
            vectorSize=width,
            seqLengthArray=int_array(case.lengths),
            paddingFill=fill.ctypes.data_as(ctypes.c_void_p) if case.is_padded else None,
        )
        return descriptor

    def state(self, which: str) -> int:
        return self.library.tensor(self.data_type, self.case.state_shape(which))

    def part(self, address: int | None, dims: Any) -> Part:
        if address is None:
            return MISSING
        return Part((address - self.arguments["w"]) // self.storage.itemsize, dims[1], dims[2])

    def _upload(self, name: str, array: Any) -> None:
        self._memory[name] = cupy.asarray(array)
        self.arguments[name] = self._memory[name].data.ptr

    def _poison(self, sequence: str, like: str, state_names: tuple[str, str]) -> list[str]:
        """Give each result fresh memory full of NaN, so that an element left unwritten shows."""
        shapes = {sequence: self._inputs[like].shape}
        for name in state_names if self.case.cell == "lstm" else state_names[:1]:
            shapes[name] = self.case.state_shape(name[-2])
        for name, shape in shapes.items():
            self._upload(name, np.full(shape, np.nan, self.storage))
        return list(shapes)

    def _download(self, names: list[str], prefix: str = "") -> Arrays:
        cupy.cuda.runtime.deviceSynchronize()
        return {prefix + name: self._memory[name].get() for name in names}

    def _overruns(self) -> Arrays:
        guards = [memory[-_GUARD.size :].get() for name, memory in self._memory.items() if name.startswith("space ")]
        return {"overruns": np.array([sum(not np.array_equal(guard, _GUARD) for guard in guards)], np.int32)}

    def run(self) -> Arrays:
        for name, array in self._inputs.items():
            self._upload(name, array)
        count = self.configure() // self.storage.itemsize
        layers = range(self.case.pseudo_layers)
        matrices = [[self.locate(layer, index, bias=False) for index in self.case.matrix_ids] for layer in layers]
        biases = [[self.locate(layer, index, bias=True) for index in range(2 * self.case.gates)] for layer in layers]
        results = layout_table(matrices, biases, count)
        for training in (False, True):
            names = self._poison("y", "dy", ("hy", "cy"))
            self.forward(training)
            results |= self._download(names, "" if training else "inference_")
        names = self._poison("dx", "x", ("dhx", "dcx"))
        self.backward()
        return results | self._download([*names, "dw"]) | self._overruns()

    @abstractmethod
    def configure(self) -> int:
        """Set the descriptors and allocate the spaces. Returns the weights' size in bytes."""

    @abstractmethod
    def locate(self, layer: int, index: int, *, bias: bool) -> Part: ...

    @abstractmethod
    def forward(self, training: bool) -> None: ...

    @abstractmethod
    def backward(self) -> None: ...
