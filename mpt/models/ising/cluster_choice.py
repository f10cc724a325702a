"""Which cluster moves a batch makes, and how often at each rung: from the model, and from counts in the warm-up.

Local sweeps need a time of about ξ² to change a region of size ξ, and Wolff's clusters show how large that is.
The numbers here are fitted to the least time for a given error in the heat capacity: see docs/moves.md.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.models.base import Move, Rates, Replicas
from mpt.models.ising import graph_clusters
from mpt.models.ising.clusters import BY_EXTENT, CLUSTERS, COST, COUNTS, FLIPPED
from mpt.models.ising.general import LANES, GeneralKernel
from mpt.models.ising.kernel import Kernel
from mpt.models.ising.packed import PackedKernel
from mpt.models.ising.tile_clusters import tile_move

_LEAST_SQUARE = 165  # on a lattice too small for this ξ², they aren't even tried
_TRIAL_SHARE, _FIRST_RATE = 0.1, 0.25  # in the warm-up: of the sweeps' time, and before any count
_SMALL_GRAPH = 1000
_STIFF = 3  # times the temperature: such a bond's spins flip singly once in 400 tries
_EXTENTS = 1.5 * 2.0 ** np.arange(COUNTS - BY_EXTENT)


def wolff(kernel: Kernel, replicas: Replicas) -> Move | None:
    asked, sites = replicas.clusters, len(kernel.position)
    updates = asked.sweeps_per_round * sites
    if isinstance(kernel, PackedKernel):  # its extent is the cluster's size
        axes = len(kernel.packing.lattice.lengths)
        squares, may_pay = _EXTENTS ** (2 / axes) / axes, (sites / 4) ** (2 / axes) / axes > _LEAST_SQUARE
        has_field = bool(kernel.field)
    else:  # its extent is the number of steps from the first site
        dearer = LANES / min(len(replicas.betas), LANES)  # sweeps cost as much for one replica as for a vector of them
        squares, may_pay, updates = _EXTENTS**2 / 20, sites >= _SMALL_GRAPH / dearer, int(updates * dearer)
        assert isinstance(kernel, GeneralKernel)
        has_field = bool(kernel.spins.couplings.fields.any())
    # A user's graph may have ordered parts that only clusters can turn, whatever its size.
    forced, always = asked.kind == "wolff", kernel.has_any_weights
    if not (forced or (asked.kind == "auto" and kernel.orders and (always or (asked.tuned and may_pay)))):
        return None
    choose = partial(_wolff_rates, squares, sites, asked.sweeps_per_round, updates, forced)
    counts = np.zeros((len(replicas.betas), COUNTS), np.int64)
    rates = Rates(choose(counts, False), counts, choose)
    if not forced and (always or has_field):
        paid = np.zeros(len(counts))
        tune = partial(_with_paid, choose, paid, always) if asked.tuned else None
        rates = rates._replace(chosen=tune, for_controls=paid)
    if isinstance(kernel, PackedKernel):
        return tile_move(kernel, replicas, rates, every_site=False)
    assert isinstance(kernel, GeneralKernel)
    return graph_clusters.wolff_move(kernel, replicas, rates)


def _with_paid(choose: Callable[[Ints, bool], Floats], paid: Floats, always: bool, counts: Ints, final: bool) -> Floats:
    """Also note in `paid` the last rate that paid at each rung, and never go below it.

    Controls make only those clusters. A mere trial would free them from a state that the run then seldom or never sees.
    """
    paying = choose(counts, True)
    paid[paying > 0] = paying[paying > 0]
    return np.maximum(choose(counts, final and not always), paid)


def _wolff_rates(
    squares: Floats, sites: int, sweeps: int, updates: int, forced: bool, counts: Ints, final: bool
) -> Floats:
    """A round has this many sweeps, which cost as much as this many local updates.

    For n rounds, the squared relative error of the heat capacity is about (2 + 0.4 ξ²/sweeps)/n without clusters,
    and (2 + 0.02 ξ/f)/n if they flip a share f of the spins in each round.
    """
    spins, (clusters, cost, flipped) = counts[:, BY_EXTENT:], np.maximum(counts[:, [CLUSTERS, COST, FLIPPED]].T, 1)
    square = (spins * squares).sum(axis=1) / np.maximum(spins.sum(axis=1), 1)
    price = cost / flipped * sites / updates  # of f = 1, in rounds
    without, slowness = 2 + 0.4 * square / sweeps, 0.02 * np.sqrt(square)
    # The susceptibility gains more than that, so clusters win a near tie.
    pays = (without > 3) & ((np.sqrt(2) + np.sqrt(slowness * price)) ** 2 < 1.1 * without)
    least = np.minimum((1.0 if forced else 0.0 if final else _TRIAL_SHARE) / price, 1)
    share = np.maximum(np.sqrt(slowness / (2 * price)) * pays, least)
    # A few small clusters don't show that there are no huge ones, so a round makes at most a quarter of those seen.
    share = np.minimum(share, flipped / sites / 4)
    rates = np.where(
        counts[:, CLUSTERS] > 0, share * sites * clusters / flipped, max(forced, 0 if final else _FIRST_RATE)
    )
    if final:  # the best rate has one maximum along the ladder, so a dip comes from too few clusters counted
        rates = np.minimum(np.maximum.accumulate(rates), np.maximum.accumulate(rates[::-1])[::-1])
    return np.array([float(f"{rate:.2g}") for rate in rates])  # so that no last bit of a power matters


def swendsen_wang(kernel: Kernel, replicas: Replicas) -> Move | None:
    if replicas.clusters.kind != "swendsen-wang":
        return None
    if isinstance(kernel, PackedKernel):
        return tile_move(kernel, replicas, _fixed(1.0, replicas), every_site=True)
    assert isinstance(kernel, GeneralKernel)
    everyone = np.arange(len(kernel.position))
    return graph_clusters.swendsen_wang_move(kernel, replicas, _fixed(1.0, replicas), everyone, np.zeros(1))


def stiff_bonds(kernel: Kernel, replicas: Replicas) -> Move | None:
    """Clusters of the stiff bonds alone, which stay small even in a glass, where full clusters take in every spin."""
    if not (replicas.clusters.kind == "auto" and isinstance(kernel, GeneralKernel) and kernel.has_any_weights):
        return None
    couplings, temperatures = kernel.spins.couplings, 1 / replicas.betas
    strengths = abs(couplings.changes) / 2
    usual = np.median(strengths) if len(strengths) else 0.0
    # Tempering frees what is loose at the hottest rung, but slowly if it stands out from the rest.
    stiff = min(_STIFF * temperatures.max(), max(_STIFF * temperatures.min(), 10 * usual))
    firsts = np.unique(couplings.neighbours[strengths > stiff])
    if not len(firsts):
        return None
    # A level for each factor of four, so that stiff groups within stiff groups come free too.
    levels = stiff * 4.0 ** np.unique((np.frexp(strengths[strengths > stiff] / stiff)[1] - 1) // 2)
    updates = replicas.clusters.sweeps_per_round * len(kernel.position) + 2000  # a round has a fixed cost too
    rate = np.clip(updates / (5 * graph_clusters.SPIN_COST * len(firsts)), 1 / 16, 1)
    return graph_clusters.swendsen_wang_move(kernel, replicas, _fixed(rate, replicas), firsts, levels)


def _fixed(rate: float, replicas: Replicas) -> Rates:
    return Rates(np.full(len(replicas.betas), rate), np.zeros((len(replicas.betas), 0), np.int64))
