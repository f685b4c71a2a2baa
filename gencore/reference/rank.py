"""Rank-k and rank-2k updates."""

from gencore.ops.rank import RankUpdate
from gencore.reference.gemm import matmul
from gencore.reference.rounding import Array


def rank_update(problem: RankUpdate, a: Array, b: Array) -> Array:
    """Both triangles of `a @ b'`, plus `b @ a'` if the update is two-sided."""

    def prime(x: Array) -> Array:
        return x.conj().mT if problem.hermitian else x.mT

    first = matmul(prime(a), b) if problem.trans else matmul(a, prime(b))
    return first + prime(first) if problem.two_sided else first
