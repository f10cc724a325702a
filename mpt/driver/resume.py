"""Whether an input continues the run in an existing file."""

import sys
from pathlib import Path
from typing import Any

from mpt.config import Input
from mpt.errors import InputError
from mpt.models.base import System
from mpt.runfile import Header
from mpt.tempering.spec import RunSpec

_START_AGAIN = "Choose another output, or start again with --overwrite"


def settings(given: Input) -> dict[str, Any]:
    """The input by dotted key. A folder may move, so paths count by their last part."""
    values = given.to_dict()
    values["model"] |= given.model.spelt_alike()
    if table := given.ladder.table_file:
        values["ladder"]["heat_capacity"] = Path(table).name
    found = {"seed": values.pop("seed", None)}
    return found | {f"{name}.{key}": value for name, table in values.items() for key, value in table.items()}


def changed_kernels(stored: Header, now: Header) -> str | None:
    """What to tell a user whose run will go on correctly, but not bit for bit."""
    changed = [name for name, version in now.kernels.items() if stored.kernels.get(name) != version]
    if not changed:
        return None
    return (
        f"this mpt uses random numbers differently in the kernel {', '.join(changed)}. The run stays valid, "
        "but will not match an unbroken one bit for bit"
    )


def asks_more(before: RunSpec, now: RunSpec) -> bool:
    """Whether a run that has reached its `target_error` must go on."""
    return (now.target_error or 0) < (before.target_error or 0)


def check_continues(path: Path, stored: Header, given: Input, system: System, edit_is_harmless: bool) -> None:
    old, new = settings(stored.input), settings(given)
    for key in old | new:
        before, now = old.get(key, "unset"), new.get(key, "unset")
        if before == now or key == "run.target_error":
            continue
        # A user's model may have a parameter called `samples`, which is not a campaign's.
        if key == "run.sweeps" or (key == "model.samples" and given.model.disordered):
            if now < before:
                raise InputError(f"{path}: {key} is {before} there and {now} here, and can only grow. {_START_AGAIN}")
        else:
            raise InputError(f"{path}: holds another run: {key} is {before} there and {now} here. {_START_AGAIN}")
    if not stored.system.differs_from(system):
        return
    if given.model.closed:
        raise InputError(f"{path}: holds another run: {given.model.fingerprinted}. {_START_AGAIN}")
    if not edit_is_harmless:
        reason, python = given.model.fingerprinted, stored.versions["python"]
        if python.split(".")[:2] != sys.version.split(".")[:2]:
            reason = f"this run began under Python {python}, so mpt cannot tell whether model.kind has changed"
        raise InputError(
            f"{path}: {reason}. If the physics is the same, "
            "add --model-edit-is-harmless; if not, choose another output or start again with --overwrite"
        )
    if stored.system.sites != system.sites or [*stored.system.observables.items()] != [*system.observables.items()]:
        raise InputError(f"{path}: the edit to model.kind changed its sites or observables. {_START_AGAIN}")
