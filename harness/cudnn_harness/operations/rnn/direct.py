"""Run a case through cuDNN 9's own calls, as a port by hand would make them."""

from cudnn_harness.operations.common.library import int_array
from cudnn_harness.operations.common.operation import PRECISIONS
from cudnn_harness.operations.rnn.case import Part
from cudnn_harness.operations.rnn.driver import Driver, enum


class DirectDriver(Driver):
    def configure(self) -> int:
        case = self.case
        self.call(
            "cudnnSetRNNDescriptor_v8",
            dirMode=case.directions - 1,
            mathType=enum(PRECISIONS[case.precision].math),
            inputSize=case.width,
            projSize=case.state_width,
            auxFlags=int(case.is_padded),
        )
        if case.clip:
            self.call("cudnnRNNSetClip_v8")
        if case.algorithm == "dynamic":
            self.call("cudnnBuildRNNDynamic", miniBatch=case.batch)
        weight_bytes: int = self.call("cudnnGetRNNWeightSpaceSize", "weightSpaceSize")
        self.arguments |= {
            "xDesc": self.sequences(case.width),
            "yDesc": self.sequences(case.output_width),
            "hDesc": self.state("h"),
            "cDesc": self.state("c"),
            "mDesc": self.library.create("Tensor"),
            "bDesc": self.library.create("Tensor"),
            "weightSpaceSize": weight_bytes,
            "weightSpace": self.arguments["w"],
            "dweightSpace": self.arguments["dw"],
        }
        return weight_bytes

    def locate(self, layer: int, index: int, *, bias: bool) -> Part:
        addresses = self.call("cudnnGetRNNWeightParams", "mAddr", "bAddr", pseudoLayer=layer, linLayerID=index)
        descriptor = self.arguments["bDesc" if bias else "mDesc"]
        dims = int_array([0] * 3)
        shape = {"nbDimsRequested": 3, "dimA": dims, "strideA": int_array([0] * 3)}
        self.call("cudnnGetTensorNdDescriptor", "dataType", "nbDims", tensorDesc=descriptor, **shape)
        return self.part(addresses[bias], dims)

    def forward(self, training: bool) -> None:
        mode = enum("CUDNN_FWD_MODE_TRAINING" if training else "CUDNN_FWD_MODE_INFERENCE")
        if mode != self.arguments.get("fwdMode"):
            self.arguments["fwdMode"] = mode
            sizes = self.call("cudnnGetRNNTempSpaceSizes", "workSpaceSize", "reserveSpaceSize")
            for space, size in zip(("workSpace", "reserveSpace"), sizes, strict=True):
                self.arguments |= {space: self.space(f"{space} {mode}", size), f"{space}Size": size}
        self.call("cudnnRNNForward")

    def backward(self) -> None:
        self.call("cudnnRNNBackwardData_v8")
        self.call("cudnnRNNBackwardWeights_v8", addGrad=enum("CUDNN_WGRAD_MODE_ADD"))
