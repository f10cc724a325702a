"""A whole input, from a file or a dict."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from mpt.errors import InputError, suggestion
from mpt.files.outputs import PathName
from mpt.files.spec import Spec, convert, convert_value, lower_keys, to_plain
from mpt.files.text import read_text
from mpt.ladders.other_paths import table_for
from mpt.ladders.spec import LadderSpec, LadderTable
from mpt.models.model import ModelSpec, Seed
from mpt.models.registry import spec_for
from mpt.tempering.methods import method_of
from mpt.tempering.spec import RunSpec

MAX_INPUT_BYTES = 2**20

Source = PathName | Mapping[str, Any]
_TABLES = ("model", "ladder", "run")
_SYNONYMS = {"min": "t_min", "max": "t_max", "values": "temperatures"}  # as other ladders spell them


class Input(msgspec.Struct, frozen=True):
    seed: int | None
    model: ModelSpec
    ladder: LadderTable
    run: RunSpec
    text: str = ""  # as the user wrote it
    notes: tuple[str, ...] = ()  # on what was filled in for the user

    @property
    def samples(self) -> int:
        return self.model.samples

    def resolved(self, seed: int) -> "Input":
        """With `seed` if it has none, and with the defaults that depend on other keys."""
        seed = seed if self.seed is None else self.seed
        return _checked(replace(self, seed=seed, model=self.model.resolved(seed)))

    def files(self) -> list[str]:
        """Paths among which are all the files that it names."""
        return list(_texts([self.ladder.table_file, *self.model.files()]))

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `parse_input` takes back. A Python object is replaced by its type's name."""
        values: dict[str, Any] = {} if self.seed is None else {"seed": self.seed}
        for name, table in zip(_TABLES, (self.model.table(), asdict(self.ladder), asdict(self.run)), strict=True):
            values[name] = {key: value for key, value in table.items() if value is not None}
        return to_plain(values)


def _checked(given: Input) -> Input:
    method_of(given.run).check(given.run, given.samples, given.ladder.rungs)
    if (parameter := given.model.path.parameter) != "temperature":
        if given.run.protocol != "sweeps":
            raise InputError(
                f"run.protocol = {given.run.protocol!r} swaps temperatures, and not a ladder's {parameter}"
            )
        if parameter == "beta" and method_of(given.run).weighted:
            raise InputError(
                "a posterior needs parallel tempering, which measures the prior and the posterior each round"
            )
        if given.run.target_energy is not None:
            raise InputError("run.target_energy needs a ladder of temperatures, whose rungs share one energy")
    if given.run.structure_factor and not given.model.spin_lattice():
        raise InputError("run.structure_factor needs spins on a lattice whose sites have positions")
    if given.run.structure_factor_interval and not given.run.structure_factor:
        raise InputError("run.structure_factor_interval needs run.structure_factor = true")
    if given.run.target_error and given.samples > 1:
        raise InputError("run.target_error is for one sample; a campaign's errors come from model.samples")
    if given.run.target_error and given.run.target_energy is not None:
        raise InputError("give run.target_error or run.target_energy, not both")
    return given


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def load_input(source: Source, overrides: Sequence[str] = (), needs_run: bool = True) -> Input:
    """Read an input, apply `KEY=VALUE` overrides, and make its paths absolute."""
    if isinstance(source, Mapping):
        return parse_input(source, overrides, needs_run, Path())
    path = Path(source)
    text = read_text(path, MAX_INPUT_BYTES)
    try:
        return replace(parse_input(tomllib.loads(text), overrides, needs_run, path.parent), text=text)
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def parse_input(
    values: Mapping[str, Any], overrides: Sequence[str] = (), needs_run: bool = True, folder: Path | None = None
) -> Input:
    """`folder` is where its paths start. Without one no file is read, as for the input that a run file holds."""
    values = lower_keys(values, "")
    if not isinstance(values.get("model", {}), Mapping | str | int | float | list):
        values["model"] = {"kind": values["model"]}
    for name in _TABLES:
        if not isinstance(values.setdefault(name, {}), Mapping):
            raise InputError(f"{name} must be a table, under the heading [{name}]")
    for override in overrides:
        _override(values, override)
    values["ladder"] = lower_keys(values["ladder"], "ladder.")
    kind = spec_for(values["model"], values["ladder"])
    table = table_for(values["ladder"], kind.paths[0].parameter)
    _check_placement(values, kind, table)
    if not needs_run:
        values["run"] = {"sweeps": 1} | lower_keys(values["run"], "run.")
    seed = convert_value(values.get("seed"), Seed | None, "seed")
    model, notes = kind.from_table(values["model"]), list[str]()
    if folder:
        model, notes = model.located(partial(_locate, folder)).completed()
    ladder = _ladder(values["ladder"], table, model, folder, notes)
    model = model.along(ladder.path(model.energy_unit))
    run = convert(model.run_defaults | lower_keys(values["run"], "run."), RunSpec, "run")
    return _checked(Input(seed, model, ladder, replace(run, method=run.method.lower()), notes=tuple(notes)))


def _ladder(
    values: dict[str, Any], table: type[LadderTable], model: ModelSpec, folder: Path | None, notes: list[str]
) -> LadderTable:
    if table is not LadderSpec:
        return convert(values, table, "ladder")
    values = {key if _SYNONYMS.get(key, key) in values else _SYNONYMS[key]: value for key, value in values.items()}
    if not values.keys() & {"t_min", "t_max", "temperatures"} and (found := model.default_range()):
        values["t_min"], values["t_max"], reason = found
        notes.append(f"{reason}, so the ladder runs from t_min = {found[0]:g} to t_max = {found[1]:g}")
    ladder = convert(values, LadderSpec, "ladder")
    if folder and ladder.heat_capacity is not None:
        source = _locate(folder, ladder.heat_capacity) if ladder.source == "table" else ladder.source
        return replace(ladder, heat_capacity=source)
    return ladder


def _check_placement(values: Mapping[str, Any], model: type[ModelSpec], ladder: type[LadderTable]) -> None:
    """Refuse unknown top-level keys, and keys under the wrong heading."""
    homes = {"seed": "at the top, above every heading"}
    specs: dict[str, type[Spec]] = {"ladder": ladder, "run": RunSpec}
    specs |= {"model": model} if model.closed else {}  # a user's parameters may have any names
    for name, table in ({"model": spec_for({}, {})} | specs).items():
        homes |= dict.fromkeys(table.__struct_fields__, f"under [{name}]")
    if unknown := values.keys() - {"seed", *_TABLES}:
        key = min(unknown)
        hint = f"it belongs {homes[key]}" if key in homes else suggestion(key, ["seed", *_TABLES])
        raise InputError(f"unknown key {key}; {hint}")
    for name, table in specs.items():
        if strays := homes.keys() & lower_keys(values[name], f"{name}.").keys() - set(table.__struct_fields__):
            raise InputError(f"unknown key {name}.{min(strays)}; it belongs {homes[min(strays)]}")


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


def _locate(folder: Path, path: PathName) -> str:
    return str((folder / os.path.expanduser(path)).absolute())  # noqa: PTH111, since pathlib raises on ~name
