"""The input of a run: validated and frozen."""

from mpt.config.input import Input, Source, load_input, parse_input
from mpt.config.ladder import LadderSpec
from mpt.config.model import IsingSpec, LennardJonesSpec, ModelSpec, UserSpec
from mpt.config.run import RunSpec

__all__ = [
    "Input",
    "IsingSpec",
    "LadderSpec",
    "LennardJonesSpec",
    "ModelSpec",
    "RunSpec",
    "Source",
    "UserSpec",
    "load_input",
    "parse_input",
]
