"""Bayesian posteriors, tempered from the prior."""
