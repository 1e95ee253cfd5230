"""Code that calls cuDNN 9 directly and through the shim, on the same descriptors, gets the right result."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest

from cudnn_harness.operations.common.device import Device
from cudnn_harness.operations.common.library import Library
from cudnn_harness.operations.rnn.case import Case
from cudnn_harness.operations.rnn.data import inputs_for
from cudnn_harness.operations.rnn.direct import DirectDriver
from cudnn_harness.operations.rnn.legacy import LegacyDriver
from cudnn_harness.operations.rnn.reference import reference
from cudnn_shim import core
from cudnn_shim.bindings.prototypes import RawApi
from cudnn_shim.environment.locate import find_cudnn

pytestmark = pytest.mark.gpu
DYNAMIC = Case("rnn/mixed", "lstm", "float-fma", (3, 3), 8, algorithm="dynamic")


class MixedLibrary(Library):
    """Send some functions straight to cuDNN 9, and the rest through the shim."""

    def __init__(self, *direct_functions):
        super().__init__(RawApi(core.load(), core.PREFIX))
        self.handle = self.call("cudnnCreate", "handle")
        self.direct = RawApi(ctypes.CDLL(str(find_cudnn().library)))
        self.direct_functions = direct_functions

    def check(self, function, *arguments):
        if function in getattr(self, "direct_functions", ()):
            assert getattr(self.direct, function)(*arguments) == 0
        else:
            super().check(function, *arguments)


def driver_for(kind, library, case, descriptor=None):
    import cupy

    library.device = Device(cupy, is_timed=False)
    driver = kind(library, case, inputs_for(case))
    if descriptor:
        driver.arguments["rnnDesc"] = descriptor
    return driver


def assert_right(driver):
    expected = reference(driver.case, inputs_for(driver.case))
    np.testing.assert_allclose(driver.run()["y"], expected["y"], atol=1e-4)


def test_a_descriptor_at_the_address_of_a_directly_destroyed_one_is_built():
    library = MixedLibrary()
    first = driver_for(DirectDriver, library, DYNAMIC)
    assert_right(first)
    address, reused = first.arguments["rnnDesc"], ctypes.c_void_p()
    library.direct.cudnnDestroyRNNDescriptor(address)
    library.direct.cudnnCreateRNNDescriptor(ctypes.byref(reused))
    assert reused.value == address
    # The second descriptor is set directly and never built, which cuDNN 9 would answer by computing nothing.
    library.direct_functions = ["cudnnSetRNNDescriptor_v8"]
    second = driver_for(DirectDriver, library, DYNAMIC, address)
    make_call = second.call
    second.call = lambda name, *more, **given: name == "cudnnBuildRNNDynamic" or make_call(name, *more, **given)
    assert_right(second)


def test_a_reused_descriptor_runs_the_cell_that_was_set_last():
    library = MixedLibrary("cudnnSetRNNDescriptor_v8")
    lstm = replace(DYNAMIC, algorithm="standard")
    gru = driver_for(DirectDriver, library, replace(lstm, cell="gru"))
    assert_right(gru)
    assert_right(driver_for(LegacyDriver, library, lstm, gru.arguments["rnnDesc"]))
    assert_right(driver_for(DirectDriver, library, gru.case, gru.arguments["rnnDesc"]))
