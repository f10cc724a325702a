"""Whether an input continues the run in an existing file."""

from pathlib import Path
from typing import Any

from mpt.config import Input
from mpt.errors import InputError
from mpt.models.base import System
from mpt.runfile import Header

_MAY_GROW = ("run.sweeps", "model.samples")
_START_AGAIN = "Choose another output, or start again with --overwrite"


def _settings(given: Input) -> dict[str, Any]:
    """The input by dotted key. A folder may move, so paths count by their last part; the graph by its content."""
    values = given.to_dict()
    settings = {"seed": values.pop("seed")}
    settings |= {f"{name}.{key}": value for name, table in values.items() for key, value in table.items()}
    for key in "model.kind", "ladder.heat_capacity":
        if key in settings:
            settings[key] = Path(settings[key]).name
    return settings | ({"model.graph": "a graph"} if "model.graph" in settings else {})


def check_continues(path: Path, stored: Header, given: Input, system: System, edit_is_harmless: bool) -> None:
    old, new = _settings(stored.input), _settings(given)
    for key in old | new:
        before, now = old.get(key, "unset"), new.get(key, "unset")
        if before != now and not (
            key in _MAY_GROW and isinstance(now, int) and now > before and _grows(given, key)
        ):
            raise InputError(
                f"{path}: holds another run: {key} is {before} there and {now} here. {_START_AGAIN}"
            )
    if stored.system.fingerprint == system.fingerprint:
        return
    if "model.graph" in new:
        raise InputError(f"{path}: holds another run: the edges in model.graph have changed. {_START_AGAIN}")
    if not edit_is_harmless:
        raise InputError(
            f"{path}: the source of model.kind has changed since this run began. If the physics is the same, "
            "add --model-edit-is-harmless; if not, choose another output or start again with --overwrite"
        )
    if (stored.system.sites, list(stored.system.observables.items())) != (
        system.sites,
        list(system.observables.items()),
    ):
        raise InputError(f"{path}: the edit to model.kind changed its sites or observables. {_START_AGAIN}")


def _grows(given: Input, key: str) -> bool:
    """A user's model may have a parameter called `samples`, which is not a campaign's."""
    return key != "model.samples" or given.samples > 1
