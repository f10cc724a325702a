"""A whole input, from a file or a dict."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from mpt.config.ladder import NAMED_SOURCES, LadderSpec
from mpt.config.model import IsingSpec, ModelSpec, Seed, UserSpec, convert_model
from mpt.config.run import RunSpec
from mpt.config.table import Table, convert, convert_value, lower_keys
from mpt.errors import InputError, suggestion
from mpt.text import read_text

MAX_INPUT_BYTES = 2**20

Source = str | os.PathLike[str] | Mapping[str, Any]
_SPECS: dict[str, type[Table]] = {"model": IsingSpec, "ladder": LadderSpec, "run": RunSpec}
_TABLES = tuple(_SPECS)


class Input(msgspec.Struct, frozen=True):
    seed: int | None
    model: ModelSpec
    ladder: LadderSpec
    run: RunSpec
    text: str = ""  # as the user wrote it

    @property
    def samples(self) -> int:
        return self.model.samples if isinstance(self.model, IsingSpec) else 1

    def resolved(self, seed: int) -> "Input":
        """With `seed` if it has none, and with the defaults that depend on other keys."""
        seed = seed if self.seed is None else self.seed
        model = self.model.resolved(seed) if isinstance(self.model, IsingSpec) else self.model
        return replace(self, seed=seed, model=model)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `parse_input` takes back. A Python object is replaced by its type's name."""
        model = asdict(self.model)
        model |= model.pop("parameters", {})
        if not isinstance(model["kind"], str):
            model["kind"] = f"python:{type(model['kind']).__name__}"
        if isinstance(self.model, IsingSpec) and not isinstance(self.model.graph, str | None):
            model["graph"] = "python:matrix"
        values: dict[str, Any] = {} if self.seed is None else {"seed": self.seed}
        for name, table in zip(_TABLES, (model, asdict(self.ladder), asdict(self.run)), strict=True):
            values[name] = {key: value for key, value in table.items() if value is not None}
        return msgspec.json.decode(msgspec.json.encode(values, enc_hook=_plain))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def load_input(source: Source, overrides: Sequence[str] = (), needs_run: bool = True) -> Input:
    """Read an input, apply `KEY=VALUE` overrides, and make its paths absolute."""
    if isinstance(source, Mapping):
        return _located(parse_input(source, overrides, needs_run), Path())
    path = Path(source)
    text = read_text(path, MAX_INPUT_BYTES)
    try:
        return replace(_located(parse_input(tomllib.loads(text), overrides, needs_run), path.parent), text=text)
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def parse_input(values: Mapping[str, Any], overrides: Sequence[str] = (), needs_run: bool = True) -> Input:
    values = lower_keys(values, "")
    if not isinstance(values.get("model", {}), Mapping | str | int | float | list):
        values["model"] = {"kind": values["model"]}
    for name in _TABLES:
        if not isinstance(values.setdefault(name, {}), Mapping):
            raise InputError(f"{name} must be a table, under the heading [{name}]")
    for override in overrides:
        _override(values, override)
    _check_placement(values)
    if not needs_run:
        values["run"] = {"sweeps": 1} | lower_keys(values["run"], "run.")
    parsed = Input(
        seed=convert_value(values.get("seed"), Seed | None, "seed"),
        model=convert_model(values["model"]),
        ladder=convert(values["ladder"], LadderSpec, "ladder"),
        run=convert(values["run"], RunSpec, "run"),
    )
    if parsed.samples > 1 and parsed.run.simulated:
        raise InputError("model.samples needs parallel tempering, since each sample would need its own weights")
    if parsed.run.single_moves and len(parsed.ladder.temperatures or ()) == 1:
        raise InputError("run.protocol = 'sabo2008' needs at least two temperatures")
    return parsed


def _check_placement(values: Mapping[str, Any]) -> None:
    """Refuse unknown top-level keys, and keys under the wrong heading."""
    homes = {"seed": "at the top, above every heading"}
    for name, table in _SPECS.items():
        homes |= dict.fromkeys(table.__struct_fields__, f"under [{name}]")
    for key in values.keys() - {"seed", *_TABLES}:
        hint = f"it belongs {homes[key]}" if key in homes else suggestion(key, ["seed", *_TABLES])
        raise InputError(f"unknown key {key}; {hint}")
    kind = lower_keys(values["model"], "model.").get("kind", "ising")
    for name, table in _SPECS.items():
        if name == "model" and kind != "ising":
            continue  # another model's parameters may have any names
        for key in homes.keys() & lower_keys(values[name], f"{name}.").keys() - set(table.__struct_fields__):
            raise InputError(f"unknown key {name}.{key}; it belongs {homes[key]}")


def _override(values: dict[str, Any], override: str) -> None:
    dotted, equals, text = (part.strip() for part in override.partition("="))
    if not (dotted and equals):
        raise InputError(f"--set {override}: expected KEY=VALUE, as in model.size=32")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = _bare(text)
    name, _, key = dotted.partition(".")
    name = name.lower()
    if name not in _TABLES:
        values[dotted.lower()] = value
    elif not key:
        raise InputError(f"--set {override}: name a key of the table, as in {name}.KEY=VALUE")
    else:
        others = {old: kept for old, kept in values[name].items() if old.lower() != key.lower()}
        values[name] = others | {key: value}


def _bare(text: str) -> float | str:
    """What TOML refuses and a shell user types: `.5`, or a word without its quotes."""
    try:
        return float(text)
    except ValueError:
        return text


def _located(parsed: Input, folder: Path) -> Input:
    def locate(path: str | os.PathLike[str]) -> str:
        return str((folder / os.path.expanduser(path)).absolute())  # noqa: PTH111, since pathlib raises on ~name

    model, ladder = parsed.model, parsed.ladder
    if isinstance(model, IsingSpec) and isinstance(model.graph, str | os.PathLike):
        model = replace(model, graph=locate(model.graph))
    if isinstance(model, UserSpec) and isinstance(model.kind, str):
        model = replace(model, kind=locate(model.kind))
    if isinstance(ladder.heat_capacity, str):
        named = ladder.heat_capacity.lower()
        source = named if named in NAMED_SOURCES else locate(ladder.heat_capacity)
        ladder = replace(ladder, heat_capacity=source)
    return replace(parsed, model=model, ladder=ladder)
