"""Tests of a model for the usual mistakes."""

from mpt.driver.check.checks import check_model, check_windows
