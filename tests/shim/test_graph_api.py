"""The graph API through the drop-in, as far as it goes with no GPU."""

import pytest

from tests.support import NEWEST, ROOT, python

ATTENTION = """
    import sys
    from cudnn_harness.operations.common.backend import Backend, descriptors, integers
    from cudnn_harness.operations.common.library import Library, StatusError, constant
    from cudnn_shim import core
    from cudnn_shim.bindings.prototypes import RawApi

    backend = Backend(Library(RawApi(core.load(), core.PREFIX)))
    FLOAT = ("DATA_TYPE", [0])
    shape = {"dimensions": integers(1, 8, 8), "strides": integers(64, 8, 1), "byte_alignment": integers(16)}
    a, b, c = (descriptors(backend.build("TENSOR", data_type=FLOAT, unique_id=integers(i), **shape)) for i in range(3))

    def pointwise(name):
        mode = ("POINTWISE_MODE", [constant(f"CUDNN_POINTWISE_{name}")])
        settings = descriptors(backend.build("POINTWISE", mode=mode, math_prec=FLOAT))
        return backend.build("OPERATION_POINTWISE", pw_descriptor=settings, xdesc=a, bdesc=b, ydesc=c)

    def product():
        settings = descriptors(backend.build("MATMUL", comp_type=FLOAT))
        return backend.build("OPERATION_MATMUL", desc=settings, adesc=a, bdesc=b, cdesc=c)

    products, masks = map(int, sys.argv[1:])
    names = ["ADD", "MUL", "CMP_GE", *["CMP_LT"] * 2 * masks]
    try:
        backend.build("OPERATIONGRAPH", ops=descriptors(*map(pointwise, names), *(product() for _ in range(products))))
    except StatusError as error:
        print(*error.args)
"""


@pytest.mark.parametrize(("products", "masks"), [(5, 1), (5, 0), (5, 2), (2, 1)])
def test_only_the_backward_pass_with_one_mask_is_refused_and_only_before_9_10(on_each_9, products, masks):
    done = python(ATTENTION, products, masks, env=on_each_9, cwd=ROOT)
    is_old = not on_each_9["CUDNN_COMPAT_LIBRARY"].is_relative_to(NEWEST)
    if is_old and (products, masks) == (5, 1):
        assert done.stdout == "CUDNN_STATUS_NOT_SUPPORTED cudnnBackendSetAttribute\n"
        assert "needs cuDNN 9.10" in done.stderr
    else:
        assert done.stdout.endswith("cudnnBackendFinalize\n")  # The graph has no handle.
