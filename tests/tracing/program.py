"""The calls that the tests trace. They reach the stand-ins through dlsym, as JAX reaches cuDNN."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from cudnn_harness.operations.common.backend import Backend, descriptors, integers
from cudnn_harness.operations.common.library import Library, StatusError, constant, int_array
from cudnn_harness.traced.calling import Caller
from cudnn_harness.traced.inputs import inputs_of
from cudnn_harness.traced.trace import Trace
from cudnn_shim.bindings.prototypes import RawApi

ctypes.CDLL(os.environ["STAND_INS"] + "/libcuda.so.1")
library = Library(RawApi(ctypes.CDLL(os.environ["STAND_INS"] + "/libcudnn_on_host.so")))


def tanh(*values, alpha=1.0, beta=0.0):
    x = np.array(values, np.float32)
    y = np.ones_like(x)
    tensor = library.tensor(0, [1, len(x), 1, 1])
    activation = library.create("Activation")
    library.check("cudnnSetActivationDescriptor", activation, constant("CUDNN_ACTIVATION_TANH"), 0, 0.0)
    alpha, beta = (ctypes.pointer(ctypes.c_float(factor)) for factor in (alpha, beta))
    library.check("cudnnActivationForward", None, activation, alpha, tensor, x.ctypes.data, beta, tensor, y.ctypes.data)
    return y


def multiply_through_json(mode="MUL"):
    """Run a plan that was saved as JSON and loaded again, after its graph's descriptors are gone."""
    backend = Backend(library)
    library._api.cudnnBackendFinalize = lambda _: 0
    text = ctypes.create_string_buffer(5)
    with library.cleanup:

        def tensor(number, size, by_value=False):
            shape = {"dimensions": integers(1, size, 1), "strides": integers(size, 1, 1)}
            kind = {"data_type": ("DATA_TYPE", [0]), "is_by_value": ("BOOLEAN", [by_value])}
            return descriptors(backend.build("TENSOR", unique_id=integers(number), **shape, **kind))

        chosen = ("POINTWISE_MODE", [constant(f"CUDNN_POINTWISE_{mode}")])
        settings = descriptors(backend.build("POINTWISE", mode=chosen, math_prec=("DATA_TYPE", [0])))
        tensors = {"xdesc": tensor(1, 4), "bdesc": tensor(2, 1, by_value=True), "ydesc": tensor(3, 4)}
        operation = backend.build("OPERATION_POINTWISE", pw_descriptor=settings, **tensors)
        engine = next(backend.engines(backend.build("OPERATIONGRAPH", ops=descriptors(operation))))
        plan = backend.build("EXECUTION_PLAN", engine_config=descriptors(engine.configuration))
        query = constant("CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION"), constant("CUDNN_TYPE_CHAR")
        library.check("cudnnBackendGetAttribute", plan, *query, 5, ctypes.byref(ctypes.c_int64()), text)
    loaded = backend.build("EXECUTION_PLAN", json_representation=("CHAR", text.value))
    arrays = [np.array(values, np.float32) for values in ([1, 2, 3, 4], [0.5], [0] * 4)]
    pack = backend.build("VARIANT_PACK", unique_ids=integers(1, 2, 3))
    pointers = (ctypes.c_void_p * 3)(*(array.ctypes.data for array in arrays))
    query = constant("CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS"), constant("CUDNN_TYPE_VOID_PTR")
    library.check("cudnnBackendSetAttribute", pack, *query, 3, pointers)
    library.check("cudnnBackendExecute", None, loaded, pack)


def lstm_without_a_handle():
    """The real library has this call's descriptors, and refuses the call."""
    rnn = library.create("RNN")
    library.check("cudnnSetRNNDescriptor_v8", rnn, 0, 2, 2, 1, 0, 0, 0, 0, 3, 4, 4, 2, library.create("Dropout"), 1)
    library.check("cudnnRNNSetClip_v8", rnn, 1, 0, -2.0, 2.0)
    sequences = {name: library.create("RNNData") for name in ("xDesc", "yDesc")}
    for descriptor, width in zip(sequences.values(), (3, 8), strict=True):
        library.check("cudnnSetRNNDataDescriptor", descriptor, 0, 0, 5, 2, width, int_array([5, 2]), None)
    data = np.arange(1000, dtype=np.float32)
    tensors = dict.fromkeys(("x", "y", "hx", "weightSpace"), data.ctypes.data)
    sizes = {"weightSpaceSize": 400, "workSpaceSize": 0, "reserveSpaceSize": 0}
    with suppress(StatusError):
        state = library.tensor(0, [4, 2, 4])
        library.call("cudnnRNNForward", rnnDesc=rnn, fwdMode=0, hDesc=state, **sequences, **tensors, **sizes)


def sampler_without_a_handle():
    data = np.arange(1000, dtype=np.float32)
    shapes = {"xDesc": library.tensor(0, [2, 3, 4, 5]), "yDesc": library.tensor(0, [2, 3, 6, 7])}
    factors = {"alpha": ctypes.pointer(ctypes.c_float(1)), "beta": ctypes.pointer(ctypes.c_float(0))}
    tensors = dict.fromkeys(("x", "grid", "y"), data.ctypes.data)
    with suppress(StatusError):
        sampler = library.create("SpatialTransformer")
        library.call("cudnnSpatialTfSamplerForward", stDesc=sampler, **shapes, **factors, **tensors)


class HostMemory(dict):
    def put(self, name, array):
        self[name] = array.copy()
        return self[name].ctypes.data


def make_again(path):
    trace = Trace(Path(path))
    library.device = HostMemory()
    for call in trace.calls:
        caller = Caller(library)
        prepared = caller.prepare(call, caller.fill(call, inputs_of(trace, call, is_own=True)))
        with suppress(StatusError):
            prepared.run()
