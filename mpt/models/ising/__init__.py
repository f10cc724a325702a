"""Ising models on lattices and graphs."""
