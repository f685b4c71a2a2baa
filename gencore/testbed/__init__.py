"""Runs kernels against the host reference: one function with `check`, or instances by cases."""

from gencore.testbed.cases import Case, sweep
from gencore.testbed.checking import check
from gencore.testbed.trial import Outcome, run_case
from gencore.tuning.specimen import Verdict

__all__ = ["Case", "Outcome", "Verdict", "check", "run_case", "sweep"]
