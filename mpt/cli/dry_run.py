"""`mpt run --dry-run`. What it prints is itself an input, with the estimates as comments."""

import json
import re
from pathlib import Path
from typing import Any

from mpt.cli.output import duration_text, print_fields
from mpt.driver.job import Options
from mpt.driver.preview import Preview, preview
from mpt.memory import size_text


def dry_run(source: Path, options: Options, ranks: int) -> int:
    if found := preview(source, options, ranks):
        for name, value in found.input.to_dict().items():
            lines = [f"[{name}]", *_pairs(value)] if isinstance(value, dict) else _pairs({name: value})
            print(*lines, "", sep="\n")
        print_fields(_estimates(found), "# ")
    return 0


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{key if re.fullmatch(r'[A-Za-z0-9_]+', key) else _toml(key)} = {_toml(table[key])}" for key in table]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_pairs(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _estimates(found: Preview) -> dict[str, str]:
    needs, temperatures = found.needs, found.temperatures
    ladder = f"{len(temperatures)} rungs, from {temperatures[0]:.6g} to {temperatures[-1]:.6g}"
    if found.needs_pilot:
        guess = found.input.ladder.count == "auto" and found.input.ladder.temperatures is None
        ladder = f"{len(temperatures)} rungs" + (
            ", a guess until pilots choose" if guess else ", which pilots will place"
        )
    working = min(found.ranks, needs.usable_ranks)
    total = size_text(working * needs.rank_bytes)
    idle = "; the others would stay idle" if found.ranks > needs.usable_ranks else ""
    apart = ["pilots"] * found.needs_pilot + ["waits for neighbours"] * (found.ranks > found.input.samples)
    return {
        "output": f"{found.path}, {'to be continued' if found.continues else 'new'}",
        "ladder": ladder,
        "ranks": f"{working:,} of the {needs.usable_ranks:,} that it can use{idle}",
        "memory": f"about {size_text(needs.rank_bytes)} a rank, {total} in all",
        "file size": f"at most {size_text(needs.file_bytes)}, and twice that during a checkpoint",
        "time": f"about {duration_text(found.seconds)} on cores like this one"
        + (f", plus {' and '.join(apart)}" if apart else ""),
    }
