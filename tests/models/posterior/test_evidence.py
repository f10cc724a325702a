"""Evidence and draws, against exact answers."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

import mpt
from mpt.models.posterior.move import Guides
from tests.models.posterior.problems import CENTRE, PROBLEMS, SCALES, WHITENING, jitted


def run(posterior, seed=1, ladder=None, **keys):
    return mpt.run({"seed": seed, "model": posterior, "ladder": ladder or {}, "run": {"sweeps": 4000} | keys}, False)


def deviation(result, known):
    return (result.log_evidence.mean - known) / result.log_evidence.error


@pytest.mark.parametrize("name", ["eggbox", "shells, 10", "mostly zero"])
def test_known_evidence(name):
    result = run(PROBLEMS[name].posterior(), sweeps=10**6, target_error=0.05)
    assert result.warnings == []
    assert result.log_evidence.error <= 0.05
    assert abs(deviation(result, PROBLEMS[name].log_evidence)) < 3.5


def test_a_narrow_ridge_and_its_draws():
    result = run(PROBLEMS["ridge"].posterior())
    assert abs(deviation(result, PROBLEMS["ridge"].log_evidence)) < 3.5
    whitened = (result.draws - CENTRE) @ WHITENING.T
    assert abs(np.cov(whitened.T) - np.eye(len(SCALES))).max() < 5 * np.sqrt(2 / len(whitened))
    for centre, marginal in zip(CENTRE, result.marginals.values(), strict=True):
        assert abs(marginal.mean.mean - centre) < 4 * marginal.mean.error


def test_two_unequal_modes_get_their_weights():
    result = run(PROBLEMS["two modes"].posterior())
    assert abs(deviation(result, PROBLEMS["two modes"].log_evidence)) < 3.5
    found = result.marginals["x0"].mean
    assert abs(found.mean - (0.8 * 4 - 0.2 * 4)) < 4 * found.error < 0.4


@pytest.mark.parametrize("sweeps", [100, 2000])
def test_errors_are_right_or_absent(sweeps):
    problem = PROBLEMS["shells, 2"]
    results = [run(problem.posterior(), seed, {"pilot_points": 512}, sweeps=sweeps) for seed in range(40)]
    found = np.array([deviation(result, problem.log_evidence) for result in results])
    known = found[np.isfinite(found)]
    assert [bool(result.warnings) for result in results if np.isnan(result.log_evidence.error)] == [True] * (
        40 - len(known)
    )
    assert (abs(known) < 4).all()
    assert sweeps < 2000 or (len(known) > 36 and 0.7 < np.sqrt(np.mean(known**2)) < 1.35)


def test_the_neck_of_a_funnel_is_found():
    problem = PROBLEMS["funnel"]
    results = [run(problem.posterior(), seed, sweeps=2000) for seed in range(3)]
    assert [result.log_evidence.mean for result in results] == pytest.approx([problem.log_evidence] * 3, abs=0.2)
    assert not any(abs(deviation(result, problem.log_evidence)) > 3.5 for result in results)


def test_a_move_that_mistakes_its_own_density_fails(monkeypatch):
    def guides(*arguments, usual=Guides.of):
        return (right := usual(*arguments))._replace(factors=0.85 * right.factors)

    monkeypatch.setattr(Guides, "of", guides)
    assert abs(deviation(run(PROBLEMS["ridge"].posterior()), PROBLEMS["ridge"].log_evidence)) > 5


def peaked(x):
    return -2 * np.sum((x - 2) ** 2)


PRIORS = [stats.norm(-8, 1), stats.loguniform(1e-3, 50), stats.gamma(0.5), stats.cauchy(), stats.beta(0.5, 3, 1, 4)]


@pytest.mark.filterwarnings("ignore::scipy.integrate.IntegrationWarning")  # at the singular ends of two priors
def test_every_kind_of_distribution():
    priors = [*PRIORS, stats.Normal(mu=1, sigma=2)]
    result = run(mpt.Posterior(jitted(peaked), priors), sweeps=10_000)
    total = 0.0
    for prior, marginal in zip(priors, result.marginals.values(), strict=True):
        ends = max(prior.support()[0], -4), min(prior.support()[1], 8)
        mass, first = (
            quad(lambda x, p=prior, n=n: x**n * p.pdf(x) * np.exp(peaked(x)), *ends, epsabs=0, epsrel=1e-5)[0]
            for n in (0, 1)
        )
        assert abs(marginal.mean.mean - first / mass) < 4 * marginal.mean.error
        total += np.log(mass)
    assert abs(deviation(result, total)) < 3.5


def test_a_flat_likelihood_gives_the_prior_itself():
    result = run(mpt.Posterior(lambda x: 3, PRIORS[:3]), ladder={"pilot_points": 256}, sweeps=3000)
    assert (result.values.tolist(), result.warnings) == ([0, 1], [])
    assert result.log_evidence.mean == pytest.approx(3)
    for prior, draws in zip(PRIORS, result.draws[::3].T, strict=False):
        assert stats.kstest(draws, prior.cdf).pvalue > 0.001


def test_a_discrete_prior():
    result = run(mpt.Posterior(peaked, stats.poisson(3)), ladder={"pilot_points": 256}, sweeps=600)
    counts = np.arange(30)
    assert abs(deviation(result, np.log(stats.poisson(3).pmf(counts) @ np.exp(-2 * (counts - 2) ** 2)))) < 3.5


def from_the_cube(u):
    u *= 10  # in place, as many are written
    return u - 3


@pytest.mark.parametrize("made", [jitted, lambda function: function], ids=["compiled", "plain"])
def test_a_transform_is_the_distributions_that_it_stands_for(made):
    given = (
        mpt.Posterior(made(peaked), made(from_the_cube), ["a", "b"]),
        mpt.Posterior(peaked, [stats.uniform(-3, 10)] * 2),
    )
    first, second = (run(posterior, ladder={"pilot_points": 256}, sweeps=500) for posterior in given)
    assert first.draws == pytest.approx(second.draws)
    assert list(first.marginals) == ["a", "b"]


def test_a_huge_constant_and_a_huge_stand_in_for_zero():
    def log_likelihood(x):
        return -1e9 - 0.5 * x[0] ** 2 if x[0] > 0 else -1e30

    result = run(mpt.Posterior(log_likelihood, [stats.uniform(-30, 40)]), ladder={"pilot_points": 512})
    assert abs(deviation(result, np.log(np.sqrt(np.pi / 2) / 40) - 1e9)) < 3.5
