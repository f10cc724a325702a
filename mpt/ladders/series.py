"""Which rows of a table make one curve against temperature."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

import numpy as np

from mpt.errors import InputError
from mpt.files.delimited import Rows, is_number
from mpt.kernels.arrays import Array, Floats
from mpt.ladders.columns import Columns, named_column, plain
from mpt.ladders.spec import LadderSpec

_SAMPLE_ROWS = 2000
_SAME = 0.01  # A setting that is read back, as a field is, wanders by less than this share.
_SAME_OERSTEDS = 5  # Likewise around zero, in a PPMS.
_OERSTED = re.compile(r"\boe(rsted)?\b", re.IGNORECASE)
_SETTINGS = r"((magnetic|applied) )?field( \w+)?|h|b|l|n|size|sites"
_SCANNED = r"p|pressure|x|doping|density|rho|mu|delta|j2|d"  # Settings if T repeats; else they may be results.
_CLOCKS = r"time( \w+)?|(time)?step|frame"
_THERMO = re.compile(r"^ *(Step .*)\n((?s:.*?))(?:^Loop time.*(\s+Minimization)?|\Z)", re.MULTILINE)
_PICK = "pick one with --rows {0} (in an input: rows = '{0}')"


def lammps_runs(text: str, spec: LadderSpec, warnings: list[str]) -> str:
    """Of a LAMMPS log, the thermodynamic output of the run that spans the ladder; or else of all, as stages of one."""
    if not text.startswith("LAMMPS") and "\nLoop time of" not in text:
        return text
    lines, runs, spanning = text.split("\n"), [], []
    offsets = list(accumulate((len(line) + 1 for line in lines), initial=0))
    for run in (run for run in _THERMO.finditer(text) if "Temp" in run[1].split() and not run[3]):
        names, start = run[1].split(), bisect_left(offsets, run.start())
        below = enumerate(map(str.split, run[2].split("\n")), start + 1)
        rows = {line: cells for line, cells in below if len(cells) == len(names) and cells[0].isdecimal()}
        runs.append((names, [start, *rows]))
        with suppress(ValueError):  # A damaged number is reported later.
            found = [float(cells[names.index("Temp")]) for cells in rows.values()]
            if spec.rows is None and min(found) <= spec.limits[0] and max(found) >= spec.limits[1]:
                spanning.append(runs[-1])
    if len(spanning) > 1:
        places = [f"line={kept[1] + 1}:{kept[-1] + 1}" for _, kept in spanning[:5]]
        reason = f"several runs span the ladder, at {' and '.join(places)}"
        raise InputError(f"{spec.heat_capacity}: {reason}; {_PICK.format(places[0])}")
    if not runs:
        return text
    names, _ = max(spanning or runs, key=lambda run: len(run[1]))
    used = [kept for others, kept in spanning or runs if others == names]
    if len(runs) > 1 and spec.rows is None:
        warnings.append(f"{spec.heat_capacity}: took {len(used)} of {len(runs)} runs, from line {used[0][0] + 1}")
    keep = {used[0][0]}.union(*(kept[1:] for kept in used))
    return "\n".join(line if number in keep else "" for number, line in enumerate(lines))


def _conditions(data: Rows, names: list[str], conditions: str | None) -> Iterator[tuple[int | None, str]]:
    """The column and the value of each `COLUMN=VALUE` between commas. None stands for `line`."""
    for condition in conditions.split(",") if conditions else ():
        name, _, wanted = map(str.strip, condition.rpartition("="))
        found = named_column(names, name) if name.strip("0") else []
        if len(found) != 1 and name.lower() != "line":
            known = ", ".join(map(repr, [*names[:40], "line"]))
            raise InputError(f"{data.path}: rows {condition!r} must be COLUMN=VALUE, with a number or one of {known}")
        yield found[0] if found else None, wanted


def chosen_rows(data: Rows, names: list[str], conditions: str | None) -> Rows:
    """The rows that meet every condition. A value may be a word, a number, or a range `LOW:HIGH`."""
    for column, wanted in _conditions(data, names, conditions):
        cells = list(map(str, data.lines)) if column is None else data.column(column)
        bounds, values = data.only([]).values(wanted.split(":")), data.values(cells)
        if np.isnan(bounds).any():
            keep = np.array([cell.lower() == wanted.lower() for cell in cells])
        elif len(bounds) > 1:
            keep = (values >= bounds.min()) & (values <= bounds.max())
        else:
            keep = abs(values - bounds[0]) <= (0 if column is None else _slack(bounds, "".join(names[column:][:1])))
        if not keep.any():
            there = ", ".join([*dict.fromkeys(cells)][:10])
            raise InputError(f"{data.path}: no row has {wanted!r}; the values begin {there}")
        data = data.only(np.flatnonzero(keep).tolist())
    return data


def refuse_one_setting(data: Rows, columns: Columns, temperatures: Floats) -> None:
    """In a time series the temperature must be steered: widely, or along a ramp, or up and down again."""
    clocks = [k for k, name in enumerate(columns.names) if re.fullmatch(_CLOCKS, plain(name))]
    low, middle, high = np.percentile(temperatures, [25, 50, 75])
    if columns.quantity != "energy" or not clocks or len(set(data.column(clocks[0]))) < 3 or high - low > 0.4 * middle:
        return
    time, ranks = np.linspace(-1, 1, len(temperatures)), np.searchsorted(np.sort(temperatures), temperatures)
    trend = np.polynomial.Legendre.fit(time, ranks, 1 if len(time) < 12 else 2)(time)
    if trend.var() < min(0.5 + 1.6 / len(time), 0.9) * ranks.var():
        raise InputError(
            f"{data.path}: this is a time series in which T only fluctuates, around {middle:.4g}, and so no curve. "
            "Give a heating ramp, or a table of the mean energy at each of several temperatures"
        )


def refuse_mixed_curves(data: Rows, columns: Columns, temperatures: Floats, values: Floats, chosen: str | None) -> None:
    """Groups of rows are different curves if they alternate along T, and differ in a known setting or zigzag."""
    picked = np.sort(np.random.default_rng(0).permutation(len(values))[:_SAMPLE_ROWS])
    temperatures, values = temperatures[picked], values[picked]
    settled = {columns.temperature, columns.value, *(k for k, _ in _conditions(data, columns.names, chosen))}
    for name, groups, example in _groupings(data, columns.names, picked, settled):
        by_group, together = np.lexsort((temperatures, groups)), np.argsort(temperatures, kind="stable")
        apart, merged = (abs(np.diff(values[order])).sum() for order in (by_group, together))
        alternate = np.count_nonzero(np.diff(groups[together])) > 2 * groups.max()
        count = groups.max() + 1
        scanned = 3 * count <= len(values) and count * len(np.unique(temperatures)) < 1.2 * len(values)
        setting = re.fullmatch(f"{_SETTINGS}|{_SCANNED}" if scanned else _SETTINGS, plain(name))
        if (alternate and (setting or merged > 2 * apart)) or (setting and groups.any() and _OERSTED.search(name)):
            raise InputError(f"{data.path}: holds several curves, one for each {name}; {_PICK.format(example)}")


def _groupings(data: Rows, names: list[str], picked: Array, settled: set) -> Iterator[tuple[str, Array, str]]:
    """By each column, and by the blocks that other lines set apart: a name, each row's group, and a condition."""
    sample = data.only(picked.tolist())
    for k in sorted(set(range(min(len(data.cells[0]), 100))) - settled):
        cells, name = sample.column(k), "".join(names[k : k + 1]) or f"value in column {k + 1}"
        levels, groups = np.unique(cells, return_inverse=True)
        if all(map(is_number, levels[:20])):
            levels, groups = np.unique(np.nan_to_num(sample.values(cells)).clip(-1e300, 1e300), return_inverse=True)
            groups = np.cumsum(np.r_[False, np.diff(levels) > _slack(levels[1:], name)])[groups]
        yield name, groups, f"{plain(name) if plain(name).isalnum() else k + 1}={cells[0]}"
    steps = np.diff(data.lines, prepend=data.lines[0])
    blocks = np.cumsum(steps > steps[1:].min(initial=10**9))
    example = f"line={data.lines[0]}:{data.lines[(blocks == 0).sum() - 1]}"
    between = " ".join(text for line, text in data.comments if data.lines[0] < line < data.lines[-1])
    stated = re.search(rf"\b({_SETTINGS}|{_SCANNED}) *=", between, re.IGNORECASE)  # as in '# H = 1'
    yield stated[1] if stated else "block", np.unique(blocks[picked], return_inverse=True)[1], example


def _slack(values: Floats, name: str) -> Floats:
    return _SAME * abs(values) + _SAME_OERSTEDS * bool(_OERSTED.search(name))
