"""Run every benchmark, or the parts named, and print each as a table."""

import argparse
from importlib import import_module

from tabulate import tabulate

PARTS = (
    "critical",
    "choice",
    "houdayer",
    "ising",
    "one_replica",
    "replicas",
    "lattices",
    "release",
    "vector_rates",
    "vector_critical",
    "vector_answers",
    "paths",
    "evidence",
    "evidence_errors",
    "own_models",
    "scaling",
    "commands",
    "growth",
    "reweighting",
    "exponents",
    "calibration",
    "trust",
    "generator",
    "entropy",
    "structure",
    "conductance",
    "solve",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
for name in parser.parse_args().parts or PARTS:
    part = import_module(f"benchmarks.{name}")
    print(f"## {name}\n\n{part.__doc__.strip()}\n", flush=True)
    print(tabulate(part.rows(), part.HEADERS, "github", floatfmt=".3g"), end="\n\n", flush=True)
