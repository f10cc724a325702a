"""What every table of the input shares: frozen fields, and errors that name the key."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from mpt.errors import InputError, suggestion


class Spec(msgspec.Struct, frozen=True):
    """A table of the input. Rules that span keys go in `__post_init__`, which raises `InputError`."""


T = TypeVar("T", bound=Spec)


def convert(values: Mapping[str, Any], table: type[T], name: str) -> T:
    """Build `table` from the values under `[name]`. Keys and fixed choices may be in any letter case."""
    fields, converted = _fields(table), {}
    for key, value in lower_keys(values, f"{name}.").items():
        if key not in fields:
            raise InputError(f"unknown key {name}.{key}; {suggestion(key, fields)}")
        converted[fields[key].name] = convert_value(value, fields[key].type, f"{name}.{key}")
    for key, field in fields.items():
        if field.required and field.name not in converted:
            raise InputError(f"{name}.{key} is required")
    return table(**converted)


@cache
def _fields(table: type[Spec]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(table) if not field.name.startswith("_")}


@cache
def _options(kind: Any) -> tuple[tuple[inspect.Type, ...], tuple[inspect.Type, ...]]:
    """The types that a value may have, and those of a list's entries."""

    def alternatives(info: inspect.Type) -> tuple[inspect.Type, ...]:
        return info.types if isinstance(info, inspect.UnionType) else (info,)

    options = alternatives(inspect.type_info(kind))
    lists = (option for option in options if isinstance(option, inspect.VarTupleType))
    return options, tuple(each for option in lists for each in alternatives(option.item_type))


def lower_keys(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    lowered = {}
    for key, value in values.items():
        if str(key).lower() in lowered:
            raise InputError(f"{prefix}{key} is given twice")
        lowered[str(key).lower()] = value
    return lowered


def convert_value(value: Any, kind: Any, key: str) -> Any:
    options, entries = _options(kind)
    if isinstance(options[0], inspect.AnyType):
        return value
    value = _chosen(_accepted(value, key), options, key)
    if isinstance(value, list):
        value = [_chosen(entry, entries, f"{key}[{index}]") for index, entry in enumerate(value)]
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        reason = str(error).replace(" | null", "").replace("`", "").replace("$", key)
        raise InputError(f"{key} = {value!r}: {reason[0].lower()}{reason[1:]}") from None


def _chosen(value: Any, options: tuple[inspect.Type, ...], key: str) -> Any:
    """A word as one of the fixed choices, or a table within the table as its `Spec`."""
    choices = [choice for option in options if isinstance(option, inspect.LiteralType) for choice in option.values]
    if isinstance(value, str) and choices:
        if same := [choice for choice in choices if str(choice).lower() == value.lower() and isinstance(choice, str)]:
            return same[0]
        if not any(isinstance(option, inspect.StrType) for option in options):
            raise InputError(f"{key} = {value!r} is unknown; {suggestion(value, map(str, choices))}")
    tables: list[Any] = [option.cls for option in options if isinstance(option, inspect.StructType)]
    return convert(value, tables[0], key) if tables and isinstance(value, Mapping) else value


def to_plain(value: Any) -> Any:
    """As JSON would hold it: dicts, lists, text and numbers, with None for what is not finite."""
    text = msgspec.json.encode(value, enc_hook=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    return msgspec.json.decode(text)


def _accepted(value: Any, key: str) -> Any:
    """Accept numpy values, paths, and 1e6 for a whole number; refuse NaN and infinity everywhere."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "__fspath__"):
        return value.__fspath__()
    if isinstance(value, list | tuple):
        return [_accepted(item, key) for item in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InputError(f"{key} must be finite, not {value}")
        if value.is_integer() and abs(value) < 2**63:
            return int(value)
    return value
