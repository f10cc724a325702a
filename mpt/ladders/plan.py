"""From the `[ladder]` table to a ladder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.ladders import balancing, pilot
from mpt.ladders.curve import Curve, from_function
from mpt.ladders.other_paths import IsothermalSpec, PowerSpec
from mpt.ladders.path import Path, Temperature
from mpt.ladders.pilot import PilotRequest, PilotResult, Pilots
from mpt.ladders.spacing import fewest_rungs, place, rounded
from mpt.ladders.spec import LadderSpec, LadderTable
from mpt.ladders.table import table_curve

_BOTTLENECK = 0.1  # A lower acceptance earns a warning.
_HEALTHY = 0.25
_TEMPERATURE = Temperature()
_NO_SCALE = "needs the whole system's heat capacity: give the table's units and scale"


@dataclass(frozen=True)
class Thermo:
    """A model's exact thermodynamics, for the whole system, at a temperature or an array of them."""

    # ln Z and its first two derivatives in β, as columns, for a flat array of β.
    derivatives: Callable[[Floats], Floats]

    def log_z(self, temperatures: ArrayLike) -> Floats:
        return self._derivative(0, temperatures)

    def energy(self, temperatures: ArrayLike) -> Floats:
        return -self._derivative(1, temperatures)

    def heat_capacity(self, temperatures: ArrayLike) -> Floats:
        beta = 1 / np.asarray(temperatures, np.float64)
        return np.maximum(beta**2 * self._derivative(2, temperatures), 0.0)

    def _derivative(self, order: int, temperatures: ArrayLike) -> Floats:
        beta = 1 / np.asarray(temperatures, np.float64)
        return self.derivatives(beta.ravel())[:, order].reshape(beta.shape)


@dataclass(frozen=True)
class LadderSystem:
    """What a ladder needs to know of a model. `pilot_sites` differs from `sites` under `pilot_size`."""

    sites: int
    exact: Thermo | None
    onsager: Thermo | None
    pilot_sites: int
    fast: bool = True  # Other models' moves cost a hundred times more, or worse.
    path: Path = _TEMPERATURE


@dataclass(frozen=True)
class Ladder:
    values: Floats  # of the path's parameter
    log_weights: Floats | None  # -ln Z up to a constant, for simulated tempering.
    warnings: list[str]
    source: str  # "exact", "onsager", "pilot", "table", or "none".
    curve: Curve | None = None  # It placed the rungs.
    scaled: bool = True  # Whether the curve and the entropy steps are the whole system's, in units of k_B.
    predicted_acceptance: Floats | None = None
    entropy_steps: Floats | None = None
    path: Path = _TEMPERATURE

    @property
    def temperatures(self) -> Floats:
        return self.path.temperatures(self.values)


def plan_ladder(
    spec: LadderTable, system: LadderSystem, history: Sequence[PilotResult], *, weights: bool
) -> Ladder | PilotRequest:
    """The ladder, or else the next pilot to run and append to `history`. Pure and deterministic."""
    procedure = _plan(spec, system, weights) if isinstance(spec, LadderSpec) else _plan_other(spec, system, weights)
    try:
        request = next(procedure)
        for result in history:
            request = procedure.send(result)
    except StopIteration as stop:
        return stop.value
    return request


def table_ladder(spec: LadderSpec) -> Ladder:
    """The ladder for a table of heat capacities, with no model behind it."""
    if spec.method == "feedback":
        raise InputError("the feedback method runs pilots, so it needs an input with a model")
    curve, scaled, warnings = table_curve(spec, sites=None)
    return _predict(spec, Ladder(finish(choose(spec, curve, scaled)), None, warnings, "table", curve, scaled))


def choose(spec: LadderSpec, curve: Curve | None, scaled: bool) -> Floats:
    """Count the rungs and place them."""
    if spec.temperatures is not None:
        return np.sort(spec.temperatures)
    if spec.method in ("balanced", "feedback") and not scaled:
        raise InputError(f"the {spec.method} method {_NO_SCALE}")
    t_min, t_max = spec.limits
    if spec.count != "auto":
        count = spec.count
    elif curve is None or not scaled:
        raise InputError(f"choosing the number of rungs {_NO_SCALE}, or give a count")
    else:
        count = fewest_rungs(spec.method, curve, t_min, t_max, spec.acceptance)
    return place(spec.method, curve, t_min, t_max, count)


def finish(values: Floats, symbol: str = "T") -> Floats:
    values = rounded(values)
    if (repeats := values[:-1][~(np.diff(values) > 0)]).size:
        raise InputError(f"{len(values)} rungs are too many for this range: two fall on {symbol} = {repeats[0]:.10g}")
    return values


def _plan_other(spec: LadderTable, system: LadderSystem, weights: bool) -> Pilots[Ladder]:
    path, bound = system.path, spec.pilot_sweeps or pilot.default_sweeps(system.sites, system.fast)
    if isinstance(spec, IsothermalSpec):
        values, acceptance = yield from balancing.isothermal_rungs(spec, path, bound)
        values[abs(values) < 1e-12 * np.ptp(values)] = 0
    else:
        assert isinstance(spec, PowerSpec)
        values, acceptance = yield from balancing.annealed_rungs(spec)
    values, warnings = finish(values, path.symbol), []
    if acceptance is not None and acceptance.min() < _BOTTLENECK and spec.rungs:
        low, high = values[acceptance.argmin() :][:2]
        warnings.append(
            f"bottleneck at {path.symbol} = {low:.5g} and {high:.5g}: predicted acceptance {acceptance.min():.2g}; "
            "leave the number of rungs to mpt, or raise it"
        )
    log_weights = _weights((yield from balancing.log_z(path, values, bound))) if weights else None
    source = "none" if acceptance is None else "pilot"
    return Ladder(values, log_weights, warnings, source, predicted_acceptance=acceptance, path=path)


def _plan(spec: LadderSpec, system: LadderSystem, weights: bool) -> Pilots[Ladder]:
    t_min, t_max = spec.limits
    if t_min == t_max:
        return Ladder(rounded(np.array([t_min])), np.zeros(1) if weights else None, [], "none")
    if t_max < t_min * (1 + 1e-6):
        raise InputError(f"the ladder's ends, {t_min:.10g} and {t_max:.10g}, must differ by over one part in a million")

    def tabulate(thermo: Thermo | None) -> Curve | None:
        return from_function(thermo.heat_capacity, t_min, t_max, least_entropy=1) if thermo else None

    warnings: list[str] = []
    source, scaled = _source(spec, system), True
    bound = spec.pilot_sweeps or pilot.default_sweeps(system.pilot_sites, system.fast)
    curve = exact = tabulate(system.exact)
    if source == "onsager":
        curve = tabulate(system.onsager)
    elif source == "pilot":
        result = yield from pilot.measure_heat_capacity(t_min, t_max, bound, warnings)
        curve = result.curve().scaled(system.sites / result.sites)
    elif source == "table":
        curve, scaled, warnings = table_curve(spec, system.sites)

    temperatures = choose(spec, curve, scaled)
    if spec.method == "feedback" and curve and len(temperatures) > 2:
        temperatures = yield from pilot.feed_back(temperatures, curve, bound, warnings)
    temperatures = finish(temperatures)

    log_weights = None
    if weights and system.exact:
        log_weights = _weights(system.exact.log_z(temperatures))
    elif weights:
        bound = spec.pilot_sweeps or pilot.default_sweeps(system.sites, system.fast)
        log_weights = _weights((yield from pilot.measure_log_z(temperatures, curve, bound, warnings)))
    return _predict(spec, Ladder(temperatures, log_weights, warnings, source, curve, scaled), exact)


def _source(spec: LadderSpec, system: LadderSystem) -> str:
    if spec.source == "exact" and system.exact is None:
        raise InputError(
            'ladder.heat_capacity = "exact" is known only for the chain, and for the unfrustrated square '
            'lattice in zero field, both periodic, with one coupling and no disorder; use "pilot"'
        )
    if spec.source == "onsager" and system.onsager is None:
        raise InputError(
            'ladder.heat_capacity = "onsager" is for the periodic square lattice in zero field, with one coupling '
            'and no disorder; use "pilot"'
        )
    if spec.source:
        return spec.source
    if system.exact:
        return "exact"
    fixed = spec.temperatures is not None or (spec.method in ("geometric", "linear") and spec.count != "auto")
    return "none" if fixed else "pilot"


def _weights(log_z: Floats) -> Floats:
    """-ln Z from the coldest rung's, without the digits that depend on the processor."""
    decimals = max(10 - len(str(int(np.abs(log_z).max()))), 1)
    return np.array([round(float(weight), decimals) for weight in log_z[0] - log_z])


def _predict(spec: LadderSpec, ladder: Ladder, exact: Curve | None = None) -> Ladder:
    """Add the entropy steps, and the acceptance from the best knowledge of the system itself."""
    temperatures, curve, warnings = ladder.temperatures, ladder.curve, ladder.warnings
    steps, acceptance = np.diff(curve.entropy(temperatures)) if curve else None, None
    if judge := exact or (curve if ladder.scaled else None):
        acceptance = np.exp(judge.log_acceptance(temperatures))
        # A rate that the user asked for is no surprise.
        if acceptance.min() < _BOTTLENECK and spec.acceptance is None:
            warnings = [*warnings, _bottleneck(judge, temperatures)]
    return replace(ladder, predicted_acceptance=acceptance, entropy_steps=steps, warnings=warnings)


def _bottleneck(curve: Curve, temperatures: Floats) -> str:
    logs, count = curve.log_acceptance(temperatures), len(temperatures)
    pair = int(logs.argmin())
    name = {0: "the coldest pair", count - 2: "the hottest pair"}.get(pair, "the pair")
    if count == 2:
        name = "the pair"
    balanced = place("balanced", curve, temperatures[0], temperatures[-1], count)
    best = np.exp(curve.log_acceptance(balanced).min())
    if best >= _BOTTLENECK:
        cure = f'method = "balanced" would give every pair {best:.2f} with the same {count} rungs'
    else:
        # A Gaussian pair at this distance swaps at the healthy rate.
        needed = max(int(curve.thermodynamic_length()[-1] / 1.627) + 2, count + 1)
        cure = (
            f'about {needed} rungs with method = "balanced" would give every pair {_HEALTHY}; '
            "a narrower range needs fewer"
        )
    return (
        f"bottleneck at {name}, T = {temperatures[pair]:.5g} and {temperatures[pair + 1]:.5g}: "
        f"predicted acceptance {np.exp(logs[pair]):.2g}; {cure}"
    )
