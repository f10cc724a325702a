"""Seconds on one core to an error of 0.05 in ln Z, beside dynesty and reddemcee, with likelihood calls in thousands.

mpt runs to that target with its defaults, pilot and analysis included: the mean of several seeds. A peer's time is
scaled by the square of its own error, after its answer is checked. dynesty gets the live points that 0.05 needs where
that takes under a minute. reddemcee starts from mpt's ladder, with a third as burn-in. Compiling is left out.
"""

import time
import warnings

import dynesty
import numpy as np
import reddemcee

import benchmarks.timing  # noqa: F401, for its quiet log
import mpt
from tests.models.posterior.problems import PROBLEMS, TIMED, jitted

HEADERS = ("problem", "likelihood", "mpt", "calls", "dynesty", "calls", "reddemcee", "calls", "times the better")
ERROR = 0.05


def ours(problem, compiled):
    posterior, found = problem.posterior(compiled), []
    mpt.run({"model": posterior, "ladder": {"pilot_points": 1000, "acceptance": 0.01}, "run": {"sweeps": 1}}, False)
    while len(found) < 10 and sum(seconds for seconds, _ in found) < 8:
        began = time.process_time()
        result = mpt.run({"seed": len(found), "model": posterior, "run": {"sweeps": 1e7, "target_error": ERROR}}, False)
        found.append((time.process_time() - began, result.posterior.likelihood_calls / 1000))
        assert abs(result.log_evidence.mean - problem.log_evidence) < 4 * result.log_evidence.error
    return np.mean(found, axis=0), result.values


def scaled(problem, found, error, seconds, calls):
    right = abs(found - problem.log_evidence) < 4 * error
    return np.array([seconds, calls / 1000]) * (error / ERROR) ** 2 if right else np.full(2, np.inf)


def nested(problem, function):
    def run(points):
        began, width = time.process_time(), problem.high - problem.low
        options = {"nlive": points, "rstate": np.random.default_rng(1)}
        sampler = dynesty.NestedSampler(function, lambda u: problem.low + width * u, problem.parameters, **options)
        sampler.run_nested(print_progress=False)
        found, error = sampler.results.logz[-1], sampler.results.logzerr[-1]
        return scaled(problem, found, error, time.process_time() - began, sampler.ncall), error

    cost, error = run(points := 500 if problem.parameters < 20 else 150)
    return run(round(points * (error / ERROR) ** 2))[0] if cost[0] < 60 else cost


def tempered(problem, function, betas):
    calls, walkers = [0], max(32, 2 * problem.parameters + 4)

    def log_prior(x):
        inside = problem.low < x.min() and x.max() < problem.high
        calls[0] += inside
        return 0.0 if inside else -np.inf

    def run(sweeps):
        """A third of them are burn-in."""
        np.random.seed(1)  # noqa: NPY002, since it draws from there
        began, calls[0] = time.process_time(), 0
        sampler = reddemcee.PTSampler(walkers, problem.parameters, function, log_prior, betas=betas[::-1].copy())
        start = np.random.default_rng(1).uniform(problem.low, problem.high, (len(betas), walkers, problem.parameters))
        state = sampler.run_mcmc(start, sweeps // 3)
        sampler.select_adjustment("NONE")
        sampler.run_mcmc(state, sweeps - sweeps // 3)
        found, error = sampler.get_evidence_ss(discard=sweeps // 3)
        return scaled(problem, found, error, time.process_time() - began, calls[0])

    try:
        return run(600)
    except ValueError:  # it can't start where the likelihood is zero
        return np.full(2, np.inf)


def row(name, compiled):
    problem = PROBLEMS[name]
    function = jitted(problem.log_likelihood) if compiled else problem.log_likelihood
    own, betas = ours(problem, compiled)
    with warnings.catch_warnings(action="ignore"):
        peers = nested(problem, function), tempered(problem, function, betas)
    shown = [cell if np.isfinite(cell) else "wrong" for cell in np.ravel(peers)]
    return name, "compiled" if compiled else "plain", *own, *shown, min(peer[0] for peer in peers) / own[0]


def rows():
    return [row(name, compiled) for name in TIMED for compiled in (True, False)]
