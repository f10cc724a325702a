"""Which cluster moves a batch makes, and how often at each rung: from the model, and from counts in the warm-up.

Local sweeps need a time of about ξ² to change a region of size ξ, and Wolff's clusters show how large that is.
The numbers here are fitted to the least time for a given error in the heat capacity: see docs/moves.md.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.models.base import Move, Rates, Replicas
from mpt.models.ising.clusters import BY_EXTENT, COUNTS
from mpt.models.ising.kernel import Kernel
from mpt.models.spins.rates import CLUSTERS, COST, FLIPPED, fixed_rates

_TRIAL_SHARE, _FIRST_RATE = 0.1, 0.25  # in the warm-up: of the sweeps' time, and before any count


def wolff(kernel: Kernel, replicas: Replicas) -> Move | None:
    asked, sites, flood, rungs = replicas.mix, len(kernel.position), kernel.flood, len(replicas.betas)
    updates, may_pay = int(asked.sweeps_per_round * sites * flood.update_cost(rungs)), flood.may_pay(rungs)
    # Only clusters can turn a loose part that has ordered, however small the system.
    forced, always = asked.clusters == "wolff", kernel.has_loose_parts
    counts = np.zeros((rungs, COUNTS), np.int64)
    if asked.clusters == "auto" and kernel.keeps_idle_moves and not kernel.orders:
        return flood.wolff(replicas, Rates(np.zeros(rungs), counts, for_controls=np.zeros(rungs)))
    if not (forced or (asked.clusters == "auto" and kernel.orders and (always or (asked.tuned and may_pay)))):
        return None
    choose = partial(_wolff_rates, flood.squares, sites, asked.sweeps_per_round, updates, forced)
    rates = Rates(choose(counts, False), counts, choose)
    if not forced and (always or flood.has_field):
        paid = np.zeros(len(counts))
        tune = partial(_with_paid, choose, paid, always) if asked.tuned else None
        rates = rates._replace(chosen=tune, for_controls=paid)
    return flood.wolff(replicas, rates)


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
    asked = replicas.mix.clusters == "swendsen-wang"
    return kernel.flood.swendsen_wang(replicas, fixed_rates(1.0, replicas)) if asked else None


def stiff_bonds(kernel: Kernel, replicas: Replicas) -> Move | None:
    if not (replicas.mix.clusters == "auto" and kernel.has_loose_parts):
        return None
    move = kernel.flood.stiff_bonds(replicas)
    if not move and kernel.keeps_idle_moves:
        return kernel.flood.swendsen_wang(replicas, fixed_rates(0.0, replicas))
    return move
