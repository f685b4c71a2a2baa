"""Fits the cost model's constants to `tools/bench.py configs` results, and rewrites rates.py.

python tools/fit_costs.py RESULTS.csv...
"""

import ast
import dataclasses
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from benchmark.calls import lowering_of
from benchmark.results import read_results
from benchmark.rows import Row
from scipy.optimize import least_squares

from gencore.core.dtypes import dtype_of
from gencore.kernel.config import Config
from gencore.kernel.target import Target
from gencore.lower import multistage, rates, specialized
from gencore.lower.conv import direct, halo
from gencore.lower.problems import products_of
from gencore.lower.product import Product

Array = np.ndarray[Any, np.dtype[np.float64]]
NAMES = [field.name for field in dataclasses.fields(rates.RATES)]


class Contest(NamedTuple):
    """The measured configurations of one row."""

    estimators: list[Callable[[], float]]
    times_ns: Array

    def estimates_ns(self) -> Array:
        return np.array([estimate() for estimate in self.estimators])

    def loss(self) -> float:
        """The logarithm of the chosen configuration's time over the best."""
        return float(np.log(self.times_ns[self.estimates_ns().argmin()] / self.times_ns.min()))

    def residuals(self) -> Array:
        """Ranking errors among the configurations that matter, the level, and a smooth `loss`."""
        estimates, slowdowns = self.estimates_ns(), self.times_ns / self.times_ns.min()
        errors, merits = np.log(estimates / self.times_ns), estimates.min() / estimates
        weights = np.maximum(1 / slowdowns, merits) ** 3
        level = np.average(errors, weights=weights)
        loss = np.average(np.log(slowdowns), weights=merits**60)
        return np.append(weights * (errors - level), [level, 5 * loss])


def estimator(product: Product, config: Config, target: Target) -> Callable[[], float]:
    """Gives the estimate of a whole configuration, with RATES as they are at the time."""
    if config.kernel in ("multistage", "direct"):
        candidates = multistage.candidates if config.kernel == "multistage" else direct.candidates
        return lambda: next(candidates(product, config, target)).estimate_ns
    found = (
        halo.choices(product, config, target)
        if config.kernel == "halo"
        else specialized.choices(product, config, target, kernel_splits=config.kernel == "split")
    )
    return min((each.estimate_ns for each in found), key=lambda estimate: estimate())


def read_contests(path: Path) -> list[Contest]:
    """The times in one file."""
    measured: defaultdict[str, dict[Config, float]] = defaultdict(dict)
    for result in read_results(path):
        if result.config and result.gencore_us:
            fields = re.findall(r"(\w+)=(\(.*?\)|'.*?'|\d+)", result.config)
            config = Config(**{name: ast.literal_eval(value) for name, value in fields})
            measured[result.row][config] = 1000 * result.gencore_us
    contests = []
    for text, times_ns in measured.items():
        operation, dtype, sizes = text.split(" ", 2)
        problem, operands, epilogue, _, target = lowering_of(
            Row("", operation, dtype_of(dtype), sizes, "", None, 0)
        )
        product = products_of(problem, operands, epilogue)[0][0]
        estimators = [estimator(product, config, target) for config in times_ns]
        contests.append(Contest(estimators, np.array([*times_ns.values()])))
    return contests


def fit(contests: list[Contest]) -> None:
    """Leaves the best constants in RATES. Those that the data say little about stay put."""
    start = np.log([getattr(rates.RATES, name) for name in NAMES])

    def residuals(logarithms: Array) -> Array:
        vars(rates.RATES).update(zip(NAMES, np.exp(logarithms).tolist(), strict=True))
        return np.concatenate([0.5 * (logarithms - start), *(c.residuals() for c in contests)])

    residuals(least_squares(residuals, start, max_nfev=15).x)


def main(paths: list[str]) -> None:
    contests = [contest for path in paths for contest in read_contests(Path(path))]
    if not contests:
        sys.exit(f"There are no timings of a matrix kernel to fit.\n\n{__doc__}")
    before = np.mean([contest.loss() for contest in contests])
    fit(contests)
    after = np.mean([contest.loss() for contest in contests])
    print(f"Over {len(contests)} rows the choice was {np.expm1(before):.1%} slower than the best.")
    print(f"With the new constants it is {np.expm1(after):.1%}.")
    source = Path(rates.__file__)
    text = source.read_text()
    for name in NAMES:
        value = float(f"{getattr(rates.RATES, name):.3g}")
        text = re.sub(rf"(?m)^(    {name}: float = )\S+", rf"\g<1>{value:g}", text)
    source.write_text(text)


if __name__ == "__main__":
    main(sys.argv[1:])
