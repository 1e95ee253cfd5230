"""Make one row's call, and write down all that the caller could see."""

import ctypes
import math

import cudnn_catalog
from tests.calls import arguments
from tests.calls.scene import FLOAT, UNTOUCHED, Scene, ints

_GETTERS = (
    "cudnnGetRNNDescriptor_v6 cudnnGetRNNDescriptor_v8 cudnnGetRNNMatrixMathType cudnnGetRNNBiasMode "
    "cudnnGetRNNPaddingMode cudnnGetRNNProjectionLayers cudnnRNNGetClip cudnnRNNGetClip_v8 "
).split()
DEVICE_FAILURES = (4, 8)  # These are INTERNAL_ERROR and EXECUTION_FAILED.
_UNTOUCHED_WORD = ctypes.c_size_t(UNTOUCHED).value


def _call(scene, function, changes):
    values = {
        p.name: changes[p.name](scene) if p.name in changes else arguments.valid(scene, p) for p in function.members
    }
    passed = [
        ctypes.byref(value) if arguments.is_output(parameter) and value is not None else value
        for parameter, value in zip(function.members, values.values(), strict=True)
    ]
    return getattr(scene.api, function.name)(*passed), values


def call_named(scene, name, **given):
    function = cudnn_catalog.load().symbols[name]
    status, values = _call(scene, function, {key: lambda _, value=value: value for key, value in given.items()})
    return [status, *_outputs(scene, function, values)] if status == 0 else status


def _shown(scene, function, parameter, cell):
    if parameter.type == "cudnnAlgorithm_t *":
        return cell.algo.RNNAlgo
    if cell.value in (UNTOUCHED, _UNTOUCHED_WORD):
        return "untouched"
    if parameter.type == "void **":
        return cell.value and cell.value - scene.weights_at
    if parameter.type == "cudnnAlgorithmDescriptor_t *" and cell.value:
        return call_named(scene, "cudnnGetAlgorithmDescriptor", algoDesc=cell.value)
    is_space = any(word in function.name for word in ("Workspace", "Reserve", "TempSpace", "MaxCount", "Find"))
    if is_space or isinstance(cell, ctypes.c_void_p):  # sizes, counts and addresses are each version's own
        return bool(cell.value)
    return cell.value if math.isfinite(cell.value) else str(cell.value)


def _outputs(scene, function, values):
    cells = [(p, values[p.name]) for p in function.members if arguments.is_output(p)]
    return [_shown(scene, function, parameter, cell) for parameter, cell in cells if cell is not None]


def filter_shape(scene, descriptor):
    dtype, layout, rank, dims = ctypes.c_int(), ctypes.c_int(), ctypes.c_int(), ints([UNTOUCHED] * 3)
    status = scene.api.cudnnGetFilterNdDescriptor(descriptor, 3, *map(ctypes.byref, (dtype, layout, rank)), dims)
    return [status, dtype.value, layout.value, rank.value, *dims]


def _search_results(scene, values):
    count = values["returnedAlgoCount"].value
    results = [
        call_named(scene, "cudnnGetAlgorithmPerformance", algoPerf=result) for result in values["perfResults"][:count]
    ]
    times = [time for *_, time, _memory in results]
    # Which algorithm wins, and how many variants of it are tried, is each library's own affair.
    usable = all(algorithm[1] in range(4) and status == 0 and memory > 0 for _, algorithm, status, _, memory in results)
    return [0 < count <= values["requestedAlgoCount"], usable, times == sorted(times) and min(times) > 0]


def _effects(scene, function, values, status):
    name = function.name
    if name == "cudnnSetRNNAlgorithmDescriptor" and values["rnnDesc"]:  # 8 also sets an undefined math type
        return [call_named(scene, "cudnnGetRNNDescriptor_v6")]
    if "Set" in name and values.get("rnnDesc"):
        return [call_named(scene, getter) for getter in _GETTERS]
    if status != 0:
        return []
    if "LinLayer" in name:
        return filter_shape(scene, values.get("linLayerMatDesc") or values["linLayerBiasDesc"])
    if name.startswith("cudnnFind"):
        return _search_results(scene, values)
    if name == "cudnnSetAlgorithmPerformance":
        return [call_named(scene, "cudnnGetAlgorithmPerformance", algoPerf=values["algoPerf"])]
    if name in ("cudnnSetAlgorithmDescriptor", "cudnnCopyAlgorithmDescriptor", "cudnnRestoreAlgorithm"):
        return [call_named(scene, "cudnnGetAlgorithmDescriptor", algoDesc=values.get("dest") or values["algoDesc"])]
    if name == "cudnnSaveAlgorithm":
        return [call_named(scene, "cudnnRestoreAlgorithm", algoSpace=values["algoSpace"], algoDesc=scene.algorithm())]
    return []


def _earlier_passes(name):
    """A backward call reads what the passes before it left in the reserve space."""
    suffix = "Ex" if name.endswith(("Ex", "_v8")) and "Find" not in name else ""
    passes = [f"cudnnRNNForwardTraining{suffix}", f"cudnnRNNBackwardData{suffix}"]
    return passes[: 2 if "BackwardWeights" in name else 1 if "BackwardData" in name else 0]


def runs_on_device(function):
    return any(parameter.name in ("y", "dy") for parameter in function.members)


def observe(api, device, row):
    scene, symbols = Scene(api, device, row.setup), cudnn_catalog.load().symbols
    computes = runs_on_device(row.function)
    if computes:
        device.reset(row.setup.dtype)
        for earlier in _earlier_passes(row.function.name):
            if _call(scene, symbols[earlier], {})[0] in DEVICE_FAILURES:
                scene.handle = device.renew_handle()
    device.take_cudnn_9_error()
    status, values = _call(scene, row.function, row.changes)
    cudnn_9_error = device.take_cudnn_9_error()
    if computes and status in DEVICE_FAILURES:
        device.renew_handle()
    scene.weights_at = values.get("w") or values.get("weightSpace") or 0
    seen = {"status": status}
    if status in DEVICE_FAILURES and cudnn_9_error is not None:
        seen["cudnn_9_error"] = cudnn_9_error
    if status == 0 and (outputs := _outputs(scene, row.function, values)):
        seen["outputs"] = outputs
    if effects := _effects(scene, row.function, values, status):
        seen["effects"] = effects
    sums = computes and device.checksums(row.setup.dtype)
    if sums and status == 0 and row.setup.dtype == FLOAT and not row.function.name.startswith("cudnnFind"):
        seen["sums"] = sums
    return seen
