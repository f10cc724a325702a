"""`mpt.Posterior`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mpt.errors import InputError

MAX_PARAMETERS = 200


class Posterior:
    """A likelihood and a prior. mpt supplies the move, the ladder, the evidence and the draws.

    `log_likelihood(x)` takes an array of the parameters and returns ln L, which may be -inf. It runs compiled if it is
    decorated with `numba.njit`. `prior` is one of:

    - a list of scipy distributions, such as `stats.norm(0, 1)`, one for each parameter;
    - a dict of those, which also names the parameters;
    - a function that turns an array of uniform numbers from 0 to 1 into parameters. `parameters` is then their number,
      or a list of their names.
    """

    def __init__(
        self,
        log_likelihood: Callable[[Any], float],
        prior: Sequence[Any] | Mapping[str, Any] | Callable[[Any], Any],
        parameters: int | Sequence[str] | None = None,
    ) -> None:
        if not callable(log_likelihood):
            raise InputError(f"a posterior's log_likelihood must be a function, not {log_likelihood!r}")
        self.log_likelihood = log_likelihood
        self.transform = prior if callable(prior) and not _is_distribution(prior) else None
        self.distributions = [] if self.transform else _listed(prior)
        if self.transform and parameters is None:
            raise InputError("a prior that is a function needs `parameters`: their number, or a list of their names")
        self.names = _names(list(prior) if isinstance(prior, Mapping) else parameters, len(self.distributions))
        for name, distribution in zip(self.names, self.distributions, strict=False):
            if not _is_distribution(distribution):
                raise InputError(
                    f"the prior of {name} must be a scipy distribution of one variable, such as stats.norm(0, 1), not "
                    f"{distribution!r}. For parameters that depend on each other, give a function of the unit cube"
                )


def _is_distribution(given: Any) -> bool:
    return hasattr(given, "cdf") and (hasattr(given, "ppf") or hasattr(given, "icdf"))


def _listed(prior: Any) -> list[Any]:
    if isinstance(prior, Mapping):
        return list(prior.values())
    return list(prior) if isinstance(prior, Sequence) and not isinstance(prior, str) else [prior]


def _names(given: Any, distributions: int) -> list[str]:
    count = distributions if given is None else given if hasattr(given, "__index__") else len(given)
    if not 1 <= count <= MAX_PARAMETERS:
        raise InputError(f"a posterior has 1 to {MAX_PARAMETERS} parameters, not {count}")
    if distributions and count != distributions:
        raise InputError(f"the posterior has {count} parameters, and its prior {distributions} distributions")
    if given is None or hasattr(given, "__index__"):
        return [f"x{index}" for index in range(count)]
    names = list(given)
    if isinstance(given, str) or not all(isinstance(name, str) and name for name in names) or len(set(names)) < count:
        raise InputError(f"the parameters need a list of distinct names, not {given!r}")
    return names
