"""Exact analysis of finite Markov chains."""

from mpt.chains.chain import Chain
from mpt.chains.spectrum import eigenvalues, spectral_gap

__all__ = ["Chain", "eigenvalues", "spectral_gap"]
