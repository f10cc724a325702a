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
    places = f"with {model.path.symbol} {places}" if model.path.symbol != "T" else places
    if found.needs_pilot:
        places = "which pilots will place" if found.input.ladder.rungs else "a guess until pilots choose"
    working = min(found.ranks, needs.usable_ranks)
    total = size_text(working * needs.rank_bytes)
    idle = "; the others would stay idle" if found.ranks > needs.usable_ranks else ""
    apart = ["pilots"] * found.needs_pilot + ["waits for neighbours"] * (found.ranks > found.input.samples)
    lines = {
        "model": found.hamiltonian,
        "output": f"{found.path}, {'to be continued' if found.continues else 'new'}",
        "ladder": f"{len(ladder)} rungs, {places}",
        "ranks": f"{working:,} of the {needs.usable_ranks:,} that it can use{idle}",
        "memory": f"about {size_text(needs.rank_bytes)} a rank, {total} in all",
        "file size": f"at most {size_text(needs.file_bytes)}, and twice that during a checkpoint",
        "time": f"about {duration_text(found.seconds)} on cores like this one"
        + (f", plus {' and '.join(apart)}" if apart else ""),
    }
    return lines | (_of_a_posterior(found) if found.needs_pilot and model.path.parameter == "beta" else {})


def _of_a_posterior(found: Preview) -> dict[str, str]:
    """Its length is unknown before the pilot."""
    each = duration_text(found.seconds / found.needs.replicas * found.input.run.copies)
    return {
        "ladder": "the pilot will choose: often 6 to 30 rungs",
        "ranks": "any number in the pilot, and then one for each rung of each copy",
        "time": f"about {each} for each rung on one core, plus thousands of likelihood calls for each in the pilot",
    }
