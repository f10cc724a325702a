"""On a ladder of fields the kernels measure the energy without the field, and the coordinate is the magnetisation."""

from mpt.kernels.arrays import Floats
from mpt.kernels.cache import inline
from mpt.kernels.step import Handle, call


@inline
def measure_in_field(_: int, measure: Handle, values: Floats, sites: int, column: int) -> None:
    """`Field.recorded` goes to the columns from `column` on. The magnetisation is the first observable."""
    call(measure, 1)
    for replica in range(len(values)):
        row = values[replica]
        energy, magnetization = row[0] / sites, row[1]
        row[0] = magnetization * sites
        row[column], row[column + 1], row[column + 2] = energy, energy * energy, energy * magnetization
