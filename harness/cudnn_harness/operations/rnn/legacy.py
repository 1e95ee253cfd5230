"""Run a case through the calls that cuDNN 9 removed."""

import ctypes
from typing import Any

from cudnn_harness.operations.common.library import int_array
from cudnn_harness.operations.common.operation import PRECISIONS
from cudnn_harness.operations.rnn import layouts
from cudnn_harness.operations.rnn.case import Part
from cudnn_harness.operations.rnn.driver import Driver, enum


class LegacyDriver(Driver):
    def _steps(self, width: int, batches: list[int]) -> Any:
        descriptors = [self.library.tensor(self.data_type, (batch, width, 1)) for batch in batches]
        return (ctypes.c_void_p * len(batches))(*descriptors)

    def _set_rnn(self) -> None:
        case = self.case
        self.call("cudnnSetRNNDescriptor_v6", direction=case.directions - 1)
        self.call("cudnnSetRNNMatrixMathType", mType=enum(PRECISIONS[case.precision].math))
        self.call("cudnnSetRNNBiasMode")
        self.call("cudnnSetRNNPaddingMode", paddingMode=int(case.is_padded))
        if case.projection:
            self.call("cudnnSetRNNProjectionLayers", recProjSize=case.projection, outProjSize=0)
        if case.clip:
            self.call("cudnnRNNSetClip")
        if case.algorithm == "dynamic":
            plan = self.call("cudnnCreatePersistentRNNPlan", "plan", minibatch=case.batch)
            self.library.cleanup.callback(self.call, "cudnnDestroyPersistentRNNPlan", plan=plan)
            self.call("cudnnSetPersistentRNNPlan", plan=plan)

    def configure(self) -> int:
        case, arguments = self.case, self.arguments
        self._set_rnn()
        # Programs that use the Ex calls size their spaces for a full batch at every step.
        uses_steps = case.layout == "steps"
        batches = layouts.live(case).sum(axis=1).tolist() if uses_steps else [case.batch] * case.steps
        steps = self._steps(case.width, batches)
        self._first_step = steps[0]
        self._suffix = "" if uses_steps else "Ex"
        arguments["seqLength"] = case.steps
        for space, query in ("workSpace", "Workspace"), ("reserveSpace", "TrainingReserve"):
            size = arguments[f"{space}SizeInBytes"] = self.call(f"cudnnGetRNN{query}Size", "sizeInBytes", xDesc=steps)
            arguments[space] = self.space(space, size)

        weight_bytes: int = self.call("cudnnGetRNNParamsSize", "sizeInBytes", xDesc=self._first_step)
        weights = self.library.create("Filter")
        dims = int_array([weight_bytes // self.storage.itemsize, 1, 1])
        self.call("cudnnSetFilterNdDescriptor", filterDesc=weights, format=0, nbDims=3, filterDimA=dims)
        descriptors = {
            "x": steps if uses_steps else self.sequences(case.width),
            "y": self._steps(case.output_width, batches) if uses_steps else self.sequences(case.output_width),
            "w": weights,
            **{state + end: self.state(state) for state in "hc" for end in "xy"},
        }
        arguments |= {f"{d}{name}Desc": descriptor for name, descriptor in descriptors.items() for d in ("", "d")}
        self._part = self.library.create("Filter")
        return weight_bytes

    def locate(self, layer: int, index: int, *, bias: bool) -> Part:
        function, result = ("Bias", "linLayerBias") if bias else ("Matrix", "linLayerMat")
        where = {"pseudoLayer": layer, "linLayerID": index, "xDesc": self._first_step, f"{result}Desc": self._part}
        address = self.call(f"cudnnGetRNNLinLayer{function}Params", result, **where)
        dims = int_array([0] * 3)
        results = ("dataType", "format", "nbDims")
        self.call("cudnnGetFilterNdDescriptor", *results, filterDesc=self._part, nbDimsRequested=3, filterDimA=dims)
        # A missing part must leave no dimensions behind in the descriptor.
        return self.part(address, dims)._replace(rows=dims[1], columns=dims[2])

    def forward(self, training: bool) -> None:
        self.call(f"cudnnRNNForward{'Training' if training else 'Inference'}{self._suffix}")

    def backward(self) -> None:
        self.call(f"cudnnRNNBackwardData{self._suffix}")
        self.call(f"cudnnRNNBackwardWeights{self._suffix}")
