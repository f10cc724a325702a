"""The critical temperature and exponents, by finite-size scaling. docs/scaling.md gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy  # which loads its parts on first use

from mpt.analysis.crossings import find_crossing
from mpt.analysis.extrapolation import MIN_SIZES, Extrapolation, extrapolate
from mpt.analysis.jackknife import Estimate
from mpt.analysis.sizes import Order, Size, dimension_of, orders_of
from mpt.errors import first_few
from mpt.kernels.arrays import Floats

QUANTITIES = "t_c", "nu", "gamma_over_nu", "beta_over_nu"
_KNOTS = 12  # on each side of the critical point; further out, ξ/L soars or has no value
_CUBIC_REACH = 0.4  # a cubic follows a ratio while that changes by less than this share
_PASSES = 4  # of the search for T_c, which never settles if the curves' slopes are too alike
_LEAST_QUALITY = 1e-3
_GROWTH = 3  # standard errors by which 1/ν must exceed zero
_RATIOS, _MATCHED, _FIRST, _SECOND = slice(-2), -3, -2, -1  # the columns of `_Near`; ξ/L is held if there is one


@dataclass(frozen=True)
class Scaling:
    """If `dimension` is None, the exponents are those of the number of sites: dν, γ/dν and β/dν."""

    estimates: dict[str, Estimate] = field(default_factory=dict)  # of `QUANTITIES`
    problem: str | None = None  # why there are no errors
    notes: Sequence[str] = ()
    sizes: Sequence[Size] = ()  # those in the fit
    dimension: int | None = None
    order: Order | None = None

    def named(self) -> dict[str, Estimate]:
        """The estimates, by names that say which exponents they are."""
        return {name if self.dimension else name.replace("nu", "d_nu"): found for name, found in self.estimates.items()}


class _Near:
    """One size's ratios, ln⟨|m|⟩ and ln N⟨m²⟩ as smooth functions of the tilt, with their jackknife rows."""

    def __init__(self, size: Size, order: Order, temperature: float) -> None:
        self.size, rows = size, size.curves.rows
        first = rows[order.first] if order.first in rows else np.sqrt(rows[order.second])
        logs = np.log(first), np.log(size.result.sites * rows[order.second])
        table = np.stack([*(rows[name] for name in order.ratios), *logs], axis=-1)
        above = int(np.searchsorted(size.curves.temperatures, temperature))
        breaks = np.r_[-1, np.flatnonzero(~np.isfinite(table).all(axis=(0, 2))), table.shape[1]]
        start = max(above - _KNOTS, breaks[breaks < above].max() + 1)
        stop = min(above + _KNOTS, breaks[breaks >= above].min())
        self.usable = start < above < stop and stop - start > 3
        if not self.usable:
            return
        tilts, table = size.curves.path.at(size.curves.temperatures[start:stop]).tilts, table[:, start:stop]
        if size.result.samples:
            # Each rung has noise of its own, which would roughen the slopes. So take a cubic through the near ones.
            ratio, above = table[0, :, _MATCHED], above - start
            change = abs(ratio / ratio[above - 1 : above + 1].mean() - 1)
            near = change < _CUBIC_REACH
            self.usable = near.sum() > 3 and near[above - 1 : above + 1].all()
            if not self.usable:
                return
            tilts, powers = tilts[near], np.vander(tilts[near] / tilts[above] - 1, 4)
            table = powers @ np.linalg.pinv(powers) @ table[:, near]
        self.curve = scipy.interpolate.CubicSpline(tilts[::-1], table[:, ::-1], axis=1)

    def where(self, value: float, near: float) -> float:
        """The tilt at which the held ratio has this value; NaN if it never does."""
        roots = scipy.interpolate.CubicSpline(self.curve.x, self.curve(self.curve.x)[0, :, _MATCHED]).solve(
            value, extrapolate=False
        )
        return min(roots, key=lambda root: abs(root - near), default=np.nan)

    def held(self, tilt: float) -> tuple[Floats, Floats]:
        """The values and the slopes (row, column), each row moved to where the held ratio is as in the first."""
        values, slopes, curvatures = (self.curve(tilt, derivative) for derivative in range(3))
        shift = (values[0, _MATCHED] - values[:, _MATCHED, None]) / slopes[0, _MATCHED]
        return values + shift * slopes[0], slopes + shift * curvatures[0]


def fit_scaling(sizes: Sequence[Size]) -> Scaling:
    """From sizes of one model, in ascending order."""
    if problem := _obstacle(sizes):
        return Scaling(problem=problem)
    for order in orders_of(sizes):
        # The largest sizes cross nearest to the critical point.
        pairs = [(small, large) for place, large in enumerate(sizes) for small in sizes[:place]][::-1]
        found = (find_crossing(name, *pair) for pair in pairs for name in reversed(order.ratios))
        if crossing := next(filter(None, found), None):
            return _fit_near(sizes, order, float(crossing.temperature.mean))
    return Scaling(problem="the curves of these sizes do not cross within their errors")


def _obstacle(sizes: Sequence[Size]) -> str | None:
    if len(sizes) < MIN_SIZES:
        return f"it takes at least {MIN_SIZES} sizes"
    if not orders_of(sizes):
        return (
            "there is no order parameter; a model of your own needs the observables magnetization_squared and "
            "magnetization_fourth, and a glass run.copies = 2"
        )
    if any(size.result.runs[0].disorder_seed is not None and not size.result.samples for size in sizes):
        return "a disordered model needs an average over samples at each size; raise model.samples"
    if sizes[0].length and not dimension_of(sizes):
        return "these lattices differ in shape, and not only in size"
    if sizes[-1].result.first_order:
        return f"{sizes[-1].label} shows two phases, and a first-order transition has no critical exponents"
    return None


def _fit_near(given: Sequence[Size], order: Order, guess: float) -> Scaling:
    dimension, path = dimension_of(given), given[0].result.path
    critical, low, high = float(path.at(guess).tilts), -np.inf, np.inf
    for _ in range(_PASSES):
        tilt = float(np.clip(critical, low, high))
        temperature = float(path.values_at(np.array(tilt)))
        nears = [near for size in given if (near := _Near(size, order, temperature)).usable]
        if len(nears) < MIN_SIZES:
            return Scaling(problem=f"fewer than {MIN_SIZES} sizes have rungs enough near T = {temperature:.4g}")
        shift = _to_critical(nears, tilt)
        critical = tilt + float(np.nan_to_num(shift.estimate.mean))
        reaches = np.array([np.quantile(near.curve.x, [1e-6, 1 - 1e-6]) for near in nears])
        low, high = reaches[:, 0].max(), reaches[:, 1].min()
    tilts = _matched(nears, tilt)
    growth, gamma, beta = _powers(nears, tilts)

    sizes = [near.size for near in nears]
    doubted = [
        size.label
        for size, own in zip(sizes, np.nan_to_num(tilts, nan=tilt), strict=True)
        if not all(size.trusted_at(order.second, at) for at in path.values_at(np.array([tilt, own])))
    ]
    problem = None
    if doubted:
        problem = f"the rungs near the critical point have no error bars for {first_few(doubted)}"
    elif not (low <= critical <= high and np.isfinite(tilts).all()):
        problem = f"the ladders do not reach far enough on both sides of T = {temperature:.4g}"
    elif not (growth.estimate.mean > _GROWTH * growth.estimate.error and abs(critical - tilt) < shift.estimate.error):
        problem = (
            "noise and corrections could explain how the curves steepen with size; add larger sizes, or run longer"
        )
    elif not all(fit.quality > _LEAST_QUALITY for fit in (shift, growth, gamma, beta)):
        problem = "no power law with one correction describes even the three largest sizes; add larger ones"

    t_c, *bounds = path.values_at(critical + shift.estimate.error * np.array([0, -1, 1]))
    nu = np.where(growth.estimate.mean > 0, 1 / growth.estimate.mean, np.nan)
    found = (
        Estimate(t_c, np.ptp(bounds) / 2),
        Estimate(nu, growth.estimate.error * nu**2),
        gamma.estimate,
        beta.estimate,
    )
    estimates = {name: one.trusted_where(np.array(not problem)) for name, one in zip(QUANTITIES, found, strict=True)}
    notes = [] if dimension else ["the dimension d can't be told, so the exponents are those of the number of sites"]
    if missing := [size.label for size in given if size not in sizes]:
        notes.append(f"left out, for too few rungs near T = {temperature:.4g}: {first_few(missing)}")
    return Scaling(estimates, problem, notes, sizes, dimension, order)


def _to_critical(nears: list[_Near], tilt: float) -> Extrapolation:
    """The step in the tilt to where each ratio is R* + b L^-ω, along the ratios' tangents."""
    unit = abs(nears[-1].curve(tilt)[0, _RATIOS])
    slopes = np.array([near.curve(tilt, 1)[0, _RATIOS] / unit for near in nears])
    return extrapolate([near.size for near in nears], -slopes, [near.curve(tilt)[:, _RATIOS] / unit for near in nears])


def _matched(nears: list[_Near], tilt: float) -> list[float]:
    """Where each size has the same ratio: as nearly that of the largest at `tilt` as all can reach."""
    ends = np.sort([near.curve(near.curve.x[[1, -2]])[0, :, _MATCHED] for near in nears])
    value = np.clip(nears[-1].curve(tilt)[0, _MATCHED], ends[:, 0].max(), ends[:, 1].min())
    return [near.where(value, tilt) for near in nears]


def _powers(nears: list[_Near], tilts: list[float]) -> list[Extrapolation]:
    """1/ν, γ/ν and β/ν. At a fixed ratio they need no critical temperature, and take none of its error."""
    values, slopes = zip(*(near.held(tilt) for near, tilt in zip(nears, tilts, strict=True)), strict=True)
    steepness = [np.log(abs(np.delete(rows, _FIRST, axis=1))) for rows in slopes]
    sizes, log_lengths = [near.size for near in nears], np.log([near.size.scale for near in nears])
    return [
        extrapolate(sizes, np.outer(log_lengths, np.ones(logs[0].shape[1])), logs)
        for logs in (steepness, [rows[:, [_SECOND]] for rows in values], [-rows[:, [_FIRST]] for rows in values])
    ]
