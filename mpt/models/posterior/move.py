"""The move of a posterior's points, guided by a mixture q of Student's t distributions for each rung.

Each offer leaves q unchanged, so Metropolis and Hastings accept it by the change in (prior × L^β) / q. They alternate:

- a *jump* draws afresh from q, and so crosses between modes;
- a *step* picks one of q's parts by its share at the point, and takes Crank and Nicolson's step of size s in it:
  y' = μ + √(1 - s²) (y - μ) + s ξ, with ξ drawn from that part.

At β = 0 each offer is drawn from the prior itself.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mpt.errors import RunError
from mpt.kernels.arrays import Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.step import Handle
from mpt.kernels.stream import stream_over
from mpt.models.posterior.likelihood import ZERO, Slot, energy_at
from mpt.models.posterior.mixture import Mixture
from mpt.models.posterior.prior import Prior, log_prior, to_parameters

# A point's row holds -ln L; its last sweep's bridges and calls; then its parameters, and then their latent numbers.
ENERGY, UP, DOWN, CALLS, PARAMETERS = range(5)
# A point's counts: its correlation with where it was; its usual steps; and ln(target / q), up to a constant.
MEMORY, STEPS, ACCEPTED, MISSED, COUNTS = range(5)
_SHORT_SHARE, _SHORT_DECADES = 0.125, 3  # some steps are far shorter than usual, for places that q has missed
_JUMP_TRIES = 64  # to land within the prior
MOST_DRAWS = 200_000


class Guides(NamedTuple):
    """What the move knows of each rung. The parts of all their mixtures follow each other."""

    betas: Floats
    log_z: Floats  # roughly
    steps: Floats  # s
    first: Ints  # (rung + 1,): its first part
    below: Floats  # (part,): the weight up to and with it
    means: Floats
    factors: Floats
    inverses: Floats
    sizes: Floats  # (part,): its density is [size × (1 + squared distance / ν)]^-power
    squarings: int  # the power, (ν + parameters) / 2, is 2 to this

    @classmethod
    def of(cls, betas: Floats, log_z: Floats, steps: Floats, mixtures: list[Mixture]) -> "Guides":
        weights, means, factors = map(np.concatenate, zip(*mixtures, strict=True))
        squarings = max(2 * means.shape[1] - 1, 3).bit_length()  # ν grows with the dimensions, or q would be too wide
        heights = np.log(weights) - np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        first = np.cumsum([0, *(len(each.weights) for each in mixtures)])
        below = np.concatenate([each.weights.cumsum() / each.weights.sum() for each in mixtures])
        inverses, sizes = np.linalg.inv(factors), np.exp(-heights / 2**squarings)
        return cls(betas, log_z, steps, first, below, means, factors, inverses, sizes, squarings)


class Room(NamedTuple):
    latent: Floats  # of an offer
    spare: Floats
    shares: Floats  # (point or offer, part)
    distances: Floats  # likewise, squared
    totals: Floats  # (point or offer,): of the shares

    @classmethod
    def for_(cls, guides: Guides) -> "Room":
        latent, spare = np.zeros((2, guides.means.shape[1]))
        shares, distances = np.zeros((2, 2, np.diff(guides.first).max()))
        return cls(latent, spare, shares, distances, np.zeros(2))


class Target(NamedTuple):
    prior: Prior
    slot: Slot


@inline
def sweep(
    count: int,
    rows: Floats,
    streams: Words,
    rungs: Ints,
    counts: Floats,
    moves: int,
    floor: float,
    guides: Guides,
    target: Target,
    likelihood: Handle,
    room: Room,
) -> None:
    """A sweep is this many `moves`.

    With a finite `floor`, it moves only the points whose ln(target / q) is above that, by short steps that stay above.
    """
    for point in range(len(rows)):
        row, rung, rng, now = rows[point], rungs[point], stream_over(streams[point]), 0
        latent, beta = row[PARAMETERS + len(room.latent) :], guides.betas[rung]
        excess = log_prior(target.prior, latent) - _log_density(guides, rung, latent, room, now)
        row[CALLS] = 0
        for _ in range(count if excess - beta * row[ENERGY] >= floor else 0):
            row[UP] = row[DOWN] = row[CALLS] = 0.0
            up, down = _bridges(guides, rung, row[ENERGY])
            for move in range(moves):
                size, usual = 1.0, False
                if beta == 0:
                    height = _draw(target.prior, room.latent, rng)
                elif move % 2 == 0 and floor == -math.inf:
                    height = _jump(guides, rung, target.prior, room, rng)
                else:
                    usual = rng.random() >= _SHORT_SHARE and floor == -math.inf
                    size = 1 - rng.random() / 2 if usual else 0.1 ** (_SHORT_DECADES * rng.random())
                    size *= guides.steps[rung]
                    height = _step(guides, rung, target.prior, latent, size, room, now, rng)
                counts[point, STEPS] += usual
                if height > -math.inf:
                    to_parameters(target.prior, room.latent, target.slot.point)
                    energy = energy_at(target.slot, likelihood)
                    row[CALLS] += 1
                    height -= _log_density(guides, rung, room.latent, room, 1 - now) if beta else 0.0
                    cost = beta * (energy - row[ENERGY]) - (height - excess)
                    allowed = energy < ZERO and height - beta * energy >= floor
                    if beta == 0 or (allowed and cost <= rng.exponential()):
                        _take(row, energy, target.slot.point, room.latent)
                        excess, now = height, 1 - now
                        up, down = _bridges(guides, rung, energy)
                        counts[point, MEMORY] *= math.sqrt(1 - size * size)
                        counts[point, ACCEPTED] += usual
                row[UP] += up / moves
                row[DOWN] += down / moves
        counts[point, MISSED] = excess - beta * row[ENERGY]


@inline
def scatter(_: int, rows: Floats, streams: Words, target: Target, likelihood: Handle, room: Room) -> None:
    """Draw each point from the part of the prior where the likelihood is not zero, and count the tries."""
    for point in range(len(rows)):
        row, rng, energy = rows[point], stream_over(streams[point]), ZERO
        row[CALLS] = 0
        while energy >= ZERO:
            if row[CALLS] == MOST_DRAWS:
                raise RunError("the likelihood was zero at 200,000 draws from the prior in a row; narrow the prior")
            _draw(target.prior, room.latent, rng)
            to_parameters(target.prior, room.latent, target.slot.point)
            energy = energy_at(target.slot, likelihood)
            row[CALLS] += 1
        _take(row, energy, target.slot.point, room.latent)


@inline
def _take(row: Floats, energy: float, parameters: Floats, latent: Floats) -> None:
    row[ENERGY] = energy
    for index in range(len(latent)):
        row[PARAMETERS + index], row[PARAMETERS + len(latent) + index] = parameters[index], latent[index]


@inline
def _bridges(guides: Guides, rung: int, energy: float) -> tuple[float, float]:
    """Bennett's two functions, whose means give the ratio of Z to the next rung's; see `analysis/evidence.py`."""
    up = down = 0.0
    if rung + 1 < len(guides.betas):
        up = 1 / (1 + math.exp(_rise(guides, rung, energy)))
    if rung > 0:
        down = 1 / (1 + math.exp(-_rise(guides, rung - 1, energy)))
    return up, down


@inline
def _rise(guides: Guides, pair: int, energy: float) -> float:
    return float((guides.betas[pair + 1] - guides.betas[pair]) * energy + (guides.log_z[pair + 1] - guides.log_z[pair]))


@inline
def _draw(prior: Prior, latent: Floats, rng: Any) -> float:
    """From the prior. Like the next two, it writes an offer and returns its `log_prior`."""
    height = -math.inf
    while height == -math.inf:
        for index in range(len(latent)):
            latent[index] = rng.random() if prior.uniform[index] else rng.normal()
        height = log_prior(prior, latent)
    return height


@inline
def _jump(guides: Guides, rung: int, prior: Prior, room: Room, rng: Any) -> float:
    """Trying again cuts q off at the prior's edge, by a factor that is the same from every point."""
    freedom, height = 2 * 2**guides.squarings - len(room.latent), -math.inf
    for _ in range(_JUMP_TRIES):
        part, chosen = guides.first[rung], rng.random()
        while part + 1 < guides.first[rung + 1] and guides.below[part] < chosen:
            part += 1
        room.latent[:] = 0.0
        _add_noise(guides, part, math.sqrt(freedom / _chi_squared(freedom, rng)), room, rng)
        height = log_prior(prior, room.latent)
        if height > -math.inf:
            break
    return float(height)


@inline
def _step(
    guides: Guides, rung: int, prior: Prior, latent: Floats, size: float, room: Room, now: int, rng: Any
) -> float:
    """A t distribution is a Gaussian whose width is random. The step draws that width, given the point."""
    place, chosen = 0, rng.random() * room.totals[now] - room.shares[now, 0]
    while chosen > 0 and place + 1 < guides.first[rung + 1] - guides.first[rung]:
        place += 1
        chosen -= room.shares[now, place]
    part, twice_power, kept = guides.first[rung] + place, 2 * 2**guides.squarings, math.sqrt(1 - size * size)
    width = math.sqrt((twice_power - len(latent) + room.distances[now, place]) / _chi_squared(twice_power, rng))
    for index in range(len(latent)):
        room.latent[index] = kept * (latent[index] - guides.means[part, index])
    _add_noise(guides, part, size * width, room, rng)
    return float(log_prior(prior, room.latent))


@inline
def _add_noise(guides: Guides, part: int, width: float, room: Room, rng: Any) -> None:
    """To the offer, with the part's mean."""
    latent, noise = room.latent, room.spare
    for index in range(np.uint64(len(latent))):
        noise[index] = width * rng.normal()
        latent[index] += guides.means[part, index] + _times_row(guides.factors, np.uint64(part), index, noise)


@inline
def _times_row(triangles: Floats, part: Any, row: Any, vector: Floats) -> float:
    total, column = triangles[part, row, 0] * vector[0], np.uint64(0)
    while column < row:  # LLVM would unroll a counted loop, at a loss for so few terms
        column += np.uint64(1)
        total += triangles[part, row, column] * vector[column]
    return float(total)


@inline
def _log_density(guides: Guides, rung: int, latent: Floats, room: Room, side: int) -> float:
    """ln q, up to a constant. It leaves each part's share and distance on this side of the room."""
    first, power, offsets = np.uint64(guides.first[rung]), 2**guides.squarings, room.spare
    shares, parts, least = room.shares[side], np.uint64(guides.first[rung + 1]) - first, math.inf
    per_distance = 1 / (2 * power - len(latent))
    for place in range(parts):
        part, distance = first + place, 0.0
        for index in range(np.uint64(len(latent))):
            offsets[index] = latent[index] - guides.means[part, index]
            distance += _times_row(guides.inverses, part, index, offsets) ** 2
        room.distances[side, place] = distance
        shares[place] = guides.sizes[part] * (1 + distance * per_distance)
        least = min(least, shares[place])
    total = 0.0
    for place in range(parts):
        share = least / shares[place]
        for _ in range(guides.squarings):
            share *= share
        shares[place], total = share, total + share
    room.totals[side] = total
    return math.log(total) - power * math.log(least)


@inline
def _chi_squared(freedom: int, rng: Any) -> float:
    """By the method of Marsaglia and Tsang."""
    shape, cube, accepted = freedom / 2 - 1 / 3, 1.0, False
    while not accepted:
        normal = rng.normal()
        cube = (1 + normal / math.sqrt(9 * shape)) ** 3
        accepted = cube > 0 and -rng.exponential() < normal * normal / 2 + shape * (1 - cube + math.log(cube))
    return float(2 * shape * cube)
