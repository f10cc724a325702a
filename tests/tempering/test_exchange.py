"""The exchange schemes, first with no physics and then against exact answers."""

import numpy as np
import pytest

from mpt.models.ising import exact
from tests.sampling import estimates, results, simulation, worst_deviation
from tests.support import ising

SIMULATED = {"method": "simulated-tempering"}


def free_run(rungs, rounds, **run):
    """With no coupling every energy is zero, and every swap is accepted."""
    settings = {"sweeps": rounds, "warmup": 0, "sweeps_per_round": 1} | run
    return results(simulation(ising(coupling=0.0, ladder=range(1, rungs + 1), run=settings), None, np.zeros(rungs)))


def test_lifted_replicas_go_round_in_twice_the_rungs():
    sample = free_run(5, 16)
    assert sample.rungs[0].tolist() == [0, 1, 2, 3, 4, 4, 3, 2, 1, 0, 0, 1, 2, 3, 4, 4]
    sample = free_run(5, 1000)
    exchange, journeys = sample.exchange, sample.journeys
    assert exchange.attempts.tolist() == exchange.accepts.tolist() == [500] * 4
    assert journeys.round_trips.tolist() == [100, 99, 99, 99, 99]
    assert journeys.trip_rounds[1:].tolist() == [990] * 4
    assert (journeys.lowest_rung, journeys.highest_rung) == (pytest.approx(0), pytest.approx(4))


def test_a_lifted_walker_turns_only_at_the_ends():
    assert free_run(3, 9, walkers=1, **SIMULATED).rungs[0].tolist() == [0, 1, 2, 2, 1, 0, 0, 1, 2]


@pytest.mark.parametrize(("scheme", "rate"), [("reversible", 1 / 2), ("random-pair", 1 / 5)])
def test_random_schemes_diffuse(scheme, rate):
    """A walk on K rungs that steps each way at this rate has a mean round trip of K (K - 1) / rate."""
    sample = free_run(6, 400_000, exchange=scheme, copies=2)
    trips = sample.journeys.round_trips.sum()
    assert sample.journeys.trip_rounds.sum() / trips == pytest.approx(30 / rate, rel=4 / np.sqrt(trips / 6))
    assert (np.sort(sample.rungs[:6], axis=0) == np.arange(6)[:, None]).all()
    assert not np.array_equal(sample.rungs[:6], sample.rungs[6:])


@pytest.mark.parametrize(
    "run",
    [
        {"exchange": "lifted"},
        {"exchange": "reversible"},
        {"exchange": "random-pair"},
        {"exchange": "lifted"} | SIMULATED,
        {"exchange": "reversible", "walkers": 3} | SIMULATED,
    ],
    ids=str,
)
def test_every_scheme_samples_the_exact_distribution(run):
    temperatures, thermo = np.array([1.7, 2.0, 2.3, 2.7, 3.3]), exact.square((6, 6), 1.0)
    values = ising(size=6, ladder=temperatures, run={"sweeps": 400_000, "sweeps_per_round": 1} | run)
    running = simulation(values, log_weights=-thermo.log_z(temperatures))
    tally = results(running).measurements
    expected = {"energy": thermo.energy(temperatures), "variance": thermo.heat_capacity(temperatures) * temperatures**2}
    assert worst_deviation(estimates(tally, running.plan.system.observables), expected) < 4
    visits = tally.sums[:, :, 0].sum(1)
    np.testing.assert_allclose(visits / visits.mean(), 1, atol=0.03)


def test_lifting_triples_the_round_trips_of_simulated_tempering():
    from mpt import cei_ladder

    thermo = exact.square((10, 10), 1.0)
    temperatures = cei_ladder(thermo.heat_capacity, t_min=1.5, t_max=4.0, count=24)

    def trips(scheme):
        values = ising(size=10, ladder=temperatures, run={"sweeps": 200_000, "exchange": scheme} | SIMULATED)
        return results(simulation(values, log_weights=-thermo.log_z(temperatures))).journeys.round_trips.sum()

    assert trips("lifted") > 3 * trips("reversible")
