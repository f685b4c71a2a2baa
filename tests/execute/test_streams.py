"""On a GPU: streams, graph capture, threads, forks, and the libraries that need one."""

import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import gencore as gc

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu

DELAY_CYCLES = 100_000_000


def ones(*shape, dtype=torch.float16):
    return torch.ones(shape or (64, 64), dtype=dtype, device="cuda")


def fill_late(stream, tensor, value):
    """Enqueues a fill that is still pending when the caller goes on."""
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(DELAY_CYCLES)
        tensor.fill_(value)


@pytest.fixture
def side():
    return torch.cuda.Stream()


@pytest.mark.parametrize("named", ["current", "object", "handle"])
def test_a_call_follows_its_stream_and_does_not_wait(side, named):
    a, b = ones(), ones()
    stream = {"current": None, "object": side, "handle": side.cuda_stream}[named]
    for value in (1, 2):  # The first round loads the kernels and fills the allocator.
        result = None
        fill_late(side, a, value)
        with torch.cuda.stream(None if stream else side):
            result = gc.gemm(a, b, stream=stream)
    assert not side.query()
    side.synchronize()
    assert result.unique().tolist() == [128]


def test_a_first_call_with_workspace_can_be_captured_and_replayed():
    a, b = ones(48, 4096, dtype=torch.bfloat16), ones(4096, 40, dtype=torch.bfloat16)
    product = gc.jit(lambda a, b: gc.gemm(a, b, config=gc.Config(split_k=4)) * 3)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = product(a, b)
    larger = product(ones(96, 4096, dtype=torch.bfloat16), b)
    others = [ones(size) for size in (4096, 15360, 30720, 2**20)]
    for value in range(100):
        a.fill_(value % 8)
        graph.replay()
        assert result.unique().tolist() == [3 * 4096 * (value % 8)]
    assert larger.unique().tolist() == [3 * 4096]
    assert all(other.eq(1).all() for other in others)


def test_the_first_cuda_action_of_a_thread_may_be_a_launch():
    a, outs = ones(), [ones(), ones()]
    gc.gemm(a, a, out=outs[0])
    for out in outs:  # At known addresses, and at new ones.
        out.zero_()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(gc.gemm, a, a, out=out).result()
        assert out.unique().tolist() == [64]


def test_threads_share_a_plan_on_their_own_streams_and_leave_no_memory():
    plan = gc.plan(lambda a, b: gc.gemm(gc.gemm(a, b, out_dtype="float16"), b), ones(), ones())

    def work(value):
        with torch.cuda.stream(torch.cuda.Stream()):
            a, b = ones() * value, ones()
            results = [plan(a, b) for _ in range(200)]
            return torch.stack(results).unique().tolist()

    before = torch.cuda.memory_allocated()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [[4096 * value] for value in range(8)]
    assert torch.cuda.memory_allocated() <= before


def test_a_fork_works_before_the_first_launch_and_names_spawn_after(python):
    script = """
        import os, numpy as np, gencore as gc

        def multiply():
            try:
                print(gc.gemm(*[np.ones((64, 64), "float16")] * 2)[0, 0], flush=True)
            except gc.DeviceError as error:
                print("spawn" in str(error), flush=True)

        for _ in range(2):
            if os.fork() == 0:
                multiply()
                os._exit(0)
            os.wait()
            multiply()
    """
    assert python(script, GENCORE_DEVICE="").split() == ["64.0", "64.0", "True", "64.0"]


def test_a_dlpack_producer_on_another_stream_is_waited_for(side):
    a = ones()
    foreign = SimpleNamespace(__dlpack__=a.__dlpack__, __dlpack_device__=a.__dlpack_device__)
    for value in (1, 2):
        fill_late(side, a, value)
        with torch.cuda.stream(side):
            result = torch.from_dlpack(gc.gemm(foreign, foreign)).clone()
    side.synchronize()
    assert result.unique().tolist() == [256]


def test_a_foreign_array_is_held_until_its_launch_has_finished(side):
    class Interfaced:
        def __init__(self, tensor):
            interface = tensor.__cuda_array_interface__
            self.__cuda_array_interface__ = interface | {"version": 3, "stream": side.cuda_stream}

    a = ones()
    for value in (1, 2):
        foreign = Interfaced(a)
        fill_late(side, a, value)
        result = gc.gemm(foreign, foreign)
    alive = weakref.ref(foreign)
    del foreign
    assert alive() is not None
    assert torch.as_tensor(result, device="cuda").unique().tolist() == [256]
    for _ in range(1000):
        time.sleep(0.01 if alive() else 0)
    assert alive() is None


def test_cupy_arrays_use_cupys_stream_and_allocator(side):
    cupy = pytest.importorskip("cupy")
    tensor = ones()
    a = cupy.from_dlpack(tensor)
    fill_late(side, tensor, 2)
    named = gc.gemm(a, a, stream=side)
    stream = cupy.cuda.Stream(non_blocking=True)
    fill_late(torch.cuda.ExternalStream(stream.ptr), tensor, 3)
    with stream:
        current = gc.gemm(a, a)
    torch.cuda.synchronize()
    assert isinstance(current.data.mem, cupy.cuda.memory.PooledMemory)
    np.testing.assert_array_equal(
        [named.get(), current.get()], [[[256] * 64] * 64, [[576] * 64] * 64]
    )


def test_arrays_of_two_libraries_are_ordered(side):
    cupy = pytest.importorskip("cupy")
    tensor = ones()
    a = cupy.asarray(np.ones((64, 64), np.float16))
    for value in (1, 2):
        fill_late(side, tensor, value)
        with torch.cuda.stream(side):
            result = gc.gemm(a, tensor)
    assert (result.get() == 128).all()


def test_a_flipped_transposed_cupy_view_is_right_also_through_dlpack():
    cupy = pytest.importorskip("cupy")
    host = np.random.default_rng(0).integers(-3, 4, (64, 64)).astype(np.float32)
    a, expected = cupy.asarray(host)[::-1, ::-1].T, host[::-1, ::-1].T @ host[::-1, ::-1].T
    foreign = SimpleNamespace(__dlpack__=a.__dlpack__, __dlpack_device__=a.__dlpack_device__)
    np.testing.assert_array_equal(gc.gemm(a, a).get(), expected)
    np.testing.assert_array_equal(gc.gemm(a, foreign).get(), expected)


def test_jax_arrays_give_jax_arrays_and_are_never_written():
    jax = pytest.importorskip("jax")
    host = np.random.default_rng(0).integers(-2, 3, (64, 32)).astype(np.float32)
    a = jax.numpy.asarray(host.astype(jax.numpy.bfloat16))
    result = gc.jit(lambda a: (a + a).T)(a)
    assert isinstance(result, jax.Array)
    assert result.dtype == a.dtype
    np.testing.assert_array_equal(result + result, 4 * host.T)
    np.testing.assert_array_equal(gc.gemm(a, result), 2 * host @ host.T)
    with pytest.raises(gc.InvalidProblemError, match="out is read-only"):
        gc.relu(a, out=a)
    with pytest.raises(gc.InvalidProblemError, match=r"outside jax\.jit"):
        jax.jit(gc.relu)(a)


@pytest.mark.parametrize("library", ["torch", "cupy", "protocol"])
def test_running_out_of_gpu_memory_is_clear_and_the_next_call_works(library):
    def view(size):
        if library == "cupy":
            cupy = pytest.importorskip("cupy")
            return cupy.broadcast_to(cupy.from_dlpack(ones(1)), (size, size))
        x = ones(1).expand(size, size)
        if library == "protocol":
            return SimpleNamespace(__dlpack__=x.__dlpack__, __dlpack_device__=x.__dlpack_device__)
        return x

    with pytest.raises(gc.DeviceError, match="549,755,813,888 bytes"):
        gc.relu(view(2**19))
    assert torch.from_dlpack(gc.relu(view(64))).unique().tolist() == [1]


def test_a_result_that_jax_still_reads_is_not_reused():
    jax = pytest.importorskip("jax")
    x = jax.numpy.ones((2048, 2048), "float32")

    @jax.jit
    def read_late(y):
        busy = x
        for _ in range(40):
            busy = jax.numpy.tanh(busy @ x)
        return (y * busy).max()

    scale = gc.jit(lambda x, factor: x * factor)
    seen = [read_late(scale(x, float(factor))) for factor in range(2, 12)]
    np.testing.assert_allclose(seen, range(2, 12), rtol=1e-3)


def test_cupy_captures_a_call_into_a_graph():
    cupy = pytest.importorskip("cupy")
    tensor, stream = ones(), cupy.cuda.Stream(non_blocking=True)
    a = cupy.from_dlpack(tensor)
    with stream:
        stream.begin_capture()
        result = gc.gemm(a, a)
        graph = stream.end_capture()
    tensor.fill_(2)
    torch.cuda.synchronize()
    graph.launch(stream)
    stream.synchronize()
    assert (result.get() == 256).all()


def test_a_call_on_two_libraries_arrays_is_refused_in_a_capture_and_leaves_it_valid():
    cupy = pytest.importorskip("cupy")
    a, graph = ones(), torch.cuda.CUDAGraph()
    b = cupy.from_dlpack(a)
    gc.gemm(a, b)
    with torch.cuda.graph(graph):
        with pytest.raises(gc.UnsupportedError, match="cannot be captured"):
            gc.gemm(a, b)
        result = gc.gemm(a, a)
    graph.replay()
    assert result.unique().tolist() == [64]
