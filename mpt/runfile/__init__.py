"""The HDF5 run file: results and restart state in one. docs/file-format.md describes it."""

from mpt.runfile.read import RunFile, open_run
from mpt.runfile.records import Header, Sample
