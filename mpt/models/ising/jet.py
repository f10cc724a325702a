"""Values that carry their first two derivatives, so that one formula for ln Z gives E and C too."""

from __future__ import annotations

from typing import Any

import numpy as np


class Jet:
    __array_ufunc__ = None  # Makes `array * jet` defer to the jet.

    def __init__(self, value: Any, first: Any, second: Any) -> None:
        self.value, self.first, self.second = value, first, second

    def __add__(self, other: Any) -> Jet:
        if isinstance(other, Jet):
            return Jet(self.value + other.value, self.first + other.first, self.second + other.second)
        return Jet(self.value + other, self.first, self.second)

    def __mul__(self, other: Any) -> Jet:
        if isinstance(other, Jet):
            return Jet(
                self.value * other.value,
                self.first * other.value + self.value * other.first,
                self.second * other.value + 2 * self.first * other.first + self.value * other.second,
            )
        return Jet(self.value * other, self.first * other, self.second * other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Any) -> Jet:
        return self + -1 * other

    def __rsub__(self, other: Any) -> Jet:
        return -1 * self + other

    def __pow__(self, power: float) -> Jet:
        lowered = self.value ** (power - 2)
        return self._apply(lowered * self.value**2, power * lowered * self.value, power * (power - 1) * lowered)

    def exp(self) -> Jet:
        value = np.exp(self.value)
        return self._apply(value, value, value)

    def log(self) -> Jet:
        ratio = self.first / self.value
        return Jet(np.log(self.value), ratio, self.second / self.value - ratio**2)

    def sqrt(self) -> Jet:
        root = np.sqrt(self.value)
        first = self.first / (2 * root)
        return Jet(root, first, (self.second / 2 - first**2) / root)

    def log_add_exp(self, other: Jet) -> Jet:
        """ln(exp(self) + exp(other)), without overflow or cancellation."""
        gap = self.value - other.value
        mine, theirs = np.exp(-np.logaddexp(0, -gap)), np.exp(-np.logaddexp(0, gap))
        return Jet(
            np.logaddexp(self.value, other.value),
            mine * self.first + theirs * other.first,
            mine * self.second + theirs * other.second + mine * theirs * (self.first - other.first) ** 2,
        )

    def sum(self) -> Jet:
        """The sum over the last axis, which is kept."""
        return Jet(*(part.sum(axis=-1, keepdims=True) for part in (self.value, self.first, self.second)))

    def _apply(self, value: Any, first: Any, second: Any) -> Jet:
        return Jet(value, first * self.first, second * self.first**2 + first * self.second)
