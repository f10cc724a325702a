"""Names that the writer and the reader agree on."""

from typing import Any

FORMAT = "mpt run"
FORMAT_VERSION = 2
# Format 1 does not record its kernels' versions.
FORMAT_1_KERNELS = dict.fromkeys(("ising-packed", "ising-general", "lennard-jones", "own-model"), 1)

# The first sample's arrays are at the root. These groups hold the rest.
SAMPLES = "samples"  # later samples, stacked along a first axis
PILOT_GROUP = "pilot"  # the pilot in progress
MODEL = "model"


def migrated(arrays: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the local move's streams among the configuration's arrays."""
    if "streams_local" in arrays:
        return arrays
    old = "state__stream" if "state__stream" in arrays else "state_streams"
    return {"streams_local" if name == old else name: values for name, values in arrays.items()}
