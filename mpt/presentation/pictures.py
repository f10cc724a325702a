"""Pictures of a lattice at a few rungs: its structure factor, and a configuration."""

import itertools
import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from mpt.analysis.result import Analysis
from mpt.kernels.arrays import Array, Floats
from mpt.lattices.lattice import Lattice
from mpt.presentation.spin_colours import add_wheel, colours
from mpt.presentation.tables import amount
from mpt.runfile.records import shown_rungs

_MOST_STEPS = 96  # from q = 0 to the picture's edge; a multiple of 24, so that it meets halves, thirds and quarters
_MOST_ARROWS, _MOST_DOTS, _MOST_TILES = 400, 1600, 512**2
_PEAKED = 30  # S has a logarithmic scale where its largest value is this many times the median


def _panels(result: Analysis, values: Floats, height: float, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure((11, height * rows), layout="constrained")
    panels = [figure.add_subplot(rows, -(-len(values) // rows), n + 1) for n in range(len(values))]
    for panel, value in zip(panels, values, strict=True):
        panel.set_title(amount(f"{result.path.symbol} = {value:.4g}", "parameter", result))
    return figure, panels


def structure_factor(result: Analysis) -> Figure | None:
    if not (found := result.structure_factor):
        return None
    lattice, zones = found.displacements.lattice, found.displacements.zones()
    rungs, lengths = shown_rungs(len(found.values)), lattice.lengths
    if len(lengths) == 1:
        figure, panels = _panels(result, found.values[rungs], 3.0)
        q = _steps(lengths[0], zones[0])
        curves = found.at(q[:, None], rungs)
        for panel, mean, error in zip(panels, curves.mean, curves.error, strict=True):
            panel.errorbar(q, mean, error, linewidth=1)
            panel.set(xlabel="q", ylim=(0, None))
        panels[0].set_ylabel("S(q)")
        return figure
    q, xs, ys, labels = _plane(lattice, max(zones))
    figure, panels = _panels(result, found.values[rungs], 4.2, -(-len(rungs) // 2))
    for panel, values in zip(panels, found.at(q, rungs, errors=False).mean, strict=True):
        if not (high := np.nan_to_num(values).max()):
            continue
        middle = max(np.median(values), 1e-5 * high)
        norm = LogNorm(middle / 3, high, clip=True) if high > _PEAKED * middle else Normalize(0, high)
        mesh = panel.pcolormesh(xs, ys, values, norm=norm, cmap="magma", shading="nearest", rasterized=True)
        figure.colorbar(mesh, cax=panel.inset_axes((1.03, 0, 0.04, 1)))
        panel.set(xlabel=labels[0], ylabel=labels[1], aspect=labels[2], xlim=labels[3], ylim=labels[4])
        panel.locator_params(nbins=5)
    return figure


def _steps(length: int, reach: int) -> Floats:
    """Wave numbers that fit this length, from -reach to reach."""
    return np.unique(np.rint(np.linspace(-reach, reach, 2 * _MOST_STEPS + 1) * length)) / length


def _plane(lattice: Lattice, zones: int) -> tuple[Floats, Floats, Floats, tuple[Any, ...]]:
    """The wave vectors of a picture; where each is drawn; and the axes' names, aspect and ranges."""
    lengths, vectors = lattice.lengths, np.array(lattice.cell.vectors, float)
    gram = vectors @ vectors.T / (vectors[0] @ vectors[0])
    if len(lengths) == 3 and lengths[0] == lengths[1] and np.allclose(gram, np.eye(3)):
        h, along = np.meshgrid(_steps(lengths[0], zones), _steps(lengths[2], zones))
        reach = -zones, zones
        return np.stack([h, h, along], -1), h, along, ("(h, h, 0)", "(0, 0, l)", 0.5**0.5, reach, reach)
    # The first two reciprocal vectors, in a plane of their own with the first cell vector along x.
    reciprocal = np.linalg.inv(np.linalg.cholesky(np.linalg.inv(np.linalg.inv(gram)[:2, :2]))).T
    half = zones * np.linalg.norm(reciprocal, axis=1).min()
    reaches = np.ceil(half * abs(np.linalg.inv(reciprocal)).sum(axis=0) - 1e-9).astype(int).clip(max=4 * zones)
    grid = np.stack(np.meshgrid(*map(_steps, lengths[:2], reaches)), -1)
    xs, ys = np.moveaxis(grid @ reciprocal, -1, 0)
    q = np.pad(grid, [(0, 0), (0, 0), (0, len(lengths) - 2)])
    plane = f", in the plane (h, k{', 0' * (len(lengths) - 2)})" * (len(lengths) > 2)
    return q, xs, ys, ("$q_x a/2π$", f"$q_y a/2π${plane}", 1, (-half, half), (-half, half))


def configurations(result: Analysis) -> Figure | None:
    run = result.runs[0]
    model = run.header.input.model
    if not (run.first and run.first.last_states and (lattice := model.spin_lattice())):
        return None
    states = run.first.last_states
    figure, panels = _panels(result, run.ladder[list(states)], 1.2 if len(lattice.lengths) == 1 else 3.0)
    for panel, state in zip(panels, states.values(), strict=True):
        spins = model.drawn_spins(state, run.first.disorder).reshape(lattice.sites, -1)
        _draw(panel, lattice, spins)
        panel.set_axis_off()
    if spins.shape[1] > 1:
        add_wheel(figure, spins.shape[1])
    return figure


def _draw(panel: Axes, lattice: Lattice, spins: Array) -> None:
    """A corner of a large lattice, and in three dimensions or more the lower half of the first layer of cells."""
    cell, axes, components = lattice.cell, len(lattice.lengths), spins.shape[1]
    grid = spins.reshape(*(*lattice.lengths, 1)[:2], -1, lattice.basis, components)[:, :, 0]
    if axes == 1:
        panel.imshow(colours(grid[: math.isqrt(_MOST_TILES), 0].swapaxes(0, 1)), aspect="auto", interpolation="none")
        return
    sites, vectors = np.array(cell.sites, float), np.array(cell.vectors, float)
    flat = np.linalg.cholesky(vectors[:2] @ vectors[:2].T)
    layer = np.flatnonzero((sites[:, 2:] - sites[0, 2:]) ** 2 @ np.ones(axes - 2) < 0.2)
    # A tile for each site shows domains best, but would hide a small lattice's triangles, and its arrows.
    most = _MOST_DOTS if components == 1 else _MOST_ARROWS
    tiled = lattice.basis == 1 and ((components == 1 and not flat[1, 0]) or grid[..., 0].size > most)
    side = max(1, math.isqrt(_MOST_TILES if tiled else most // len(layer)))
    grid, cells = grid[:side, :side], np.moveaxis(np.indices(grid[:side, :side].shape[:2]), 0, -1)
    panel.set_aspect(1)
    if tiled:
        corners = np.moveaxis(np.indices([length + 1 for length in grid.shape[:2]]), 0, -1) @ flat
        panel.pcolormesh(*np.moveaxis(corners, -1, 0), colours(grid[:, :, 0]), rasterized=True)
        return
    places, lines = (cells[:, :, None] + sites[:, :2]) @ flat, []
    for first, second, offset in (cell.bonds[kind] for kind in lattice.shortest()):
        if first in layer and second in layer and not any(offset[2:]):
            for x, y in itertools.product(*map(range, grid.shape[:2])):
                if 0 <= x + offset[0] < grid.shape[0] and 0 <= y + offset[1] < grid.shape[1]:
                    lines.append([places[x, y, first], places[x + offset[0], y + offset[1], second]])
    panel.add_collection(LineCollection(lines, colors="0.7", linewidths=0.5, zorder=0))
    dots, shown = places[:, :, layer].reshape(-1, 2), grid[:, :, layer].reshape(-1, components)
    spacing = math.sqrt(abs(np.linalg.det(flat)) / len(layer))
    area = (125 * spacing / max(np.ptp(dots, axis=0).max(), flat[0, 0])) ** 2
    outline = 0.4 * (components > 2) * shown.any(axis=1)  # a spin along z is nearly white
    panel.scatter(dots[:, 0], dots[:, 1], s=min(area, 100), c=colours(shown), edgecolors="0.4", linewidths=outline)
    if components > 1:
        arrows = np.c_[dots, shown[:, :2]][shown.any(axis=1)].T
        sizes: dict[str, Any] = {"scale": 1.1 / spacing, "width": spacing / 14, "headwidth": 4, "minlength": 0}
        panel.quiver(*arrows, pivot="middle", units="xy", scale_units="xy", **sizes)
        panel.update_datalim([dots.min(axis=0) - spacing / 2, dots.max(axis=0) + spacing / 2])
