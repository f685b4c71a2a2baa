"""Problems to launches: every operation becomes matrix products on one of two kernels."""

from gencore.lower.pointwise import lower_pointwise
from gencore.lower.problems import configurations, lower_problem

__all__ = ["configurations", "lower_pointwise", "lower_problem"]
