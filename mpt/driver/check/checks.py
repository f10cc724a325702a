"""The checks."""

import math
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from mpt.driver.check.bench import Bench, NotFiniteError, counted
from mpt.driver.check.histograms import is_settled, log_ratio_slope
from mpt.models.base import Arrays
from mpt.models.model import BatchModel

Verdict = Literal["ok", "FAILED", "undecided", "skipped"]
Judgement = tuple[Verdict, str]
Temperatures = list[float]  # cold, middling and hot

_REPLICAS = 12  # at each of two temperatures
_SWEEPS = 4096
_MAX_ERRORS = 5  # a correct model is this many standard errors out in one pair of 20,000
_MIN_BIAS = 0.01
_MAX_ERROR = 0.1  # a slope less certain than this confirms nothing
_ENOUGH = 0.015


class Finding(NamedTuple):
    check: str
    verdict: Verdict
    detail: str


def check_model(model: BatchModel, limits: tuple[float, float], seed: int = 1, seconds: float = 10.0) -> list[Finding]:
    """Test a model between two temperatures, in at most about `seconds` of sampling."""
    temperatures = [limits[0], math.sqrt(limits[0] * limits[1]), limits[1]]
    checks: dict[str, Callable[[BatchModel, int, Temperatures, float], Judgement]] = {
        "finite": _finite,
        "reproducible": _reproducible,
        "running total": _running_total,
        "Boltzmann": _boltzmann,
    }
    try:
        with model.blame():
            return [Finding(name, *check(model, seed, temperatures, seconds)) for name, check in checks.items()]
    except NotFiniteError as error:  # whichever check meets it, the others mean nothing
        return [Finding("finite", "FAILED", str(error))]


def _finite(model: BatchModel, seed: int, temperatures: Temperatures, seconds: float) -> Judgement:
    bench = Bench(model, seed, [0, 1, 2], temperatures)
    bench.measure()
    bench.warm_up(_SWEEPS // 4, seconds / 40)
    for _ in counted(_SWEEPS // 8, seconds / 40):
        bench.batch.local(1)
        bench.measure()
    return "ok", "no NaN, infinity or index out of bounds"


def _same(first: tuple[Arrays, Arrays], second: tuple[Arrays, Arrays]) -> bool:
    return all(a[name].tobytes() == b[name].tobytes() for a, b in zip(first, second, strict=True) for name in a)


def _reproducible(model: BatchModel, seed: int, temperatures: Temperatures, seconds: float) -> Judgement:
    """One replica must go the same way among others, alone, and when restored into a stranger's place."""
    hot = temperatures[-1]
    among, alone = Bench(model, seed, [0, 1, 2], temperatures), Bench(model, seed, [2], [hot])
    if not _same(among.batch.state(2), alone.batch.state(0)):
        return "FAILED", "one seed gave two initial states: initial must draw only from its rng"
    causes = "draw only from rng (not np.random), and keep all that changes in the state"
    for _ in counted(8, seconds / 20):
        before = among.batch.state(2)
        values = among.measure()[2]
        if not _same(before, among.batch.state(2)):
            return "FAILED", "measuring changed the state: only sweep may do that"
        if not np.array_equal(values, alone.measure()[0]):
            return "FAILED", f"one state gave two different measurements: {causes}"
        among.batch.local(2)
        alone.batch.local(1)
        alone.batch.local(1)
        if not _same(among.batch.state(2), alone.batch.state(0)):
            return "FAILED", f"one state and stream gave two different sweeps: {causes}"
        alone = Bench(model, seed, [3], [hot])
        alone.batch.restore(0, *among.batch.state(2))
    return "ok", "the same bits alone, among other replicas and after a restart"


def _running_total(model: BatchModel, seed: int, temperatures: Temperatures, seconds: float) -> Judgement:
    bench = Bench(model, seed, [0, 1, 2], temperatures)
    if (changes := bench.batch.changes) is None:
        return "skipped", "this model counts its energy afresh"
    single = any(array.dtype in (np.float32, np.complex64) for array in bench.batch.packed(0).values())
    tolerance = 1e-4 if single else 1e-9
    after, worst = bench.measure(everything=False)[:, 0], 0.0
    for sweep in counted(_SWEEPS // 8, seconds / 20):
        before, changes[:], bench.replicas.accepted[:] = after, 0.0, 0
        bench.batch.local(1)
        after = bench.measure(everything=False)[:, 0]
        gaps = np.abs(after - before - changes)
        scales = np.abs(before) + np.abs(after) + bench.system.sites * np.array(temperatures)
        if not (fine := gaps <= tolerance * scales).all():
            at = fine.argmin()
            return "FAILED", (
                f"sweep {sweep + 1} at T = {temperatures[at]:.4g} returned a change of {changes[at]:.10g}, "
                f"but energy changed by {after[at] - before[at]:.10g}"
            )
        if (most := bench.replicas.accepted.max()) > bench.system.sites:
            return "FAILED", f"a sweep accepted {most} moves, more than sites = {bench.system.sites}"
        worst = max(worst, gaps.max())
    return "ok", f"the sweep's changes match the energy to {worst:.1g}"


def _boltzmann(model: BatchModel, seed: int, temperatures: Temperatures, seconds: float) -> Judgement:
    """Every pair of temperatures that settles must pass, and at least one must."""
    distinct = sorted({float(f"{temperature:.10g}") for temperature in temperatures}, reverse=True)
    outcomes = [_boltzmann_at(model, seed, temperature, 0.8 * seconds / len(distinct)) for temperature in distinct]
    for verdict, detail in outcomes:
        if verdict == "FAILED":
            return verdict, f"{detail}; check beta, the acceptance rule, and that proposals are symmetric"
    if passed := [detail for verdict, detail in outcomes if verdict == "ok"]:
        return "ok", "\n".join(passed)
    return "undecided", f"{outcomes[0][1]}; if the sweep is right, try a smaller model or more --seconds"


def _boltzmann_at(model: BatchModel, seed: int, hot: float, seconds: float) -> Judgement:
    deadline = time.process_time() + seconds
    bench = Bench(model, seed, list(range(_REPLICAS)), [hot] * _REPLICAS)
    bench.warm_up(_SWEEPS // 4, seconds / 8)
    energies = bench.energies(_SWEEPS // 8, 1, seconds / 16)
    if not np.ptp(energies, axis=1).any():
        return "undecided", f"the energy does not change at T = {hot:.4g}"
    # The histograms then lie about one standard deviation apart.
    gap = min(1 / energies.std(axis=1).mean(), 0.5 / hot)
    cold = 1 / (1 / hot + gap)
    bench = Bench(model, seed, list(range(2 * _REPLICAS)), [cold] * _REPLICAS + [hot] * _REPLICAS)
    bench.warm_up(_SWEEPS // 4, seconds / 8)
    return _judge_slope(bench, gap, f"T = {cold:.4g} and {hot:.4g}", deadline)


def check_windows(model: BatchModel, ends: tuple[float, float], seed: int, seconds: float) -> Finding:
    """As the Boltzmann check, for two umbrella windows about one standard deviation apart."""
    path, deadline = model.spec.path, time.process_time() + seconds
    tilt = path.at(np.array(ends[0] + (ends[1] - ends[0]) / 4)).tilts
    centres = path.values_at(tilt + np.array([gap := float(path.unit_tilt(ends[0])), 0]))
    with model.blame():
        bench = Bench(model, seed, list(range(2 * _REPLICAS)), np.repeat(centres, _REPLICAS).tolist())
        bench.warm_up(_SWEEPS // 4, seconds / 8)
        verdict, detail = _judge_slope(bench, gap, f"the centres {centres[0]:.4g} and {centres[1]:.4g}", deadline)
    hint = "; the acceptance needs the change in window.bias, times beta" * (verdict == "FAILED")
    return Finding("windows", verdict, detail + hint)


def _judge_slope(bench: Bench, gap: float, where: str, deadline: float) -> Judgement:
    """The first half of the bench's replicas have a tilt that is larger by `gap`."""
    outcome: Judgement = "undecided", f"the {bench.model.spec.path.coordinate} did not settle at {where}"
    # Ever longer series, each of which warms up the next.
    for stride in (4**stage for stage in range(16)):
        start = time.process_time()
        series = np.split(bench.energies(_SWEEPS // 2, stride, deadline - start), 2)
        if all(map(is_settled, series)):
            ratio, error = np.array(log_ratio_slope(*series)) * (-1, 1) / gap
            detail = f"the histograms' log ratio at {where} has {ratio:.3f} ± {error:.3f} times the right slope"
            if abs(ratio - 1) > max(_MAX_ERRORS * error, _MIN_BIAS):
                return "FAILED", detail
            outcome = "ok" if error < _MAX_ERROR else "undecided", detail
            if error < _ENOUGH:
                break
        now = time.process_time()
        if deadline - now < now - start:
            break
    return outcome
