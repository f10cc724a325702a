"""The colour of a spin: by its sign, or for a vector by its direction."""

import numpy as np
from matplotlib.colors import hsv_to_rgb, to_rgba_array
from matplotlib.figure import Figure

from mpt.kernels.arrays import Array, Floats

_DOWN, _EMPTY, _UP = to_rgba_array(["#2166ac", "#e0e0e0", "#f4a532"])[:, :3]
_WHEEL = 0.1  # of the figure's width


def colours(spins: Array) -> Floats:
    """RGB in place of the last axis, which has the components. The hue is the angle in the xy plane."""
    if spins.shape[-1] == 1:
        return np.where(spins > 0, _UP, np.where(spins < 0, _DOWN, _EMPTY))
    hue = np.arctan2(spins[..., 1], spins[..., 0]) / (2 * np.pi) % 1
    z = spins[..., 2].clip(-1, 1) if spins.shape[-1] > 2 else 0 * hue
    saturation, value = 0.7 * (1 - z.clip(min=0)), 0.97 * (1 + 0.65 * z.clip(max=0))
    return np.where(spins.any(axis=-1, keepdims=True), hsv_to_rgb(np.stack([hue, saturation, value], -1)), _EMPTY)


def add_wheel(figure: Figure, components: int) -> None:
    """The key to `colours`, at the figure's right. For three components it is the sphere, with +z in the middle."""
    figure.set_layout_engine("constrained", rect=(0, 0, 1 - _WHEEL, 1))
    wheel = figure.add_axes((1 - 0.9 * _WHEEL, 0.3, 0.65 * _WHEEL, 0.5))
    x, y = np.meshgrid(*[np.linspace(-1, 1, 129)] * 2)
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    polar = np.pi * radius if components > 2 else np.full_like(radius, np.pi / 2)
    spins = np.stack([np.sin(polar) * np.cos(angle), np.sin(polar) * np.sin(angle), np.cos(polar)], -1)
    wheel.imshow(np.dstack([colours(spins), radius <= 1]), origin="lower", extent=(-1, 1, -1, 1))
    wheel.text(1.1, 0, "x", va="center")
    wheel.text(0, 1.15, "y", ha="center")
    if components > 2:
        wheel.text(0, -1.15, "light: +z\ndark: −z", ha="center", va="top", size="small")
    wheel.set_axis_off()
