"""The names of what is measured of all spins, in the order of their columns."""

from typing import NamedTuple


class Observed(NamedTuple):
    """Which of the optional observables apply."""

    signed: bool
    staggered: bool
    waves: bool
    vector: bool = False  # whether `order_vector` gives the order parameter, in place of the staggered one

    def order_names(self) -> list[str]:
        name = "order_parameter" if self.vector else "staggered_magnetization"
        return [name, f"{name}_squared", f"{name}_fourth"] * (self.vector or self.staggered)

    def names(self) -> list[str]:
        return [
            *["magnetization"] * self.signed,
            "abs_magnetization",
            "magnetization_squared",
            "magnetization_fourth",
            *self.order_names(),
            *["structure_factor"] * self.waves,
        ]

    def overlap_names(self) -> list[str]:
        return [
            "link_overlap",
            *["overlap"] * self.signed,
            "abs_overlap",
            "overlap_squared",
            "overlap_fourth",
            *["overlap_structure_factor"] * self.waves,
        ]

    def connected_names(self) -> list[str]:
        powers = ["squared", "fourth", *["structure_factor"] * self.waves]
        return [f"connected_overlap_{power}" for power in powers] * self.signed
