"""The absolute entropy against exact answers, as (estimate - exact) / error over 100 seeds a case.

The root mean square is 1 where noise makes the error, and less where the bound on the anchor does. The last
rows test that bound alone, with no noise: on the exact energies of random graphs, at every temperature it accepts.
"""

from pathlib import Path

import numpy as np
from scipy.special import logsumexp

import benchmarks.timing  # noqa: F401, which silences the ladders' warnings
import mpt
from mpt.analysis.anchor import bridged, judge
from mpt.models.base import InfiniteTemperature
from mpt.models.ising.cumulants import energy_cumulants

HEADERS = ("case", "values", "with an entropy", "with an error bar", "typical error", "rms", "worst")
POTTS = f"{Path(__file__).parents[1]}/inputs/potts.py:Potts"


def all_energies(weights):
    spins = 1.0 - 2 * (np.arange(2 ** len(weights))[:, None] >> np.arange(len(weights)) & 1)
    return ((spins @ np.triu(weights, 1)) * spins).sum(axis=1) + spins @ weights.diagonal()


def enumerated(energies, temperatures):
    """The entropy, the energy and its variance."""
    logs = -np.outer(1 / temperatures, energies)
    logs -= logsumexp(logs, axis=1, keepdims=True)
    shares = np.exp(logs)
    mean = shares @ energies
    return -(shares * logs).sum(axis=1), mean, (shares * (energies - mean[:, None]) ** 2).sum(axis=1)


def solved(result):
    temperatures = result.temperatures
    log_z, slope, _ = result.runs[0].header.input.model.exact().derivatives(1 / temperatures).T
    return log_z - slope / temperatures


def case(name, model, ladder, sweeps=10_000, answer=solved, **run):
    ladder = ladder if isinstance(ladder, dict) else {"temperatures": list(ladder)}
    return name, {"model": model, "ladder": ladder, "run": {"sweeps": sweeps, "warmup": 1000} | run}, answer


def square(size):
    return {"lattice": "square", "size": size}


def even(t_min, t_max, count):
    return 1 / np.linspace(1 / t_min, 1 / t_max, count)


def random_graph(seed, sites=12):
    random = np.random.default_rng(seed)
    bonds = np.triu(random.normal(size=(sites, sites)) * (random.random((sites, sites)) < 0.4), 1)
    return bonds + np.diag(random.normal(size=sites) * (seed % 5) / 3)


def graph_answer(result):
    return enumerated(all_energies(random_graph(2)), result.temperatures)[0]


def open_chain_answer(result):
    """Every sample of ±J bonds has this entropy, so the disorder hides no bias."""
    beta = 1 / result.temperatures
    return result.sites * np.log(2) + (result.sites - 1) * (np.log(np.cosh(beta)) - beta * np.tanh(beta))


def potts_answer(result):
    spins = (np.arange(3**9)[:, None] // 3 ** np.arange(9) % 3).reshape(-1, 3, 3)
    energies = -sum((spins == np.roll(spins, 1, axis)).sum(axis=(1, 2)) for axis in (1, 2))
    return enumerated(energies, result.temperatures)[0]


def counted_potts():
    """A model that states only its number of states."""
    from inputs.potts import Potts

    model = Potts(size=3)
    model.energy_cumulants = ()
    return model


def cases():
    chain, cei = {"lattice": "chain", "size": 200, "coupling": -1, "field": 0.7}, {"t_min": 0.1, "t_max": 10}
    campaign = {"lattice": "chain", "size": 40, "coupling": "bimodal", "boundary": "open", "samples": 100}
    return [
        *(case(f"square 16, to T = {top}", square(16), even(1.5, top, 12)) for top in (2.8, 3.4, 5, 10, 1000)),
        case("square 128, T = 3 to 5", square(128), even(3, 5, 20)),
        case("square 128, T = 5 alone", square(128), [5]),
        case("square 20, CEI from a frozen T = 0.1", square(20), cei | {"count": 21}),
        case("square 8, frozen to T = 0.6", square(8), [0.1, 0.3, 0.6, 1.7, 2.4, 4, 8]),
        *(case(f"square 16, {count} rungs with gaps", square(16), even(1.5, 6, count)) for count in (4, 5, 6)),
        *(case(f"square 16, {sweeps} sweeps", square(16), even(1.5, 6, 12), sweeps) for sweeps in (200, 1000)),
        case("square 48, too short at T_c", square(48), even(2.1, 6, 24), 3000, clusters="none"),
        case("square 16, a sweep a round", square(16), even(1.5, 100, 14), 3000, sweeps_per_round=1),
        case("square 8, simulated tempering", square(8), even(1.5, 6, 8), 40_000, method="simulated-tempering"),
        case("antiferromagnetic chain in a field", chain, even(0.4, 8, 14)),
        case("a graph with fields", {"graph": random_graph(2), "sign": 1}, even(0.3, 8, 8), answer=graph_answer),
        case("a campaign of 100 short samples", campaign, even(0.6, 5, 7), 2000, open_chain_answer),
        case("Potts, two cumulants", {"kind": POTTS, "size": 3}, even(0.5, 5, 6), answer=potts_answer),
        *(
            case(f"Potts, none, to T = {top}", counted_potts(), even(0.5, top, 6), answer=potts_answer)
            for top in (1, 4)
        ),
    ]


def row(name, deviations, errors):
    known = np.isfinite(errors)
    scaled = abs(deviations[known]) / errors[known]
    figures = (np.median(errors[known]), np.sqrt(np.mean(scaled**2)), scaled.max()) if known.any() else ()
    return name, len(errors), np.isfinite(deviations).sum(), known.sum(), *figures


def sampled(name, values, answer, seeds):
    """At the rungs, and halfway between those that overlap."""
    found = []
    for seed in range(seeds):
        result = mpt.run(values | {"seed": seed}, output=False)
        ladder = result.temperatures
        between = (np.roll(ladder, 1) + ladder)[min(1, len(ladder) - 1) :] / 2
        both = result if result.samples else result.at([*ladder, *between[result.reweighter.supports(between)]])
        found.append([both["entropy"].mean - answer(both) / result.sites, both["entropy"].error])
    return row(name, *np.concatenate(found, axis=1))


def noiseless(order, graphs):
    found, temperatures = [], np.geomspace(0.3, 20, 200)
    for seed in range(graphs):
        weights = random_graph(seed)
        edges = np.argwhere(np.triu(weights, 1))
        cumulants = energy_cumulants(len(weights), edges, -weights[*edges.T], -weights.diagonal())
        known = InfiniteTemperature(len(weights) * np.log(2), cumulants[:order])
        entropy, energy, variance = enumerated(all_energies(weights), temperatures)
        readings = bridged(known, temperatures, energy, variance)
        bounds = np.array([judge(known, *each, np.inf).bound for each in zip(readings, temperatures, strict=True)])
        found.append([readings[:, 0] - entropy + 0 * bounds, bounds])
    return row(f"the bound alone, {order} cumulants", *np.concatenate(found, axis=1) / 12)


def rows(seeds=100):
    return [sampled(*each, seeds) for each in cases()] + [noiseless(order, 3 * seeds) for order in (2, 3, 4)]
