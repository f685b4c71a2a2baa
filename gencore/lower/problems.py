"""From a problem to its launches: the products, each kernel's candidates, and the best of them."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gencore.core.dtypes import FP8
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import View
from gencore.kernel.config import Config, KernelName
from gencore.kernel.launch import Launch
from gencore.kernel.target import Target
from gencore.lower import gemm, multistage, specialized
from gencore.lower.conv import direct, halo
from gencore.lower.conv.products import convolution_products
from gencore.lower.conv.reordering import through_channels_last
from gencore.lower.driver import can_reduce
from gencore.lower.pointwise import lower_pointwise
from gencore.lower.product import Candidate, Product
from gencore.lower.reduce import through_memory
from gencore.ops.convolution import Convolution
from gencore.ops.epilogue import Epilogue
from gencore.ops.gemm import Gemm
from gencore.ops.problem import Problem
from gencore.ops.rank import RankUpdate

_FP8_CAPABILITY = 89
_PRODUCTS: dict[type[Problem], Callable[[Any, tuple[View, View], Epilogue], Iterable[Product]]] = {
    Gemm: gemm.gemm_products,
    RankUpdate: gemm.rank_products,
    Convolution: convolution_products,
}
_KERNELS: dict[KernelName, Callable[[Product, Config, Target], Iterable[Candidate]]] = {
    "specialized": specialized.candidates,
    "split": specialized.splitting_candidates,
    "multistage": multistage.candidates,
    "halo": halo.candidates,
    "direct": direct.candidates,
}


def lower_problem(
    problem: Problem,
    operands: tuple[View, View],
    epilogue: Epilogue,
    config: Config,
    target: Target,
) -> list[Launch]:
    """The launches that the cost model expects to be fastest. Scratch memory is in new buffers."""
    if not problem.terms or not all(problem.shape):
        return lower_pointwise(epilogue, target)
    _check_types(problem, target)
    products, rest = products_of(problem, operands, epilogue)
    launches = [each for product in products for each in next(_ranked(product, config, target))]
    is_split = any(each.config and each.config.slices > 1 for each in launches)
    if not is_split and (reordered := through_channels_last(problem, epilogue)):
        with contextlib.suppress(UnsupportedError):  # Pinned stages may leave its epilogue no room.
            launches, rest = (
                lower_problem(problem, operands, reordered[0], config, target),
                reordered[1],
            )
    return launches + (lower_pointwise(rest, target) if rest else [])


def configurations(
    problem: Problem,
    operands: tuple[View, View],
    epilogue: Epilogue,
    config: Config,
    target: Target,
) -> list[Config]:
    """Every legal configuration that agrees with `config`, the most promising first."""
    if not problem.terms or not all(problem.shape):
        return []
    _check_types(problem, target)
    product = products_of(problem, operands, epilogue)[0][0]
    found = (
        next(each.config for each in launches if each.config)
        for launches in _ranked(product, config, target)
    )
    return list(dict.fromkeys(found))


def products_of(
    problem: Problem, operands: tuple[View, View], epilogue: Epilogue
) -> tuple[list[Product], Epilogue | None]:
    """The products, and the reductions that must follow them because they cannot do them."""
    products = list(_PRODUCTS[type(problem)](problem, operands, epilogue))
    if not epilogue.reductions or (len(products) == 1 and can_reduce(products[0])):
        return products, None
    storing, reducing = through_memory(epilogue)
    return list(_PRODUCTS[type(problem)](problem, operands, storing)), reducing


def _check_types(problem: Problem, target: Target) -> None:
    if problem.dtypes[0] in FP8 and target.capability < _FP8_CAPABILITY:
        raise UnsupportedError(
            f"{problem.dtypes[0]} needs sm_{_FP8_CAPABILITY} or later, not {target.arch}. "
            "Convert the operands to float16."
        )


def _ranked(product: Product, config: Config, target: Target) -> Iterator[list[Launch]]:
    """The legal candidates, best first. If there is none, raises the most telling refusal."""
    found: list[Candidate] = []
    refusals: list[UnsupportedError] = []
    for name, candidates in _KERNELS.items():
        if config.kernel in (None, name):
            try:
                found += candidates(product, config, target)
            except UnsupportedError as refusal:
                refusals.append(refusal)
    copies = [launch for copy in product.copies for launch in lower_pointwise(copy, target)]
    near_misses = []
    for candidate in sorted(found, key=lambda candidate: candidate.estimate_ns):
        try:
            launches = candidate.build()
        except UnsupportedError as refusal:
            near_misses.append(refusal)
        else:
            yield copies + launches
    if len(near_misses) == len(found):
        raise near_misses[0] if near_misses else UnsupportedError(" ".join(map(str, refusals)))
