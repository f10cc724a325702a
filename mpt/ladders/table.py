"""A table of heat capacities or mean energies, as a curve in units of k_B."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from mpt.errors import InputError, first_few
from mpt.files.delimited import MISSING, Rows, is_number, split_rows
from mpt.files.text import read_text
from mpt.kernels.arrays import Floats
from mpt.ladders.columns import Columns, find_columns, plain
from mpt.ladders.curve import Curve
from mpt.ladders.measured import energy_curve, heat_capacity_curve, moments_curve
from mpt.ladders.series import chosen_rows, lammps_runs, refuse_mixed_curves, refuse_one_setting
from mpt.ladders.spec import LadderSpec
from mpt.ladders.units import in_boltzmann

MAX_TABLE_BYTES = 64 * 2**20
MAX_LINES = 1_000_000
_LARGEST = 1e40
_MAX_TRANSITIONS = 20

_TRANSITION = re.compile(r"transition|<-+>|lambda|melting|boiling|fusion", re.IGNORECASE)
_CELSIUS = re.compile(r"[°º] ?c\b|℃|celsius|deg\.? ?c\b|[(\[]c[)\]]|[ _/]c$", re.IGNORECASE)
_FAHRENHEIT = re.compile(r"[°º] ?f\b|℉|fahrenheit|[(\[](deg\.? ?)?f[)\]]", re.IGNORECASE)
_MILLIKELVIN = re.compile(r"(?<![a-z])mk\b", re.IGNORECASE)
_UNIT = r" in (?:deg\S* )?[\w°º℃℉]+| ?[(\[].{1,12}?[)\]]"
# As in '# T in Celsius', and not 'annealing temperature in °C'.
_UNIT_OF_T = re.compile(rf"(?:^|[#%,;:.]) *(?:t|temp\w*)(?: is| are)?(?: given)?({_UNIT})", re.IGNORECASE)
_RECORD = re.compile(r"\W*(sites|kinetic_heat_capacity|complete|units)\s*=\s*([\w.+-]+)", re.IGNORECASE)


def table_curve(spec: LadderSpec, sites: int | None) -> tuple[Curve, bool, list[str]]:
    """The table's curve over the ladder's range, whether it is the whole system's in k_B, and warnings.

    `sites` is the model's size, if there is a model: mpt's own CSV is per site, and is scaled to it.
    """
    warnings: list[str] = []
    rows, lines = _read(spec, warnings)
    columns = find_columns(rows, lines, spec)
    record = _record(rows)
    if record.get("complete", 1) == 0:
        warnings.append(f"{rows.path} comes from an unfinished run")
    if columns.assumed:
        warnings.append(f"{rows.path}: took the first column as T and the second as {columns.quantity}")

    data = chosen_rows(_data_rows(rows, columns, warnings), columns.names, spec.rows)
    temperatures = _kelvins(rows, columns, _column(data, columns.temperature), warnings)
    values = _column(data, columns.value)
    refuse_one_setting(data, columns, temperatures)
    refuse_mixed_curves(data, columns, temperatures, values, spec.rows)
    factor, kinetic = _scale(spec, columns, record, sites)
    scaled = factor is not None
    factor = factor or 1.0  # Without a scale the values keep the table's units.
    energy_factor = factor * record.get("units", 1.0)  # mpt's own heat capacities are in k_B, whatever the units

    def blame(point: int | None, message: str) -> InputError:
        if point is None:
            return InputError("; ".join([f"{rows.path}: {message}", *warnings]))
        if "negative" in message and kinetic and values[point] >= 0:
            message += f", once the kinetic {kinetic:g} k_B is subtracted; check the units and the scale"
        elif "is negative," in message and not columns.names:
            message += "; if the column holds energies, say so with --quantity energy"
        return data.error(point, message)

    t_min, t_max = spec.limits
    marks = _transitions(data, temperatures)
    if columns.quantity == "energy":
        curve = energy_curve(temperatures, values * energy_factor - kinetic * temperatures, t_min, t_max, blame)
    else:
        heat_capacity = values * factor - kinetic
        heat_capacity[np.abs(heat_capacity) < 1e-5 * kinetic] = 0  # Rounding in the table.
        energies = _energies(data, columns) if "sites" in record and heat_capacity.min(initial=0) >= 0 else None
        if energies is None:
            curve = heat_capacity_curve(temperatures, heat_capacity, t_min, t_max, blame, marks)
        else:
            moments = np.column_stack([energies * energy_factor, heat_capacity])
            curve = moments_curve(temperatures, moments, t_min, t_max, blame)
    if not scaled and not curve.total_entropy > 0:
        raise blame(None, f"the heat capacity is zero from T = {t_min:g} to {t_max:g}")
    warnings += [
        f"{rows.path}, line {line}: the table marks a transition at T = {temperature:g} ({words!r}); "
        "a latent heat is not in a heat capacity, so if there is one, this ladder is too sparse there"
        for temperature, (line, words) in marks.items()
        if t_min < temperature < t_max and columns.quantity != "energy"
    ]
    return curve, scaled, warnings


def _read(spec: LadderSpec, warnings: list[str]) -> tuple[Rows, list[str]]:
    path = Path(str(spec.heat_capacity))
    text = read_text(path, MAX_TABLE_BYTES)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path}: longer than the limit of {MAX_LINES:,} lines")
    text = lammps_runs(text, spec, warnings)
    rows = split_rows(text, path)
    if rows.separator == "\t" and "\t\t" in text:
        # Tabs typed to line columns up are not empty cells: without them, all rows are equally long.
        packed = [tuple(filter(None, cells)) for cells in rows.cells]
        if len({len(cells) for cells in packed if is_number(cells[0])}) == 1:
            widths = {len(cells) for cells in rows.cells if is_number(cells[-1])}
            if len(widths) > 1 or widths != {len(packed[-1])} == {2}:
                rows = replace(rows, cells=packed)
    return rows, text.split("\n")


def _record(rows: Rows) -> dict[str, float]:
    """What `mpt analyze --csv` says about itself in its comments. `units` is its unit of energy, in k_B K."""
    if not any("mpt analyze" in text.lower() for _, text in rows.comments):
        return {}
    record = {}
    for line, text in rows.comments:
        if match := _RECORD.match(text):
            key, word = match[1].lower(), match[2].lower()
            words = {"mev": in_boltzmann("meV")} if key == "units" else {"true": 1.0, "false": 0.0}
            value = words.get(word, rows.only([]).values([word])[0])
            if not (1 if key == "sites" else 0) <= value < _LARGEST:
                raise InputError(f"{rows.path}, line {line}: {word!r} is not a valid value of {key}")
            record[key] = value
    return record


def _data_rows(rows: Rows, columns: Columns, warnings: list[str]) -> Rows:
    """The rows with both cells filled. Notes and units are passed over; a damaged cell is kept, to fail."""
    data: list[int] = []
    gaps: list[int] = []
    width = len(columns.names) if rows.separator == "," and columns.names else None
    for row in range(columns.first_row, len(rows.cells)):
        cells = rows.cells[row]
        pair = [cells[i] if i < len(cells) else "" for i in (columns.temperature, columns.value)]
        numbers = [is_number(cell) for cell in pair]
        if not any(numbers) or (row == columns.first_row and pair[0] in ("K", "°C", "mK")):
            continue
        if width and len(cells) > width and all(map(str.isdigit, cells[1:])):
            raise rows.error(row, f"more cells than the header's {width}; commas cannot also be decimal marks")
        (gaps if pair[0].lower() in MISSING or pair[1].lower() in MISSING else data).append(row)
    if not data:
        raise InputError(f"{rows.path}: columns {columns.temperature + 1} and {columns.value + 1} hold no numbers")
    if gaps:
        first = first_few([rows.lines[row] for row in gaps])
        warnings.append(f"{rows.path}: left out {len(gaps)} row(s) without a temperature or a value: line {first}")
    return rows.only(data)


def _column(data: Rows, index: int) -> Floats:
    values = data.numbers(data.column(index))
    if np.abs(values).max() > _LARGEST:
        raise data.error(int(np.abs(values).argmax()), f"a number is beyond the limit of {_LARGEST:g}")
    return np.where(np.abs(values) < 1 / _LARGEST**2, 0.0, values)


def _kelvins(rows: Rows, columns: Columns, temperatures: Floats, warnings: list[str]) -> Floats:
    """The unit stands in the column's name, in a row of units under it, or else in a line above."""
    column = slice(columns.temperature, columns.temperature + 1)
    label = " ".join([*columns.names[column], *rows.cells[columns.first_row][column]])
    above = [*(text for _, text in rows.comments), *map(" ".join, rows.cells[: columns.first_row])]
    if not re.search(r"(?i)(?<![a-z])(m?k|kelvins?)\b", label):
        label += "".join(_UNIT_OF_T.findall(";".join(above))[:1])
    for pattern, unit, converted in (
        (_CELSIUS, "°C", temperatures + 273.15),
        (_FAHRENHEIT, "°F", (temperatures + 459.67) / 1.8),
        (_MILLIKELVIN, "mK", temperatures / 1000),
    ):
        if pattern.search(label) or any(map(pattern.search, columns.names[column])):
            warnings.append(f"{rows.path}: converted {unit} to kelvins; the range and the ladder are in kelvins")
            return converted
    return temperatures


def _scale(
    spec: LadderSpec, columns: Columns, record: dict[str, float], sites: int | None
) -> tuple[float | None, float]:
    """The factor to the whole system's value in k_B, if known, and the kinetic heat capacity in it."""
    units, scale, kinetic = spec.units, spec.scale, 0.0
    if "units" in record and units:
        raise InputError(
            "this table from mpt analyze states its own units: leave out --units (in an input: ladder.units)"
        )
    if "sites" in record:
        units, scale = units or "reduced", scale or sites or record["sites"]
        if columns.quantity == "heat-capacity":
            kinetic = record.get("kinetic_heat_capacity", 0) / record["sites"] * scale
    if spec.kinetic_dof is not None:
        kinetic = spec.kinetic_dof / 2
    factor = in_boltzmann(units) if units is not None else None
    if factor is None or scale is None:
        if (units, scale, spec.kinetic_dof) != (None, None, None):
            raise InputError(
                "give both the table's units (such as J/mol/K, or reduced) and its scale: the number of "
                "atoms or molecules that one value must be multiplied by, or 1 if it is the whole system's"
            )
        return None, 0.0
    if kinetic and re.search(r"pot|\bpe\b", plain("".join(columns.names[columns.value : columns.value + 1]))):
        raise InputError("a potential energy has no kinetic part: leave out the kinetic degrees of freedom")
    return factor * scale, kinetic


def _energies(data: Rows, columns: Columns) -> Floats | None:
    """The energy and its error from mpt's own CSV, unless they were edited out."""
    names = [plain(name) for name in columns.names]
    if not {"energy", "energy error"} <= set(names):
        return None
    errors = np.nan_to_num(data.values(data.column(names.index("energy error")))).clip(0, _LARGEST)
    return np.column_stack([_column(data, names.index("energy")), errors])


def _transitions(data: Rows, temperatures: Floats) -> dict[float, tuple[int, str]]:
    """The line and the words that mark each transition, by its temperature."""
    marks: dict[float, tuple[int, str]] = {}
    for cells, line, temperature in zip(data.cells, data.lines, temperatures.tolist(), strict=True):
        for cell in cells:
            if not cell[-1:].isdigit() and _TRANSITION.search(cell) and len(marks) < _MAX_TRANSITIONS:
                marks.setdefault(temperature, (line, cell[:60]))
    return marks
