"""Which moves vector spins make on top of their sweeps, and how often. docs/vector-spins.md has the measurements."""

from functools import partial

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.lattices.lattice import Lattice
from mpt.models.base import Move, Rates
from mpt.models.spins.rates import CLUSTERS, FLIPPED, fixed_rates
from mpt.models.vector.batch import VectorBatch
from mpt.models.vector.clusters import cluster_move
from mpt.models.vector.moves import over_relaxation
from mpt.models.vector.sample import Sample


def more_moves(
    batch: VectorBatch, sample: Sample, mirrors: list[Floats], lattice: Lattice | None, loose: bool
) -> dict[str, Move]:
    """`loose` says whether the sample is unfrustrated, and has parts that can turn alone."""
    replicas, moves = batch.replicas, {}
    mix, sites = replicas.mix, len(batch.layout.order)
    relaxations = _relaxations(lattice) if mix.overrelaxation == "auto" else int(mix.overrelaxation)
    if relaxations:
        rates = fixed_rates(float(relaxations * mix.sweeps_per_round), replicas)
        moves["overrelaxation"] = over_relaxation(batch.terms, batch.held, replicas, rates)
    kind = mix.clusters.replace("auto", "wolff" if loose else "none").replace("-", "_")
    if kind != "none" and mirrors:
        counts, share = np.zeros((len(replicas.betas), FLIPPED + 1), np.int64), 0.25 if mix.clusters == "auto" else 1.0
        rates = Rates(np.ones(len(counts)), counts, partial(_wolff_rates, share * sites) if kind == "wolff" else None)
        couplings = np.array([sample.by_bond(len(batch.layout.edges), _along(sample, each)) for each in mirrors])
        moves[kind] = cluster_move(batch.layout, batch.held, mirrors, couplings, replicas, rates, kind != "wolff")
    return moves


def _relaxations(lattice: Lattice | None) -> int:
    """For each local sweep. They carry spin waves a few sites a sweep, and the longest waves are the slowest.

    In a plane those hold little of the heat capacity, so fewer pay.
    """
    if not lattice:
        return 1
    axes = max(sum(length > 2 for length in lattice.lengths), 1)
    return int(np.clip(max(lattice.lengths) * lattice.basis ** (1 / axes) // (8 if axes > 2 else 40), 1, 16))


def _along(sample: Sample, mirror: Floats) -> Floats | float:
    """What each kind's matrix is in the mirror's space."""
    return 1.0 if sample.matrices is None else (sample.matrices * mirror).sum((1, 2)) / mirror.trace()


def _wolff_rates(spins: float, counts: Ints, final: bool) -> Floats:
    """To flip this many spins in a round. A few small clusters don't show that there are no huge ones."""
    clusters, flipped = np.maximum(counts[:, [CLUSTERS, FLIPPED]].T, 1)
    return np.array([float(f"{rate:.2g}") for rate in np.minimum(spins * clusters / flipped, 1 + clusters / 4)])
