"""`mpt run --dry-run`. What it prints is itself an input, with the estimates as comments."""

from pathlib import Path

import tomli_w

from mpt.cli.output import duration_text, print_fields
from mpt.driver.job import Options
from mpt.driver.preview import Preview, preview
from mpt.kernels.memory import size_text


def dry_run(source: Path, options: Options, ranks: int) -> int:
    if found := preview(source, options, ranks):
        print(tomli_w.dumps(found.input.to_dict()))
        print_fields(_estimates(found), "# ")
    return 0


def _estimates(found: Preview) -> dict[str, str]:
    needs, ladder, model = found.needs, found.ladder, found.input.model
    places = f"from {ladder[0]:.6g} to {ladder[-1]:.6g} {model.path.unit_name(model.unit_name)}".rstrip()
    places += f" in the {model.path.name}" * (model.path.name != "temperature")
    if found.needs_pilot:
        places = "which pilots will place" if found.input.ladder.rungs else "a guess until pilots choose"
    working = min(found.ranks, needs.usable_ranks)
    total = size_text(working * needs.rank_bytes)
    idle = "; the others would stay idle" if found.ranks > needs.usable_ranks else ""
    apart = ["pilots"] * found.needs_pilot + ["waits for neighbours"] * (found.ranks > found.input.samples)
    return {
        "model": found.hamiltonian,
        "output": f"{found.path}, {'to be continued' if found.continues else 'new'}",
        "ladder": f"{len(ladder)} rungs, {places}",
        "ranks": f"{working:,} of the {needs.usable_ranks:,} that it can use{idle}",
        "memory": f"about {size_text(needs.rank_bytes)} a rank, {total} in all",
        "file size": f"at most {size_text(needs.file_bytes)}, and twice that during a checkpoint",
        "time": f"about {duration_text(found.seconds)} on cores like this one"
        + (f", plus {' and '.join(apart)}" if apart else ""),
    }
