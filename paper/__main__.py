"""Usage: python -m paper FOLDER. Runs that are already in the folder are reused."""

import logging
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from tabulate import tabulate

import mpt
from mpt.cli.example import examples
from mpt.models.ising import exact
from paper import figures, printed

RANGE = {"t_min": 0.1, "t_max": 10.0, "count": 21}
SCHEMES = ("reversible", "lifted")
SWEPT = ("CEI-S(20)", "Katzgraber et al.", "balanced")


def inputs():
    """The paper's protocol on each ladder, and mpt's own sweeps on three of them."""
    protocol = tomllib.loads(examples()["sabo2008"].read_text(encoding="utf-8"))
    ladders = {name: {"temperatures": ladder} for name, ladder in printed.LADDERS.items()}
    ladders["balanced"] = RANGE | {"method": "balanced"}
    found = {name: protocol | {"ladder": ladder} for name, ladder in ladders.items()}
    found["4×4"] = protocol | {"model": protocol["model"] | {"size": 4}, "ladder": RANGE, "run": {"sweeps": 10**6}}
    for name in SWEPT:
        for scheme in SCHEMES:
            found[f"{name} {scheme}"] = found[name] | {"run": {"sweeps": 4 * 10**6, "exchange": scheme}}
    return found


def run(values, path):
    logging.getLogger("mpt").setLevel(logging.ERROR)  # bottlenecks are the subject here
    mpt.run(values, path)
    print(f"finished {path}", file=sys.stderr)
    return path


def table_i(ladders):
    headers, columns = ["rung"], [range(1, 22)]
    for name, ladder in ladders.items():
        headers += [f"{name}, printed", "exact", "%"]
        columns += [printed.LADDERS[name], ladder, 100 * (printed.LADDERS[name] / ladder - 1)]
    return tabulate(zip(*columns, strict=True), headers, "github", floatfmt=["", *[".4f", ".4f", "+.2f"] * 3])


def table_ii(results):
    def row(name):
        result = results[name]
        near_peak = np.abs(result.temperatures - 2.3) < 0.25
        error = np.sqrt(np.mean(result["heat_capacity"].error[near_peak] ** 2))
        exchange = result.exchange
        gap = 1 - exchange.eigenvalues[1]
        return name, printed.N0.get(name), round(exchange.n0), exchange.round_trips, gap, error

    headers = ["ladder", "N0, printed", "N0", "round trips", "1 − λ₂", "rms error of C/N, T = 2.05 to 2.55"]
    return tabulate(map(row, [*printed.LADDERS, "balanced"]), headers, "github", floatfmt=".2g", intfmt=",")


def round_trips(results):
    rows = [(name, *(results[f"{name} {scheme}"].exchange.round_trips / 400 for scheme in SCHEMES)) for name in SWEPT]
    return tabulate(rows, ["ladder", *SCHEMES], "github", floatfmt=".1f")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    wanted = inputs()
    paths = [folder / f"{''.join(c if c.isalnum() else '-' for c in name.lower())}.h5" for name in wanted]
    with ProcessPoolExecutor() as pool:
        results = dict(zip(wanted, map(mpt.load, pool.map(run, wanted.values(), paths)), strict=True))
    sources = exact.onsager(400, 1.0), exact.square((20, 20), 1.0), exact.square((4, 4), 1.0)
    names = "CEI-S(exact)", "CEI-S(20)", "CEI-S(4)"
    ladders = {name: mpt.cei_ladder(source.heat_capacity, **RANGE) for name, source in zip(names, sources, strict=True)}
    figures.draw(folder, ladders, {name: results[name] for name in (*printed.LADDERS, "balanced", "4×4")})
    tables = {
        "Table I": table_i(ladders),
        "Table II": table_ii(results),
        "Round trips in 1000 rounds of 10 sweeps": round_trips(results),
    }
    text = "".join(f"## {title}\n\n{table}\n\n" for title, table in tables.items())
    (folder / "tables.md").write_text(text, encoding="utf-8")
    print(f"{text}The figures are in {folder}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
