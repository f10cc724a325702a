"""Exact analysis of finite Markov chains, and the chains of Krauth's lecture on simulated tempering.

A transition matrix has rows that sum to one, and may be dense, sparse or a `Chain`. States count from 0.
"""

from mpt.chains.chain import (
    Chain,
    has_detailed_balance,
    has_global_balance,
    is_aperiodic,
    is_irreducible,
    stationary_distribution,
)
from mpt.chains.cuts import Conductance, conductance
from mpt.chains.figure import plot
from mpt.chains.files import read_chain
from mpt.chains.lecture import tempering, v_shaped
from mpt.chains.mixing import distances, mixing_time, worst_mixing_time
from mpt.chains.sampler import sample_tempering
from mpt.chains.spectrum import eigenvalues, spectral_gap
from mpt.chains.summary import Summary, summarize
