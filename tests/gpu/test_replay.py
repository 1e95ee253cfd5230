"""Replay must give the bits of the direct call, whatever the program does around it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cudnn_shim as cudnn
from cudnn_harness.operations.common.device import Device
from cudnn_harness.operations.common.library import Library, int_array
from cudnn_harness.operations.rnn.case import Case
from cudnn_harness.operations.rnn.data import inputs_for
from cudnn_harness.operations.rnn.direct import DirectDriver
from cudnn_harness.operations.rnn.legacy import LegacyDriver
from cudnn_shim import core
from cudnn_shim.bindings.prototypes import RawApi
from tests.support import ROOT, cli, run

pytestmark = pytest.mark.gpu
PLAIN = Case("rnn/plain", "lstm", "float", (6,) * 4, 8, layers=2)
RAGGED = Case("rnn/ragged", "gru", "half", (6, 4, 4, 1), 8, layers=2, directions=2, dropout=0.25)
PADDED = Case("rnn/padded", "lstm", "float", (3, 6, 1, 4), 8, layout="padded")
WIDE = Case("rnn/wide", "gru", "float", (6,) * 32, 1024, 1024)  # cuBLAS does a memset at each step of this.


@pytest.fixture
def cupy():
    import cupy

    yield cupy
    cudnn.set_replay(False)


def driver_for(cupy, case, stream=None, kind=LegacyDriver):
    library = Library(RawApi(core.load(), core.PREFIX))
    library.handle, library.device = library.call("cudnnCreate", "handle"), Device(cupy, is_timed=False)
    driver = kind(library, case, inputs_for(case))
    driver.run()
    library.call("cudnnSetStream", streamId=stream and stream.ptr)
    return driver


def bits(results):
    return [array.tobytes() for array in results.values()]


def fresh(case, step):
    return {name: np.roll(array, step) for name, array in inputs_for(case).items()}


def same_on_and_off(program, least_replays):
    cudnn.set_replay(False)
    expected, before = program(), cudnn.replay_counts().replays
    cudnn.set_replay(True)
    assert program() == expected
    assert cudnn.replay_counts().replays - before >= least_replays
    return expected


@pytest.mark.parametrize("case", [PLAIN, RAGGED, PADDED], ids=lambda case: case.name)
def test_many_steps_with_fresh_data(cupy, case):
    def program():
        driver = driver_for(cupy, case)
        return [bits(driver.compute(fresh(case, step // 2))) for step in range(60)]

    steps = same_on_and_off(program, 200)
    assert steps[-1] != steps[-3]
    assert (steps[-1] != steps[-2]) == bool(case.dropout)


def test_a_graph_with_a_memset_at_every_step(cupy):
    def program():
        driver = driver_for(cupy, WIDE)
        return [bits(driver.compute(fresh(WIDE, step))) for step in range(5)]

    same_on_and_off(program, 6)


def test_memsets_that_become_kernels_write_the_same_bytes_in_the_same_order(tmp_path):
    native = ROOT / "shim" / "native"
    sources = [native / name for name in ("replay/memset_nodes.cpp", "replay/driver.cpp", "platform/linux.cpp")]
    run(
        "nvcc",
        "-std=c++17",
        f"-I{native}",
        Path(__file__).with_name("memset_nodes.cpp"),
        *sources,
        "-ldl",
        "-o",
        tmp_path / "memsets",
    )
    assert run(tmp_path / "memsets").stdout == "9 memsets became 3, with the same bytes\n"
    uncompiled = run(tmp_path / "memsets", env={"CUDA_DISABLE_PTX_JIT": 1, "CUDA_CACHE_DISABLE": 1})
    assert uncompiled.stdout == "9 memsets became 9, with the same bytes\n"


def test_a_change_to_any_descriptor_is_seen(cupy):
    case = Case("rnn/changed", "lstm", "float", (3, 6, 1, 4), 8, layers=2, layout="padded", dropout=0.25)

    def set_sequences(driver, lengths, fill):
        value = np.array([fill], "f4")
        for name in ("xDesc", "yDesc"):
            shape = {"maxSeqLength": 6, "batchSize": 4, "vectorSize": 8, "seqLengthArray": int_array(lengths)}
            padding = {"layout": 0, "paddingFill": value.ctypes.data}
            driver.call("cudnnSetRNNDataDescriptor", rnnDataDesc=driver.arguments[name], **shape, **padding)

    def program():
        driver, seen = driver_for(cupy, case), []
        for change in (
            lambda: None,
            lambda: set_sequences(driver, (6, 2, 2, 5), 0.25),
            lambda: set_sequences(driver, (6, 2, 2, 5), 7),
            lambda: driver.call("cudnnRNNSetClip", lclip=-0.1, rclip=0.1),
            lambda: driver.call("cudnnSetDropoutDescriptor", dropout=0.0, stateSizeInBytes=0, seed=0),
        ):
            change()
            seen += [bits(driver.compute(fresh(case, 0))) for _ in range(5)]
        return seen

    same_on_and_off(program, 30)


def test_new_descriptors_and_rotating_buffers_reuse_their_graphs(cupy):
    """A framework describes each call afresh, and its allocator hands out the same few buffers in turn."""
    inputs = [cupy.asarray(fresh(PLAIN, step)["x"]) for step in range(3)]
    outputs = [cupy.zeros((24, 8), "f4") for _ in range(4)]

    def program():
        driver, seen = driver_for(cupy, PLAIN), []
        for step in range(72):
            old = driver.arguments["rnnDesc"]
            driver.arguments |= {"rnnDesc": driver.library.create("RNN"), "x": inputs[step % 3].data.ptr}
            assert driver.arguments["rnnDesc"] != old
            driver.configure()
            driver.call("cudnnRNNForwardInference", y=outputs[step % 4].data.ptr)
            seen.append(outputs[step % 4].get().tobytes())
        return seen

    before = cudnn.replay_counts().captures
    same_on_and_off(program, 48)
    assert cudnn.replay_counts().captures - before <= 12


@pytest.mark.parametrize("case", [PLAIN, RAGGED, PADDED], ids=lambda case: case.name)
def test_the_v8_calls(cupy, case):
    def program():
        driver = driver_for(cupy, case, kind=DirectDriver)
        return [bits(driver.compute(fresh(case, step))) for step in range(12)]

    same_on_and_off(program, 36)


def test_two_graphs_from_one_handle_run_at_once_with_no_events(cupy):
    """cuBLAS splits each product of this shape, and so uses its scratch at every step."""
    case = replace(WIDE, lengths=(60,) * 32)

    def program():
        streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
        drivers = [driver_for(cupy, case) for _ in streams]
        for step, driver in enumerate(drivers):
            driver.compute(fresh(case, step))
            driver.library.handle = drivers[0].library.handle
        seen = []
        for _ in range(10):
            for driver, stream in list(zip(drivers, streams, strict=True)) * 10:
                driver.call("cudnnSetStream", streamId=stream.ptr)
                driver.forward(training=False)
            seen.append([driver.library.device.get("y").tobytes() for driver in drivers])
        return seen

    rounds = same_on_and_off(program, 190)
    assert rounds == rounds[:1] * 10
    assert rounds[0][0] != rounds[0][1]


def chain(cupy, driver, streams, steps=12):
    """Each step's input is made from the last one's output, with no wait on the host."""
    x, y = cupy.asarray(inputs_for(PLAIN)["x"]), cupy.zeros((24, 8), "f4")
    driver.arguments |= {"x": x.data.ptr, "y": y.data.ptr}
    done = cupy.cuda.get_current_stream().record()
    for step in range(steps):
        with streams[step % len(streams)] as stream:
            stream.wait_event(done)
            driver.call("cudnnSetStream", streamId=stream.ptr)
            driver.forward(training=False)
            cupy.add(y, step, out=x)
            done = stream.record()
    done.synchronize()
    return x.get().tobytes()


@pytest.mark.parametrize("kind", ["default", "per-thread", "two"])
def test_stream_order_is_kept(cupy, kind):
    Stream = cupy.cuda.Stream
    streams = {"default": [Stream.null], "per-thread": [Stream.ptds], "two": [Stream(non_blocking=True) for _ in "ab"]}
    same_on_and_off(lambda: chain(cupy, driver_for(cupy, PLAIN), streams[kind]), 8)


def test_several_threads_share_a_descriptor(cupy):
    def program():
        drivers = [driver_for(cupy, PLAIN) for _ in range(4)]
        for driver in drivers:
            driver.arguments["rnnDesc"] = drivers[0].arguments["rnnDesc"]
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda d: chain(cupy, d, [cupy.cuda.Stream(non_blocking=True)], 50), drivers))

    same_on_and_off(program, 150)


def test_inside_the_users_own_capture(cupy):
    def program():
        stream = cupy.cuda.Stream(non_blocking=True)
        driver = driver_for(cupy, PLAIN, stream)
        for _ in range(5):
            driver.train()
        stream.synchronize()
        stream.begin_capture()
        for _ in range(4):
            driver.train()
        graph = stream.end_capture()
        driver.upload(fresh(PLAIN, 1))
        cupy.cuda.runtime.deviceSynchronize()
        graph.launch(stream)
        return [driver.library.device.get(name).tobytes() for name in ("y", "dx", "dw")]

    same_on_and_off(program, 6)


@pytest.fixture(scope="module")
def surroundings(tmp_path_factory):
    program, flags = tmp_path_factory.mktemp("surroundings") / "program", cli("flags").stdout.split()
    run("nvcc", "-std=c++17", "-w", Path(__file__).with_name("surroundings.cpp"), "-o", program, *flags, "-ldl")
    return program


@pytest.mark.parametrize(
    ("scenario", "captures"), [("synchronising", 60), ("capturing", 3), ("reset", 6), ("own-context", 0)]
)
def test_the_rest_of_the_program_is_not_disturbed(surroundings, drop_in, scenario, captures):
    done = run(surroundings, drop_in / "libcudnn.so.8", scenario, env={"CUDNN_COMPAT_LOG": 1})
    assert done.stderr.count("replay: captured") == captures


def test_calls_that_never_repeat_are_not_captured(cupy):
    driver, x = driver_for(cupy, PLAIN), cupy.zeros(1 << 16, "f4")
    cudnn.set_replay(True)
    before = cudnn.replay_counts()
    for step in range(200):
        driver.call("cudnnRNNForwardInference", x=x.data.ptr + 256 * step)
    assert cudnn.replay_counts() == before


def test_memory_stays_flat_over_100_000_changing_calls(cupy):
    drivers = [driver_for(cupy, Case("rnn/small", "gru", "float", (1 + n % 3,) * (1 + n // 3), 8)) for n in range(12)]
    x = cupy.zeros(1 << 20, "f4")
    cudnn.set_replay(True)

    def used_after(groups):
        for group in groups:
            driver = drivers[group % len(drivers)]
            call = driver.library.prepared(
                "cudnnRNNForwardInference", driver.arguments | {"x": x.data.ptr + 256 * group}
            )
            for _ in range(10):
                call()
        cupy.cuda.runtime.deviceSynchronize()
        return np.array(
            [int(Path("/proc/self/statm").read_text().split()[1]) * 4096, -cupy.cuda.runtime.memGetInfo()[0]]
        )

    warm, captures = used_after(range(1000)), cudnn.replay_counts().captures
    growth = used_after(range(1000, 11_000)) - warm
    print("growth in bytes, host and GPU:", growth, cudnn.replay_counts())
    assert cudnn.replay_counts().captures - captures > 5000
    assert cudnn.replay_counts().graphs <= 256
    assert (growth <= 4 << 20).all()
