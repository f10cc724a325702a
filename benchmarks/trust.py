"""Error bars against exact answers, 20 seeds a case, with local moves only and then with the default clusters.

Under a clean verdict no value may be over 5 errors off, and at most 2% of all values that keep an error
bar may be over 4 off. Of the easy cases' seeds, 95% must keep a clean verdict and every error bar.
"""

import math
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import benchmarks.timing  # noqa: F401, which silences the ladders' warnings
import mpt
from mpt.models.ising import exact

HEADERS = ("case", "clean seeds", "worst if clean", "values", "with error bars", "over 4 errors off", "worst")
SEEDS = range(1, 21)
CRITICAL = 2 / math.log(1 + 2**0.5)
CRITICAL_BINDER = 0.61069  # Kamieniarz and Blöte; finite sizes from 128 differ by under 1e-4
POTTS = f"{Path(__file__).parents[1]}/inputs/potts.py:Potts"


def square(size, temperatures, sweeps):
    def answers(temperatures):
        thermo = exact.square((size, size), 1.0)
        binder = np.where((temperatures == round(CRITICAL, 9)) & (size >= 128), CRITICAL_BINDER, np.nan)
        per_site = {name: getattr(thermo, name)(temperatures) / size**2 for name in ("energy", "heat_capacity")}
        return per_site | {"binder": binder}

    ladder = temperatures if isinstance(temperatures, dict) else {"temperatures": temperatures}
    shown = "CEI" if isinstance(temperatures, dict) else f"{len(temperatures)} rung(s) from {temperatures[0]:.4g}"
    values = {"model": {"lattice": "square", "size": size}, "ladder": ladder, "run": {"sweeps": sweeps}}
    return f"square {size}, {shown}, {sweeps:.0e} sweeps", lambda seed: (values, answers)


def enumerated(weights, temperatures):
    spins = 1.0 - 2 * (np.arange(2 ** len(weights))[:, None] >> np.arange(len(weights)) & 1)
    energy = ((spins @ np.triu(weights, 1)) * spins).sum(axis=1) + spins @ weights.diagonal()
    shares = np.exp(-np.outer(1 / temperatures, energy - energy.min()))
    shares /= shares.sum(axis=1, keepdims=True)
    m, mean = spins.mean(axis=1), shares @ energy
    variance = (shares * (energy - mean[:, None]) ** 2).sum(axis=1)
    return {
        "energy": mean / len(weights),
        "heat_capacity": variance / temperatures**2 / len(weights),
        "magnetization": shares @ m,
        "abs_magnetization": shares @ abs(m),
        "magnetization_squared": shares @ m**2,
    }


def chain(stiffness, field, ladder):
    """Twelve spins with random bonds of ±1, two of which are `stiffness` times as strong."""

    def case(seed):
        random = np.random.default_rng(seed)
        bonds = random.choice([-1.0, 1.0], 11)
        bonds[random.choice(11, 2, replace=False)] *= stiffness
        weights = np.diag(bonds, 1) + np.diag(field * random.normal(size=12))
        values = {"model": {"graph": weights, "sign": 1}, "ladder": ladder, "run": {"sweeps": 200_000}}
        return values, partial(enumerated, weights)

    return f"bonds of {stiffness}{', fields' * bool(field)}, {'one rung' if len(ladder) == 1 else 'a ladder'}", case


def potts(size, temperatures, sweeps):
    """For q = 10 the two phases' energies at T_c are exact, and their weights are as q to 1 (Borgs and Kotecký).

    The phases' heat capacities of about 18 carry that to other temperatures, to about 0.005 a site.
    """

    def answers(temperatures):
        cold, hot, step = -1.664253, -0.968203, temperatures - 1 / math.log(1 + 10**0.5)
        odds = 10 * np.exp(-(size**2) * (hot - cold) * step / temperatures / (temperatures - step))
        return {"energy": (odds * cold + hot) / (odds + 1) + 18 * step}

    model = {"kind": POTTS, "q": 10, "size": size}
    values = {"model": model, "ladder": {"temperatures": temperatures}, "run": {"sweeps": sweeps, "warmup": 2000}}
    name = f"Potts {size}, q = 10, {len(temperatures)} rung(s) from {temperatures[0]}, {sweeps:.0e} sweeps"
    return name, lambda seed: (values, answers)


LADDER, LONE = {"method": "geometric", "t_min": 0.5, "t_max": 5, "count": 8}, {"temperatures": [3.0]}
HARD = [
    *(square(128, [CRITICAL], sweeps) for sweeps in (10_000, 30_000, 100_000, 300_000)),
    square(256, [CRITICAL], 100_000),
    square(512, [CRITICAL], 100_000),
    square(128, [2.25, 2.26, CRITICAL, 2.28, 2.29], 30_000),
    square(256, [2.26, CRITICAL, 2.28], 50_000),
    *(chain(stiffness, field, LADDER) for stiffness in (20, 30, 100) for field in (0, 1)),
    *(chain(stiffness, 1, LONE) for stiffness in (15, 100)),
    potts(32, [0.7, 0.7013, 0.7027, 0.704], 20_000),
    potts(32, [0.703], 20_000),
    potts(24, [0.699, 0.702, 0.705], 20_000),
]
EASY = [
    square(20, {"t_min": 0.1, "t_max": 10, "count": 21}, 50_000),
    square(16, [2.1, 2.2, 2.3, 2.4, 2.55], 20_000),
    square(16, [CRITICAL], 20_000),
    square(32, [2.2, 2.25, 2.3, 2.35], 50_000),
    square(32, [CRITICAL], 100_000),
    *(square(128, [temperature], 20_000) for temperature in (0.1, 1.5, 2.1, 3.0)),
    chain(1, 1, LADDER),
    chain(3, 0, LONE),
]


def deviations(result, answers):
    """In errors, at the rungs and halfway between them; NaN where there is no error bar."""
    ladder = result.temperatures
    between = (ladder[1:] + ladder[:-1]) / 2
    between = between[result.reweighter.supports(between)] if len(between) else between
    found = []
    for each in result, *([result.at(between)] if len(between) else []):
        for name, right in answers(each.temperatures).items():
            if name in each.observables:
                found += [(abs(each[name].mean - right) / (each[name].error + 1e-9))[np.isfinite(right)]]
    return np.concatenate(found)


def measure(name, case, clusters):
    found = []
    for seed in SEEDS:
        values, answers = case(seed)
        result = mpt.run(values | {"seed": seed, "run": values["run"] | {"clusters": clusters}}, output=False)
        found.append((not result.warnings, deviations(result, answers)))
    return name, found


def row(name, found):
    every = np.concatenate([values for _, values in found])
    clean = [values for is_clean, values in found if is_clean]
    worst = [np.fmax.reduce(values, initial=np.nan) for values in (np.concatenate([[], *clean]), every)]
    return (
        name,
        f"{len(clean)} of {len(found)}",
        worst[0],
        len(every),
        np.isfinite(every).sum(),
        (every > 4).sum(),
        worst[1],
    )


def rows():
    table = []
    for clusters, (title, panel) in product(("none", "auto"), (("hard", HARD), ("easy", EASY))):
        cases = [measure(*case, clusters) for case in panel]
        total = row(f"ALL {title} cases, clusters = {clusters}", [seed for _, found in cases for seed in found])
        table += [*(row(*case) for case in cases), total]
    return table
