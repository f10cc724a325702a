"""Averages, errors, reweighting and diagnostics from run files. Needs neither MPI nor numba."""

from mpt.analysis.jackknife import Estimate
from mpt.analysis.loading import load
from mpt.analysis.result import Result

__all__ = ["Estimate", "Result", "load"]
