"""Tests of a model for the usual mistakes."""

from mpt.driver.check.checks import Finding, check_model

__all__ = ["Finding", "check_model"]
