"""Exact thermodynamics of Ising models with periodic boundaries, for H = -J Σ s s - h Σ s."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.ladders import Thermo
from mpt.models.ising.jet import Jet

_CHUNK = 64  # Temperatures at a time: keeps the sums over modes in the processor's cache.
_BULK_LENGTHS = 45  # A lattice this many correlation lengths wide equals the infinite one, to rounding.


def square(lengths: tuple[int, int], coupling: float) -> Thermo | None:
    """Kaufman's finite lattice in zero field. None for an antiferromagnet with an odd side."""
    short, long = sorted(lengths)
    if coupling < 0 and (short % 2 or long % 2):
        return None
    return Thermo(partial(_square, short, long, abs(coupling)))


def onsager(sites: int, coupling: float) -> Thermo:
    """`sites` sites of the infinite square lattice in zero field."""
    return Thermo(partial(_derivatives, partial(_onsager, sites, abs(coupling))))


def chain(length: int, coupling: float, field: float) -> Thermo:
    return Thermo(partial(_derivatives, partial(_chain, length, coupling, field), chunk=4096))


def _derivatives(log_z: Callable[[Jet], Jet], beta: Floats, chunk: int = _CHUNK) -> Floats:
    result = np.empty((len(beta), 3))
    for start in range(0, len(beta), chunk):
        column = beta[start : start + chunk, None]
        jet = log_z(Jet(column, np.ones_like(column), np.zeros_like(column)))
        result[start : start + chunk] = np.hstack([jet.value, jet.first, jet.second])
    return result


def _square(short: int, long: int, coupling: float, beta: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        # The inverse correlation length, negative above the critical temperature.
        gap = 2 * coupling * beta + np.log(np.tanh(coupling * beta))
    bulk = short * np.abs(gap) > _BULK_LENGTHS
    result = np.empty((len(beta), 3))
    result[bulk] = onsager(short * long, coupling).derivatives(beta[bulk])
    result[bulk & (gap > 0), 0] += np.log(2)  # The two ordered phases.
    result[~bulk] = _derivatives(partial(_kaufman, short, long, coupling), beta[~bulk], 4096 // short + 1)
    return result


def _modes(coupling: float, beta: Jet, angles: Floats | None) -> tuple[Jet, Jet]:
    """Each fermion mode's growth λ = 2 sinh(2K) exp(γ - 4K), and s = 2λ exp(-γ).

    They are written in x = exp(-2K), so that nothing overflows in the cold or cancels at T_c.
    `angles=None` is the mode at angle 0, with |γ| for its γ.
    """
    x = (-2 * coupling * beta).exp()
    s = 2 * x * (1 - x * x)
    distance = 1 - 2 * x - x * x  # Changes sign at T_c.
    if angles is None:
        lower = distance * distance
        root = distance * (1 + x * x) * np.copysign(1, distance.value)
    else:
        lower = distance * distance + s * (2 * np.sin(angles / 2) ** 2)
        root = (lower * (lower + 2 * s)).sqrt()
    return 0.5 * (lower + s + root), s


def _kaufman(short: int, long: int, coupling: float, beta: Jet) -> Jet:
    """Z = ½ (2 sinh 2K)^(N/2) Σ Π 2cosh(long γ/2) (1 + Π tanh(long γ/2)), over the odd and the even modes."""

    def products(angles: Floats | None) -> tuple[Jet, Jet]:
        growth, s = _modes(coupling, beta, angles)
        decay = (0.5 * s * growth**-1) ** long
        log_cosh = (1 + decay).log()
        if angles is None:
            tanh = (1 - decay) * (1 + decay) ** -1
        else:
            tanh = ((1 - decay).log() - log_cosh).sum().exp()
        return (long / 2 * growth.log() + log_cosh).sum(), tanh

    angles = np.arange(2 * short, dtype=np.float64) * (np.pi / short)
    odd, odd_tanh = products(angles[1::2])
    even, even_tanh = products(angles[2::2])
    zero, zero_tanh = products(None)
    x = np.exp(-2 * coupling * beta.value)
    ordered = np.copysign(1, 1 - 2 * x - x * x)
    total = 1 + odd_tanh + (even + zero - odd).exp() * (1 + even_tanh * zero_tanh * ordered)
    return 2 * coupling * short * long * beta + odd + (0.5 * total).log()


@cache
def _graded_quadrature() -> tuple[Floats, Floats]:
    """Angles and weights for a mean over (0, π), crowded towards the singularity at 0."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    edges = np.array([0, *(0.25**power for power in range(14, 0, -1)), 0.5, 1])[:, None]
    widths = np.diff(edges, axis=0) / 2
    return np.pi * (edges[:-1] + widths * (nodes + 1)).ravel(), (widths * weights).ravel()


def _onsager(sites: int, coupling: float, beta: Jet) -> Jet:
    angles, weights = _graded_quadrature()
    growth, _ = _modes(coupling, beta, angles)
    return sites * (2 * coupling * beta + (growth.log() * (weights / 2)).sum())


def _chain(length: int, coupling: float, field: float, beta: Jet) -> Jet:
    """The trace of the transfer matrix's power, by squaring in logarithms.

    The sum of its eigenvalues' powers would cancel for a cold antiferromagnet of odd length.
    """
    step = [[(coupling * s * t + field * (s + t) / 2) * beta for t in (1, -1)] for s in (1, -1)]

    def times(a: list[list[Jet]], b: list[list[Jet]]) -> list[list[Jet]]:
        return [[(a[i][0] + b[0][j]).log_add_exp(a[i][1] + b[1][j]) for j in (0, 1)] for i in (0, 1)]

    power = step
    for bit in f"{length:b}"[1:]:
        power = times(power, power)
        if bit == "1":
            power = times(power, step)
    return power[0][0].log_add_exp(power[1][1])
