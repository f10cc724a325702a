"""Which lattices the bit-packed kernel can run. A job asks before it loads numba."""

from mpt.lattices.lattice import Lattice

MAX_CLASSES = 17  # they are kept on the stack


def class_count(degree: int, field: float) -> int:
    return degree + 1 if field else (degree + 1) // 2


def holds(lattice: Lattice, field: float) -> bool:
    """Whether the kernel can run the lattice: one degree, no bond past the next cell, and few enough classes."""
    regular = all(len(links) == lattice.degree for links in lattice.links)
    return regular and lattice.reach <= 1 and class_count(lattice.degree, field) <= MAX_CLASSES
