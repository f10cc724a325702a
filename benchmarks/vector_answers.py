"""XY and Heisenberg spins against published answers, with default moves. Seconds are those of one core."""

import time

import numpy as np

import benchmarks.timing  # noqa: F401, for its quiet log
import mpt
from mpt.analysis.comparison import Comparison

HEADERS = ("case", "seconds", "quantity", "found", "known", "errors off")
BETA = 1.1199
HASENBUSCH = {16: (0.72536, 0.79953, 133.011), 32: (0.70883, 0.79231, 452.11)}  # J. Phys. A 38, 5869 (2005)
CRITICAL = {"xy": 2.201844, "heisenberg": 1 / 0.693003}


def run(temperatures, sweeps, **model):
    values = {"seed": 1, "model": model, "ladder": {"temperatures": temperatures}, "run": {"sweeps": sweeps}}
    return mpt.run(values, output=False)


def row(case, began, quantity, estimate, factor, known):
    mean, error = (factor * np.ravel(each)[0] for each in (estimate.mean, estimate.error))
    return (
        case,
        time.process_time() - began,
        quantity,
        f"{mean:.6g} ± {error:.2g}",
        f"= {known:.6g}",
        (mean - known) / error,
    )


def square(size):
    began, result = time.process_time(), run([1 / BETA], 4_000_000, kind="xy", lattice="square", size=size)
    names = ("Υ/T", "helicity_modulus", BETA), ("ξ/L", "xi_over_length", 1), ("N⟨m²⟩", "magnetization_squared", size**2)
    for (shown, name, factor), known in zip(names, HASENBUSCH[size], strict=True):
        yield row(f"square XY, L = {size}", began, shown, result[name], factor, known)


def cubic(kind):
    began, near = time.process_time(), [round(CRITICAL[kind], 2)]
    runs = [run(near, 200_000, kind=kind, lattice="cubic", size=size) for size in (6, 8, 12, 16, 24)]
    yield row(f"cubic {kind}, L = 6 to 24", began, "T_c", Comparison(runs).scaling.estimates["t_c"], 1, CRITICAL[kind])


def pyrochlore(temperature):
    """Each of the 216 tetrahedra holds three modes, but for three in all. So C/N tends to 3/4 - 3/2N."""
    began = time.process_time()
    result = run([temperature], 1_000_000, kind="heisenberg", lattice="pyrochlore", size=3, coupling=-1)
    return row(f"pyrochlore, L = 3, T = {temperature}", began, "C/N", result["heat_capacity"], 1, 0.75 - 1.5 / 432)


def rows():
    return [*square(16), *square(32), *cubic("xy"), *cubic("heisenberg"), *map(pyrochlore, (1e-2, 1e-3, 1e-4))]
