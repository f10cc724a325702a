"""The input of a run: validated and frozen. Each table's keys are declared by the package that uses them."""

from mpt.config.input import Input, Source, load_input, parse_input
