"""Lennard-Jones clusters, in units of the pair potential's ε and σ."""

MAX_ATOMS = 10_000
