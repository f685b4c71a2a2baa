"""Faults planted in the real kernels are caught, by a report or by a wrong result."""

from dataclasses import replace

import numpy as np
import pytest

import gencore as gc
from gencore.emulator import Emulator

SPECIALIZED = gc.Config(kernel="specialized", threadblock=(128, 128, 64), stages=3, split_k=1)
MULTISTAGE = gc.Config(kernel="multistage", threadblock=(64, 64, 32), stages=3, split_k=1)
A, B = np.random.default_rng(0).integers(-2, 3, (2, 328, 328)).astype(np.float16)
PRODUCT = A.astype(np.float32) @ B.astype(np.float32)


class Saboteur(Emulator):
    """Redefines a primitive for the kernel's own code, or alters its tensor maps."""

    def __init__(self, macro="", alter=lambda tensor_map: tensor_map):
        super().__init__()
        self.macro, self.alter = macro, alter

    def load(self, kernel, source):
        if self.macro:
            plant = f"template <int = 0> void skip(...) {{}}\n#define {self.macro}\n"
            source = source.replace("struct Divisor {", plant + "struct Divisor {")
        super().load(kernel, source)

    def encoder(self, tensor_map):
        return super().encoder(self.alter(tensor_map))


@pytest.mark.parametrize("config", [SPECIALIZED, MULTISTAGE], ids=lambda config: config.kernel)
@pytest.mark.parametrize("completion", ["late", "early", "random"])
def test_an_intact_kernel_is_right_in_any_order_of_events(config, completion):
    for seed in range(3):
        device = Emulator(sm_count=seed + 1, seed=seed, completion=completion)
        np.testing.assert_array_equal(gc.gemm(A, B, config=config, device=device), PRODUCT)


@pytest.mark.parametrize(
    ("config", "macro", "report"),
    [
        (SPECIALIZED, "barrier_wait skip", "a wait is missing|more than its|exits while"),
        (SPECIALIZED, "barrier_wait(at, parity) barrier_wait(at, 0)", "Deadlock"),
        (SPECIALIZED, "barrier_wait(at, parity) barrier_wait(at, 1 ^ (parity))", "Deadlock|wait"),
        (SPECIALIZED, "wgmma_wait skip", "may still be reading"),
        (SPECIALIZED, "wgmma_fence skip", "wgmma_fence"),
        (SPECIALIZED, "tma_store_wait skip", "may still be reading"),
        (SPECIALIZED, "fence_async_proxy skip", "no fence_async_proxy"),
        (SPECIALIZED, "wait_for_earlier_kernels skip", "before wait_for_earlier_kernels"),
        (MULTISTAGE, "copy_async_wait skip", "may not have landed"),
        (MULTISTAGE, "sync_block skip", "a wait is missing"),
        (MULTISTAGE, "store_global_if(x, to, v) store_global_if(x, (s8*)(to) + 16, v)", "bounds"),
    ],
    ids=lambda value: getattr(value, "kernel", value),
)
def test_a_broken_protocol_is_reported(config, macro, report):
    with pytest.raises(gc.DeviceError, match=report):
        gc.gemm(A, B, config=config, device=Saboteur(macro))


def test_a_wrong_swizzle_gives_a_wrong_result():
    device = Saboteur(alter=lambda tensor_map: replace(tensor_map, swizzle_bytes=16))
    assert np.mean(gc.gemm(A, B, config=SPECIALIZED, device=device) != PRODUCT) > 0.5


def test_a_store_past_the_edge_is_reported_before_it_happens():
    def widen_output(tensor_map):
        view = tensor_map.view
        if 336 not in view.strides:
            return tensor_map
        return replace(tensor_map, view=replace(view, shape=(*view.shape[:-1], 336)))

    padded = np.zeros((328, 336), np.float16)
    with pytest.raises(gc.DeviceError, match="tma_store is out of bounds"):
        gc.gemm(A, B, out=padded[:, :328], config=SPECIALIZED, device=Saboteur(alter=widen_output))
    assert not padded[:, 328:].any()
