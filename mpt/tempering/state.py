"""A simulation's state as named arrays, in a form that does not depend on the number of ranks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mpt.arrays import Array


class Share(NamedTuple):
    """One rank's rows of an array."""

    values: Array
    start: int
    shape: tuple[int, ...]  # of the whole


State = dict[str, Share]
Saved = Mapping[str, Any]  # whole arrays, or anything that slices like them, such as HDF5 datasets


def rows(arrays: Mapping[str, Array], share: range, total: int) -> State:
    return {name: Share(values, share.start, (total, *values.shape[1:])) for name, values in arrays.items()}


def whole(arrays: Mapping[str, Any]) -> State:
    return {name: Share(np.asarray(values), 0, np.shape(values)) for name, values in arrays.items()}


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}_{name}": values for name, values in arrays.items()}


def under(prefix: str, saved: Saved) -> dict[str, Any]:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}_"): saved[name] for name in saved if name.startswith(f"{prefix}_")}
