"""The HDF5 run file: results and restart state in one."""
