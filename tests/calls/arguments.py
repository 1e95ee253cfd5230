"""The valid value of each parameter, and the odd and bad values to try in its place."""

import ctypes
import math

from cudnn_shim.bindings.prototypes import c_type
from tests.calls.scene import (
    BATCH_MAJOR,
    BFLOAT16,
    DOUBLE,
    FLOAT,
    HALF,
    INT8,
    ITEM_SIZE,
    SEQ_MAJOR,
    UNTOUCHED,
    Scene,
    Setup,
    packed_strides,
    pointers,
)

RESERVED = {"kDesc", "keys", "cAttn", "iDesc", "iAttn", "qDesc", "queries", "dcDesc", "dcAttn", "dkDesc", "dkeys"}
SPACE_BYTES = 48 << 20
STEP_ARRAY = "const cudnnTensorDescriptor_t *"
_NULL = {"NULL": lambda scene: None}


def is_output(parameter):
    is_array = parameter.type == "cudnnAlgorithmPerformance_t *"
    return (parameter.type.endswith("*") and not is_array and not parameter.type.startswith(("const", "void *"))) or (
        parameter.type == "void **"
    )


def is_reserved(parameter):
    return parameter.name in RESERVED or (parameter.name, parameter.type) == ("cDesc", "cudnnRNNDataDescriptor_t")


def output_cell(parameter):
    pointee = parameter.type.removesuffix("*").strip()
    return Scene.algorithm_value(UNTOUCHED) if pointee == "cudnnAlgorithm_t" else c_type(pointee)(UNTOUCHED)


def _scalar(scene, name):
    s = scene.s
    return {
        "hiddenSize": s.hidden, "numLayers": s.layers, "inputMode": s.skip, "cellMode": s.cell, "algo": s.algo,
        "direction": s.bidirectional, "dirMode": s.bidirectional, "mathPrec": s.precision, "dataType": s.dtype,
        "inputSize": s.width, "projSize": scene.out, "mathType": s.math, "auxFlags": s.padding,
        "mType": 1, "biasMode": 1, "paddingMode": 1, "recProjSize": 4, "outProjSize": 0,
        "clipMode": 1, "clipNanOpt": 1, "lclip": -0.25, "rclip": 0.5,
        "minibatch": scene.batch, "miniBatch": scene.batch, "seqLength": len(s.batches),
        "pseudoLayer": 0, "linLayerID": 0, "fwdMode": 1, "addGrad": 0,
        "weightSpaceSize": scene.weight_count() * ITEM_SIZE.get(s.dtype, 4),
        "findIntensity": 0.1, "requestedAlgoCount": 4, "numberToCreate": 4, "numberToDestroy": 4,
        "status": 9, "time": 1.5, "memory": 64, "algoSpaceSizeInBytes": 4096,
    }.get(name, SPACE_BYTES)  # fmt: skip


def _tensor(scene, name):
    if name == "xDesc":
        return scene.steps(name)[0]
    return scene.new("Tensor") if name in ("mDesc", "bDesc") else scene.tensor(scene.state_dims(name))


def _filter(scene, name):
    return scene.new("Filter") if name.startswith("lin") else scene.filter([scene.weight_count(), 1, 1])


def _performance(scene, _name):
    (result,) = scene.performances(1)
    scene.api.cudnnSetAlgorithmPerformance(result, scene.algorithm(2), 3, 2.5, 128)
    return result


_BY_TYPE = {
    "cudnnHandle_t": lambda scene, name: scene.handle,
    "cudnnRNNDescriptor_t": lambda scene, name: scene.rnn,
    "cudnnDropoutDescriptor_t": lambda scene, name: None,
    "const int32_t *": lambda scene, name: None,
    "cudnnTensorDescriptor_t": _tensor,
    "cudnnFilterDescriptor_t": _filter,
    "cudnnRNNDataDescriptor_t": lambda scene, name: scene.data(name),
    STEP_ARRAY: lambda scene, name: pointers(scene.steps(name)),
    "cudnnPersistentRNNPlan_t": lambda scene, name: scene.plan(scene.batch),
    "cudnnAlgorithmDescriptor_t": lambda scene, name: scene.algorithm(2 if name == "src" else 0),
    "cudnnAlgorithm_t": lambda scene, name: scene.algorithm_value(1),
    "cudnnAlgorithmPerformance_t": _performance,
    "cudnnAlgorithmPerformance_t *": lambda scene, name: scene.performances(4),
}


def valid(scene, parameter):
    if is_reserved(parameter):
        return None
    if is_output(parameter):
        return output_cell(parameter)
    if parameter.name == "algoSpace":
        return scene.saved_algorithm()
    if parameter.type in _BY_TYPE:
        return _BY_TYPE[parameter.type](scene, parameter.name)
    return scene.device.buffer(parameter.name) if "*" in parameter.type else _scalar(scene, parameter.name)


def _changed(dims, axis, by):
    return [size + by * (i == axis) for i, size in enumerate(dims)]


def _odd_tensors(dims_of):
    """Ways to misdescribe a tensor whose right dimensions are ``dims_of(scene)``."""

    def shaped(change):
        return lambda scene: scene.tensor(change(dims_of(scene)))

    def strided(change):
        return lambda scene: scene.tensor(dims_of(scene), change(packed_strides(dims_of(scene))))

    return _NULL | {
        "unset": lambda scene: scene.new("Tensor"),
        "half": lambda scene: scene.tensor(dims_of(scene), dtype=HALF),
        "int8": lambda scene: scene.tensor(dims_of(scene), dtype=INT8),
        "4 dimensions": shaped(lambda dims: [*dims, 1]),
        "4 dimensions, last 2": shaped(lambda dims: [*dims, 2]),
        "last two swapped": shaped(lambda dims: [dims[0], dims[2], dims[1]]),
        "first smaller": shaped(lambda dims: _changed(dims, 0, -1 if dims[0] > 1 else 2)),
        **{f"dimension {axis} larger": shaped(lambda dims, axis=axis: _changed(dims, axis, 1)) for axis in range(3)},
        "gap between rows": strided(lambda strides: _changed(strides, 0, 4)),
        "every other element": strided(lambda strides: [2 * stride for stride in strides]),
        "last stride 7": strided(lambda strides: [*strides[:-1], 7]),
        "strides of 1": strided(lambda strides: [1] * len(strides)),
    }


def _odd_steps(name):
    def replacing(which, make):
        return lambda scene: pointers([make(scene) if which(i) else step for i, step in enumerate(scene.steps(name))])

    places = {"every step": lambda i: True, "first step": lambda i: i == 0, "last step": lambda i: i == 3}
    tensors = _odd_tensors(lambda scene: scene.step_dims(name, scene.batch))
    return _NULL | {f"{place} {odd}": replacing(places[place], tensors[odd]) for place in places for odd in tensors}


def _odd_filters():
    def counted(dims, **options):
        return lambda scene: scene.filter(dims(scene.weight_count()), **options)

    return _NULL | {
        "unset": lambda scene: scene.new("Filter"),
        "short": counted(lambda n: [n - 1, 1, 1]),
        "long": counted(lambda n: [n + 5, 1, 1]),
        "other shape": counted(lambda n: [2, n // 4, 2]),
        "4 dimensions": counted(lambda n: [1, 1, 1, n]),
        "NHWC": counted(lambda n: [n, 1, 1], layout=1),
        "half": counted(lambda n: [n, 1, 1], dtype=HALF),
        "half, twice as long": counted(lambda n: [2 * n, 1, 1], dtype=HALF),
        "double": counted(lambda n: [n, 1, 1], dtype=DOUBLE),
        "double, half as long": counted(lambda n: [n // 2, 1, 1], dtype=DOUBLE),
    }


def _odd_data(name):
    def with_(**options):
        return lambda scene: scene.data(name, **options)

    return _NULL | {
        "unset": lambda scene: scene.new("RNNData"),
        "half": with_(dtype=HALF),
        "narrower": lambda scene: scene.data(name, width=scene.width(name) - 1),
        "wider": lambda scene: scene.data(name, width=scene.width(name) + 1),
        "sequence major": with_(layout=SEQ_MAJOR),
        "batch major": with_(layout=BATCH_MAJOR),
        "other lengths": with_(lengths=[4, 4, 2]),
        "fewer steps": with_(lengths=[3, 3, 3]),
        "smaller batch": with_(lengths=[4, 4]),
        "with fill": with_(fill=2.0),
    }


def _odd_numbers(parameter):
    if parameter.type == "size_t":
        return [0, 1, 8, 100]
    if parameter.type in ("double", "float"):
        return (
            [-1.0, 0.0, 0.5, 9.0, math.inf, math.nan]
            if parameter.name != "findIntensity"
            else [-200.0, -0.01, 0.0, 2.0]
        )
    if parameter.name.startswith("number"):
        return [-1, 0, 1]
    if parameter.name == "seqLength":
        return [-1, 0, 1, 3]
    if parameter.type == "cudnnDataType_t":
        return [-1, FLOAT, DOUBLE, HALF, INT8, BFLOAT16, 99]
    return [-1, 0, 1, 2, 3, 4, 7, 8, 9] if parameter.name != "requestedAlgoCount" else [-1, 0, 1, 2]


def odd(parameter):
    """Name each value to try for a parameter, and give the function that makes it from a scene."""
    name, kind = parameter.name, parameter.type
    if is_reserved(parameter):
        return {"given": lambda scene: scene.data("x") if "Desc" in name else scene.device.buffer("spare")}
    if kind == STEP_ARRAY:
        return _odd_steps(name)
    if kind == "cudnnTensorDescriptor_t" and name not in ("mDesc", "bDesc"):
        return _odd_tensors(lambda s: s.step_dims(name, s.batch) if name == "xDesc" else s.state_dims(name))
    if kind == "cudnnFilterDescriptor_t" and not name.startswith("lin"):
        return _odd_filters()
    if kind == "cudnnRNNDataDescriptor_t":
        return _odd_data(name)
    if kind == "cudnnAlgorithmDescriptor_t":
        values = {str(n): lambda scene, n=n: scene.algorithm(n) for n in (-1, 1, 2, 3, 9)}
        return _NULL | values | {"unset": lambda scene: scene.algorithm()}
    if kind == "cudnnAlgorithmPerformance_t":
        return _NULL | {"unset": lambda scene: scene.performances(1)[0]}
    if kind == "cudnnAlgorithm_t":
        return {str(n): lambda scene, n=n: scene.algorithm_value(n) for n in (-1, 7, 99)}
    if kind == "cudnnDropoutDescriptor_t":
        return {"unset": lambda scene: scene.new("Dropout")}
    if kind == "cudnnPersistentRNNPlan_t":
        other = Setup(algo=2, hidden=16)
        return _NULL | {"of another RNN": lambda s: Scene(s.api, s.device, other).plan(s.batch)}
    if name == "algoSpace":
        return _NULL | {"zeros": lambda scene: ctypes.create_string_buffer(4096)}
    if name in ("w", "dw", "weightSpace"):
        return _NULL | {"misaligned": lambda scene: scene.device.buffer(name) + 2}
    if "*" in kind or c_type(kind) is ctypes.c_void_p:
        return _NULL
    return {str(n): lambda scene, n=n: n for n in _odd_numbers(parameter)}
