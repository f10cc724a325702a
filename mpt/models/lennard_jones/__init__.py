"""Lennard-Jones clusters, in units of the pair potential's ε and σ."""

from mpt.models.lennard_jones.model import LennardJones

__all__ = ["LennardJones"]
