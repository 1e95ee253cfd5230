"""What needs a real device and is not a matter of one case's numbers."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudnn_shim as cudnn

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def cupy():
    import cupy

    return cupy


@pytest.fixture(scope="module")
def lstm():
    from tests.gpu import lstm

    return lstm


@pytest.fixture
def handle():
    handle = cudnn.cudnnCreate()
    yield handle
    cudnn.cudnnDestroy(handle)


def test_one_descriptor_serves_threads_with_different_widths(cupy, lstm, handle):
    rnn, widths = lstm.legacy_rnn(handle), [3, 8, 8, 16, 24, 5]
    expected = [lstm.Problem(handle, lstm.legacy_rnn(handle), width).infer().get() for width in widths]

    def work(width, wanted):
        with cupy.cuda.Stream(non_blocking=True):
            problem = lstm.Problem(cudnn.cudnnCreate(), rnn, width)
            return all(np.array_equal(problem.infer().get(), wanted) for _ in range(100))

    with ThreadPoolExecutor(len(widths)) as pool:
        assert all(pool.map(work, widths, expected))


def test_a_call_can_be_captured_so_it_never_synchronises(cupy, lstm, handle):
    problem = lstm.Problem(handle, lstm.legacy_rnn(handle))
    expected = problem.infer().get()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        problem.infer()
        stream.begin_capture()
        problem.infer()
        graph = stream.end_capture()
        problem.y.fill(0)
        graph.launch()
        assert np.array_equal(problem.y.get(), expected)
    assert "HtoD" not in graph.debug_dot_str(cupy.cuda.runtime.cudaGraphDebugDotFlagsVerbose)


def test_a_call_runs_on_the_current_stream(cupy, lstm, handle):
    problem = lstm.Problem(handle, lstm.legacy_rnn(handle))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        problem.infer()
        assert cudnn.cudnnGetStream(handle) == stream.ptr
        stream.synchronize()
    problem.infer()
    assert cudnn.cudnnGetStream(handle) == 0


def test_a_chosen_stream_stays(cupy, lstm, handle):
    problem, stream = lstm.Problem(handle, lstm.legacy_rnn(handle)), cupy.cuda.Stream()
    cudnn.cudnnSetStream(handle, stream)
    problem.infer()
    assert cudnn.cudnnGetStream(handle) == stream.ptr
    stream.synchronize()


def test_a_call_waits_for_an_array_from_another_stream(cupy, lstm, handle):
    problem = lstm.Problem(handle, lstm.legacy_rnn(handle))
    expected, weights = problem.infer().get(), problem.w
    late = cupy.zeros_like(weights)
    source = 'extern "C" __global__ void spin() { for (long t = clock64(); clock64() - t < 400000000;); }'
    spin = cupy.RawKernel(source, "spin")
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as _producer:
        spin((1,), (1,), ())
        late[:] = weights
        problem.w = type("Foreign", (), {"__cuda_array_interface__": late.__cuda_array_interface__})()
    assert np.array_equal(problem.infer().get(), expected)


def test_dropout_set_after_the_first_call_takes_effect(cupy, lstm, handle):
    dropout = cudnn.cudnnCreateDropoutDescriptor()
    cudnn.cudnnSetDropoutDescriptor(dropout, handle, 0, None, 0, 0)
    problem = lstm.Problem(handle, lstm.legacy_rnn(handle, dropout=dropout))
    without = problem.train().get()

    def seed():
        size = cudnn.cudnnDropoutGetStatesSize(handle)
        cudnn.cudnnSetDropoutDescriptor(dropout, handle, 0.5, cupy.empty(size, "u1"), size, 7)

    seed()
    late = lstm.Problem(handle, problem.rnn).train().get()
    seed()
    assert np.array_equal(late, lstm.Problem(handle, lstm.legacy_rnn(handle, dropout=dropout)).train().get())
    assert not np.allclose(late, without, atol=1e-2)


def test_every_algorithm_that_a_search_finds_gives_the_same_output(lstm, handle):
    problem = lstm.Problem(handle, lstm.legacy_rnn(handle), spare=4)
    expected = problem.infer().get()
    most = cudnn.cudnnGetRNNForwardInferenceAlgorithmMaxCount(handle, problem.rnn)
    results = cudnn.cudnnCreateAlgorithmPerformance(most)
    space = problem.work, problem.work.nbytes
    count = cudnn.cudnnFindRNNForwardInferenceAlgorithmEx(*problem.head(), 1.0, most, results, *space)
    found = [cudnn.cudnnGetAlgorithmPerformance(result)[0] for result in results[:count]]
    assert len({cudnn.cudnnGetAlgorithmDescriptor(algorithm).algo.RNNAlgo for algorithm in found}) == count > 1
    for algorithm in found:
        cudnn.cudnnSetRNNAlgorithmDescriptor(handle, problem.rnn, algorithm)
        problem.y.fill(0)
        np.testing.assert_allclose(problem.infer().get(), expected, atol=2e-3)
    cudnn.cudnnDestroyAlgorithmPerformance(results, most)


def test_spaces_sized_for_a_larger_batch_serve_every_smaller_one(lstm, handle):
    rnn = lstm.legacy_rnn(handle)
    largest = lstm.Problem(handle, rnn, batch=33, steps=9)
    for batch, steps in [(1, 1), (8, 9), (32, 2), (33, 8)]:
        problem = lstm.Problem(handle, rnn, batch=batch, steps=steps)
        expected = problem.train().get()
        problem.work, problem.reserve = largest.work, largest.reserve
        assert np.array_equal(problem.train().get(), expected)


@pytest.fixture
def convolution(lstm, handle):
    weights, operation = cudnn.cudnnCreateFilterDescriptor(), cudnn.cudnnCreateConvolutionDescriptor()
    cudnn.cudnnSetFilter4dDescriptor(weights, 0, 0, 32, 16, 3, 3)
    cudnn.cudnnSetConvolution2dDescriptor(operation, 1, 1, 1, 1, 1, 1, cudnn.CUDNN_CROSS_CORRELATION, 0)
    x, y = lstm.tensor(4, 16, 28, 28), lstm.tensor(4, 32, 28, 28)
    return {
        "Forward": (handle, x, weights, operation, y),
        "BackwardData": (handle, weights, y, operation, x),
        "BackwardFilter": (handle, x, y, operation, weights),
    }


@pytest.mark.parametrize("direction", ["Forward", "BackwardData", "BackwardFilter"])
def test_cudnn_7_chooses_a_convolution_algorithm_within_the_limit(convolution, direction):
    problem, choose = convolution[direction], getattr(cudnn, f"cudnnGetConvolution{direction}Algorithm")
    workspace = getattr(cudnn, f"cudnnGetConvolution{direction}WorkspaceSize")
    _, ranking = getattr(cudnn, f"cudnnGetConvolution{direction}Algorithm_v7")(*problem, 16)
    assert {result.status for result in ranking} <= set(range(15))  # cuDNN 8's numbers, inside the structs
    assert any(result.status == cudnn.CUDNN_STATUS_NOT_SUPPORTED for result in ranking)
    assert choose(*problem, cudnn.CUDNN_CONVOLUTION_FWD_PREFER_FASTEST, 0) == ranking[0].algo
    assert workspace(*problem, choose(*problem, cudnn.CUDNN_CONVOLUTION_FWD_NO_WORKSPACE, 1 << 30)) == 0
    for limit in (0, 1 << 12, 1 << 20):
        assert (
            workspace(*problem, choose(*problem, cudnn.CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT, limit)) <= limit
        )
    with pytest.raises(cudnn.BadParamError, match="unknown preference"):
        choose(*problem, 3, 0)


def test_scaling_factors_are_plain_numbers(cupy, lstm, handle):
    descriptor, a, b = lstm.tensor(1, 1, 2, 2), cupy.ones(4, "f4"), cupy.ones(4, "f4")
    cudnn.cudnnAddTensor(handle, 2, descriptor, a, 0.5, descriptor, b)
    assert b.get().tolist() == [2.5] * 4


def test_an_engines_notes_are_those_that_cudnn_8_knows(handle):
    def finalized(kind, **attributes):
        descriptor = cudnn.cudnnBackendCreateDescriptor(getattr(cudnn, f"CUDNN_BACKEND_{kind}_DESCRIPTOR"))
        for name, (type_name, c_type, *values) in attributes.items():
            names = getattr(cudnn, f"CUDNN_ATTR_{name}"), getattr(cudnn, f"CUDNN_TYPE_{type_name}")
            cudnn.cudnnBackendSetAttribute(descriptor, *names, len(values), (c_type * len(values))(*values))
        cudnn.cudnnBackendFinalize(descriptor)
        return descriptor

    def longs(*values):
        return "INT64", ctypes.c_int64, *values

    def part(descriptor):
        return "BACKEND_DESCRIPTOR", ctypes.c_void_p, descriptor

    def tensor(uid, side):
        shape = {"TENSOR_DIMENSIONS": longs(8, 8, side, side), "TENSOR_STRIDES": longs(8 * side * side, 1, 8 * side, 8)}
        details = {"TENSOR_UNIQUE_ID": longs(uid), "TENSOR_BYTE_ALIGNMENT": longs(16)}
        return part(finalized("TENSOR", TENSOR_DATA_TYPE=("DATA_TYPE", ctypes.c_int, 0), **shape, **details))

    convolution = finalized(
        "CONVOLUTION",
        CONVOLUTION_COMP_TYPE=("DATA_TYPE", ctypes.c_int, 0),
        CONVOLUTION_CONV_MODE=("CONVOLUTION_MODE", ctypes.c_int, 1),
        CONVOLUTION_SPATIAL_DIMS=longs(2),
        **{
            f"CONVOLUTION_{name}": longs(1, 1)
            for name in ("PRE_PADDINGS", "POST_PADDINGS", "DILATIONS", "FILTER_STRIDES")
        },
    )
    operands = {"X": tensor(1, 8), "W": tensor(2, 3), "Y": tensor(3, 8), "CONV_DESC": part(convolution)}
    operands |= {"ALPHA": ("FLOAT", ctypes.c_float, 1), "BETA": ("FLOAT", ctypes.c_float, 0)}
    prefix = "OPERATION_CONVOLUTION_FORWARD"
    operation = finalized(prefix, **{f"{prefix}_{name}": value for name, value in operands.items()})
    owner = "HANDLE", ctypes.c_void_p, handle
    graph = finalized("OPERATIONGRAPH", OPERATIONGRAPH_OPS=part(operation), OPERATIONGRAPH_HANDLE=owner)

    from cudnn_shim.bindings.prototypes import RawApi
    from cudnn_shim.environment.locate import find_cudnn

    direct, hidden = RawApi(ctypes.CDLL(str(find_cudnn().library))), set()
    query = cudnn.CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, cudnn.CUDNN_TYPE_NUMERICAL_NOTE, 16
    for index in range(12):
        try:
            engine = finalized("ENGINE", ENGINE_OPERATION_GRAPH=part(graph), ENGINE_GLOBAL_INDEX=longs(index))
        except (cudnn.NotSupportedError, cudnn.ArchMismatchError):
            continue
        ours, theirs, count = (ctypes.c_int * 16)(), (ctypes.c_int * 16)(), ctypes.c_int64()
        assert direct.cudnnBackendGetAttribute(engine, *query, ctypes.byref(count), theirs) == 0
        known = [note for note in theirs[: count.value] if note < cudnn.CUDNN_NUMERICAL_NOTE_TYPE_COUNT]
        assert ours[: cudnn.cudnnBackendGetAttribute(engine, *query, ours)] == known
        hidden |= set(theirs[: count.value]) - set(known)
    assert hidden
