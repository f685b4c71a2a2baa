"""The GPU's side of a call, against a fake driver with two GPUs whose memory is the host's."""

import ctypes
import functools
import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.bindings import driver as cuda

import gencore as gc
from gencore.emulator import Emulator
from gencore.runtime import driver, gpu, nvrtc, streams
from gencore.runtime.arrays import Array

OK = cuda.CUresult.CUDA_SUCCESS
CAPTURE = cuda.CUstreamCaptureStatus
FIRST_CONTEXT = 100


class FakeDriver:
    """Logs launches and waits. Its methods named cu... replace the driver's."""

    def __init__(self):
        self.thread, self.log, self.memory, self.events = threading.local(), [], {}, []
        self.version, self.capability, self.free_bytes = 13000, 8, 2**20
        self.captures = {}

    @property
    def contexts(self):
        return vars(self.thread).setdefault("contexts", [0])

    def cuLaunchKernelEx(self, config, *_):
        self.log.append(("launch", self.contexts[-1] - FIRST_CONTEXT, int(config.hStream)))
        return (OK,)

    def cuDriverGetVersion(self):
        return OK, self.version

    def cuDeviceGetAttribute(self, which, _):
        values = {"MAJOR": self.capability, "MINOR": 0, "COUNT": 3, "OPTIN": 166_912}
        return OK, values[which.name.rpartition("_")[2]]

    def cuCtxGetCurrent(self):
        return OK, cuda.CUcontext(self.contexts[-1])

    def cuCtxGetDevice(self):
        return not self.contexts[-1], self.contexts[-1] - FIRST_CONTEXT

    def cuCtxPushCurrent(self, context):
        return OK, self.contexts.append(int(context))

    def cuCtxPopCurrent(self):
        return OK, self.contexts.pop()

    def cuMemAllocFromPoolAsync(self, size_bytes, *_):
        if size_bytes > self.free_bytes:
            return cuda.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
        block = np.full(size_bytes, 0xFF, np.uint8)
        self.memory[block.ctypes.data] = block
        return OK, block.ctypes.data

    def cuMemFreeAsync(self, address, _):
        return OK, self.memory.pop(address)

    def cuMemcpyHtoDAsync(self, to, source, size_bytes, _):
        return OK, ctypes.memmove(to, source, size_bytes)

    cuMemcpyDtoHAsync = cuMemcpyHtoDAsync

    def cuStreamIsCapturing(self, stream):
        return self.captures.get(stream, (OK, CAPTURE.CU_STREAM_CAPTURE_STATUS_NONE))

    def cuEventCreate(self, _):
        return OK, []

    def cuEventRecord(self, event, stream):
        return OK, event.append(stream)

    def cuStreamWaitEvent(self, stream, event, _):
        return OK, self.log.append((stream, "waits for", *event))


ANSWERS = {
    "cuInit": lambda _: (OK,),
    "cuDeviceGetCount": lambda: (OK, 2),
    "cuDeviceGet": lambda ordinal: (OK, ordinal),
    "cuDeviceGetName": lambda *_: (OK, b"Fake\0"),
    "cuDevicePrimaryCtxRetain": lambda ordinal: (OK, cuda.CUcontext(FIRST_CONTEXT + ordinal)),
    **dict.fromkeys(
        [
            *("cuModuleLoadData", "cuModuleGetFunction", "cuFuncSetAttribute"),
            *("cuMemPoolCreate", "cuMemPoolSetAttribute", "cuStreamSynchronize"),
            *("cuEventDestroy", "cuEventSynchronize", "cuThreadExchangeStreamCaptureMode"),
        ],
        lambda *_: (OK, 1),
    ),
}


@pytest.fixture
def fake(monkeypatch):
    fake = FakeDriver()
    methods = {name: getattr(fake, name) for name in dir(fake) if name.startswith("cu")}
    for name, function in (ANSWERS | methods).items():
        monkeypatch.setattr(cuda, name, function)
    for module, name in ((driver, "_starting_process"), (gpu, "gpu"), (streams, "_waiter")):
        monkeypatch.setattr(module, name, functools.cache(getattr(module, name).__wrapped__))
    monkeypatch.delenv("GENCORE_DEVICE", raising=False)
    yield fake
    streams._waiter().shutdown()


@pytest.fixture
def add(fake):
    """A function of its own, so that no call on a fake GPU outlives the test."""
    return gc.jit(lambda x, y: x + y)


def on_gpu(ordinal, address=4096):
    return Array.of(gc.TensorSpec((64,), "float32"), address, ordinal)


class Interfaced:
    def __init__(self, **fields):
        usual = {"version": 3, "shape": (64,), "typestr": "<f4", "data": (4096, False)}
        self.__cuda_array_interface__ = usual | fields


def test_a_call_runs_on_the_gpu_of_its_arrays_and_leaves_the_current_one(fake, add):
    fake.contexts.append(FIRST_CONTEXT)
    assert add(on_gpu(1), on_gpu(1)).ordinal == 1
    assert add(on_gpu(0), on_gpu(0)).ordinal == 0
    assert fake.log == [("launch", 1, 0), ("launch", 0, 0)]
    assert fake.contexts == [0, FIRST_CONTEXT]


def test_host_arrays_go_to_the_named_gpu_or_else_the_current_one(fake, add):
    x = np.ones(64, np.float32)
    add(x, x)
    add(x, x, device="cuda:1")
    fake.contexts.append(FIRST_CONTEXT + 1)
    add(x, x)
    assert [ordinal for _, ordinal, _ in fake.log] == [0, 1, 1]
    assert not fake.memory


def test_a_thread_without_a_context_can_launch(fake, add):
    add(on_gpu(1), on_gpu(1))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(add, on_gpu(1), on_gpu(1)).result()
    assert fake.log == [("launch", 1, 0)] * 2


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (on_gpu(0), {}, "x is on GPU 1, and y is on GPU 0"),
        (np.ones(64, np.float32), {}, "x is on GPU 1, and y is in host memory"),
        (on_gpu(1), {"out": on_gpu(0, 8192)}, "out is on GPU 0"),
        (on_gpu(1), {"device": 0}, "x is on GPU 1, but the device is GPU 0"),
        (on_gpu(1), {"device": "emulator"}, "takes arrays in host memory"),
        (on_gpu(1), {"device": 2}, "no GPU 2: this process sees 2"),
        (on_gpu(1), {"device": "cpu"}, "'cpu' is not a device"),
        (on_gpu(1), {"device": ["cuda"]}, "is not a device"),
    ],
)
def test_devices_that_disagree_are_refused(fake, add, y, options, message):
    with pytest.raises(gc.Error, match=message):
        add(on_gpu(1), y, **options)
    assert not fake.log


def test_a_plan_for_another_architecture_is_refused(add):
    plan = gc.plan(add, on_gpu(0), on_gpu(0), arch="sm_90a")
    with pytest.raises(gc.UnsupportedError, match=r"for sm_90a, but GPU 0 \(Fake\) is sm_80"):
        plan(on_gpu(0), on_gpu(0))


def test_an_nvrtc_ahead_of_the_driver_is_named_with_it(fake, add):
    fake.version = 12080
    with pytest.raises(
        gc.DeviceError, match=r"NVRTC {}\.{} .* CUDA 12\.8".format(*nvrtc.version())
    ):
        add(on_gpu(0), on_gpu(0))


def test_an_old_gpu_is_refused(fake, add):
    fake.capability = 7
    with pytest.raises(gc.UnsupportedError, match=r"capability 7\.0.*8\.0"):
        add(on_gpu(0), on_gpu(0))


def test_without_a_gpu_the_error_names_the_emulator(monkeypatch, add):
    monkeypatch.setattr(cuda, "cuInit", lambda _: (cuda.CUresult.CUDA_ERROR_NO_DEVICE,))
    assert driver.gpu_count() == 0
    with pytest.raises(gc.DeviceError, match=r'NO_DEVICE.*device="emulator"'):
        add(np.ones(4), np.ones(4))


def test_a_call_works_after_the_pool_ran_out(fake, add):
    fake.free_bytes = 255
    with pytest.raises(gc.DeviceError, match=r"256 bytes on GPU 0.*OUT_OF_MEMORY.*Free GPU memory"):
        add(on_gpu(0), on_gpu(0))
    fake.free_bytes = 256
    add(on_gpu(0), on_gpu(0))
    assert fake.log == [("launch", 0, 0)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_after_a_launch_is_told_to_spawn(fake, add):
    fake.contexts.append(FIRST_CONTEXT)
    add(on_gpu(0), on_gpu(0))
    if (child := os.fork()) == 0:
        try:
            add(on_gpu(0), on_gpu(0))
        except gc.DeviceError as error:
            os._exit("spawn" not in str(error))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_producers_stream_is_waited_for_and_then_waits(fake, add, monkeypatch):
    monkeypatch.setattr(cuda, "cuPointerGetAttribute", lambda *_: (OK, 1))
    result = add(Interfaced(stream=77), Interfaced())
    result.__dlpack__(stream=88)
    result.__dlpack__(stream=-1)
    assert result.__dlpack_device__() == (2, 1)
    assert fake.log == [
        (0, "waits for", 77),
        ("launch", 1, 0),
        (77, "waits for", 0),
        (88, "waits for", 0),
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"stream": 0}, "stream 0"),
        ({"mask": object()}, "mask"),
        ({"data": (64, True)}, "read-only"),
    ],
)
def test_the_cuda_array_interface_is_held_to_its_specification(add, monkeypatch, fields, message):
    monkeypatch.setattr(cuda, "cuPointerGetAttribute", lambda *_: (OK, 0))
    with pytest.raises(gc.InvalidProblemError, match=message):
        add(Interfaced(), Interfaced(), out=Interfaced(**fields))


@pytest.mark.parametrize(
    ("x", "stream", "captures"),
    [
        (on_gpu(0), 77, {77: (OK, CAPTURE.CU_STREAM_CAPTURE_STATUS_ACTIVE)}),
        (np.ones(64, np.float32), 77, {77: (OK, CAPTURE.CU_STREAM_CAPTURE_STATUS_ACTIVE)}),
        (Interfaced(stream=77), None, {77: (OK, CAPTURE.CU_STREAM_CAPTURE_STATUS_ACTIVE)}),
        (on_gpu(0), None, {0: (cuda.CUresult.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, None)}),
    ],
    ids=["named", "host arrays", "the array's", "implicit"],
)
def test_a_call_that_waits_is_refused_in_a_capture(fake, add, monkeypatch, x, stream, captures):
    monkeypatch.setattr(cuda, "cuPointerGetAttribute", lambda *_: (OK, 0))
    fake.captures = captures
    with pytest.raises(gc.UnsupportedError, match="cannot be captured"):
        add(x, x, stream=stream)
    assert not fake.log
    fake.captures = {}
    add(x, x, stream=stream)
    assert ("launch", 0, stream or 0) in fake.log


class EmulatedGpu(Emulator):
    ordinal = 0

    def call(self, function, *arguments):
        return function(*arguments)


def test_host_arrays_travel_there_and_back_and_gaps_stay(fake, add):
    x = np.arange(200, dtype=np.float32)[129:1:-2]
    whole = np.full(200, -1, np.float32)
    expected = whole.copy()
    expected[1:129:2] = x + x
    add(x, x, out=whole[1:129:2], device=EmulatedGpu())
    np.testing.assert_array_equal(whole, expected)
    np.testing.assert_array_equal(add(x, x, device=EmulatedGpu()), x + x)


def test_host_arrays_that_overlap_are_refused_though_their_copies_would_not(fake, add):
    x = np.ones(256, np.float32)
    add(x[:64], x[:64], out=x[128:192])
    with pytest.raises(gc.InvalidProblemError, match="out overlaps x"):
        add(x[:64], x[:64], out=x[32:96])
    assert len(fake.log) == 1


def test_operands_live_until_their_launches_have_finished(fake, add, monkeypatch):
    waiting, finished = threading.Event(), threading.Event()
    monkeypatch.setattr(cuda, "cuPointerGetAttribute", lambda *_: (OK, 0))
    monkeypatch.setattr(cuda, "cuEventSynchronize", lambda _: (OK, waiting.set(), finished.wait(9)))
    operands = [Interfaced() for _ in range(3)]
    alive = weakref.WeakSet(operands)
    while operands:
        add(operands.pop(), on_gpu(0))
        assert waiting.wait(9)
    assert len(alive) == 3
    finished.set()
    streams._waiter().shutdown()
    assert not alive
