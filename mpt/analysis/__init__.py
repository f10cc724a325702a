"""Averages, errors, reweighting and diagnostics from run files. Needs neither MPI nor numba."""
