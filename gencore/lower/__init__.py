"""Problems to launches: an operation becomes matrix products, and a cost model picks kernels."""

from gencore.lower.pointwise import lower_pointwise
from gencore.lower.problems import configurations, lower_problem

__all__ = ["configurations", "lower_pointwise", "lower_problem"]
