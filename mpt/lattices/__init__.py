"""Lattices as data, apart from any spin."""
