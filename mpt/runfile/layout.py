"""Names that the writer and the reader agree on."""

FORMAT = "mpt run"
FORMAT_VERSION = 2
# Format 1 does not record its kernels' versions.
FORMAT_1_KERNELS = dict.fromkeys(("ising-packed", "ising-general", "lennard-jones", "own-model"), 1)

# The first sample's arrays are at the root. These groups hold the rest.
SAMPLES = "samples"  # later samples, stacked along a first axis
PILOT = "pilot"  # the pilot in progress
MODEL = "model"

_RUNG = "temperature"
_BY_PREFIX = {
    **dict.fromkeys(("replica", "state", "path"), "replica"),
    **dict.fromkeys(("measured", "overlap", "connected", "snapshot", "rounds", "step", "tuning"), _RUNG),
    "disorder": "bond",
    "control": "control",
}
_BY_NAME = {
    "path": ("replica", "point"),
    "path_energy": ("replica", "point"),
    "rounds_of_snapshots": (_RUNG, "snapshot"),
    "exchange_attempts": ("pair",),
    "exchange_accepts": ("pair",),
    "exchange_rising": (_RUNG,),
    "exchange_falling": (_RUNG,),
    "measured_sums": (_RUNG, "block", "column"),
    "measured_histogram": (_RUNG, "histogram_block", "bin", "column"),
    "measured_shifts": (),
    "overlap_sums": (_RUNG, "overlap_block", "overlap_column"),
    "overlap_histogram": (_RUNG, "overlap_histogram_block", "overlap_bin", "overlap_column"),
    "overlap_distribution": (_RUNG, "overlap_histogram_block", "overlap_level"),
    "overlap_shifts": (),
    "connected_shifts": (),
}


def dimensions(name: str, axes: int) -> list[str]:
    """The names of an array's axes."""
    first = _BY_PREFIX.get(name.partition("_")[0])
    named = _BY_NAME.get(name, (first,) if first else ())
    return [named[axis] if axis < len(named) else f"{name}_axis_{axis}" for axis in range(axes)]
