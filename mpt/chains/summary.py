"""Everything that is known of one chain, with the reason for whatever is not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from mpt.chains.chain import as_chain, has_detailed_balance, has_global_balance
from mpt.chains.cuts import Conductance, conductance
from mpt.chains.mixing import initial_distribution, mixing_time, worst_mixing_time
from mpt.chains.spectrum import eigenvalues, gap_of
from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats

T = TypeVar("T")


@dataclass(frozen=True)
class Summary:
    """A value is None if it doesn't exist or is out of reach, and `notes` says why."""

    states: int
    irreducible: bool
    period: int
    start: int
    stationary: Floats | None
    global_balance: bool | None
    detailed_balance: bool | None
    eigenvalues: Array | None
    spectral_gap: float | None
    conductance: Conductance | None
    mixing_time: int | None
    worst_mixing_time: int | None
    notes: list[str]


def summarize(matrix: Any, start: int = 0) -> Summary:
    chain = as_chain(matrix)
    initial = initial_distribution(chain, start)
    notes = []

    def attempt(compute: Callable[..., T], *args: Any) -> T | None:
        try:
            return compute(chain, *args)
        except InputError as error:
            if str(error) not in notes:
                notes.append(str(error))
            return None

    if len(chain.closed_classes) == 1 and not chain.irreducible:
        closed = chain.closed_classes[0]
        notes.append(
            f"the chain is reducible: once at state {closed[0]}, "
            f"it never returns to {chain.states - len(closed)} of its {chain.states} states"
        )
    values = attempt(eigenvalues)
    return Summary(
        states=chain.states,
        irreducible=chain.irreducible,
        period=chain.period,
        start=start,
        stationary=attempt(lambda chain: chain.stationary),
        global_balance=attempt(has_global_balance),
        detailed_balance=attempt(has_detailed_balance),
        eigenvalues=values,
        spectral_gap=None if values is None else gap_of(chain, values),
        conductance=attempt(conductance),
        mixing_time=attempt(mixing_time, initial),
        worst_mixing_time=attempt(worst_mixing_time),
        notes=notes,
    )
