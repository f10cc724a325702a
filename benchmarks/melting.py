"""The melting of Lennard-Jones clusters of 13 and 31 atoms, from pilot ladders: figures and a plot.

Usage: python benchmarks/melting.py [LJ31.csv]    (about two minutes; run files stay in the current folder)

LJ31.csv has rows of T and heat capacity per atom, to draw beside the run's.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import mpt

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = {
    13: ["run.sweeps=5e6", "run.warmup=1e5", "ladder.count=16"],
    31: [
        "run.sweeps=2e6",
        "run.warmup=2e5",
        "ladder.count=16",
        "ladder.t_max=0.42",
        "ladder.pilot_sweeps=1e5",
        "model.atoms=31",
        "model.radius=3",
    ],
}


def draw(axes, atoms, result):
    curve = result.at(np.linspace(result.temperatures[0], result.temperatures[-1], 200))
    axes.plot(curve.temperatures, curve["heat_capacity"].mean, label="reweighted")
    rungs = result["heat_capacity"]
    axes.errorbar(result.temperatures, rungs.mean, rungs.error, fmt="o", ms=3, color="C0", label="rungs")
    axes.set(title=f"{atoms} atoms", xlabel="T", xlim=(0.09, 0.43))


def main():
    figure = Figure((8, 3.2), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, (atoms, settings) in zip(panels, SETTINGS.items(), strict=True):
        result = mpt.run(ROOT / "inputs" / "lj13.toml", f"lj{atoms}.h5", overrides=settings)
        draw(axes, atoms, result)
        peak = result.peaks["heat_capacity"]
        print(f"{atoms} atoms: the peak is {peak.height.mean:.3f} ± {peak.height.error:.3f} per atom", end=" ")
        print(f"at T = {peak.temperature.mean:.4f} ± {peak.temperature.error:.4f}")
        some = result.at([0.1, 0.21, 0.285, 0.4])
        for name in "energy", "heat_capacity":
            pairs = zip(atoms * some[name].mean, atoms * some[name].error, strict=True)
            print(f"  {name}:", ", ".join(f"{mean:.4f} ± {error:.4f}" for mean, error in pairs))
    for path in sys.argv[1:]:
        panels[1].plot(*np.loadtxt(path, delimiter=",").T, "--", color="C1", label="published")
    panels[0].set_ylabel("heat capacity per atom")
    panels[1].legend(frameon=False)
    figure.savefig(ROOT / "docs" / "figures" / "melting.png", dpi=110)


if __name__ == "__main__":
    main()
