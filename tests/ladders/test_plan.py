import math

import msgspec
import numpy as np
import pytest
from scipy.special import betainc

from mpt import InputError, cei_ladder
from mpt.ladders import Ladder, LadderSystem, PilotResult, plan_ladder
from mpt.ladders.curve import from_function
from mpt.ladders.spec import LadderSpec
from mpt.models.ising import exact

# The inner rungs of the 21 on (0.1, 10).
ONSAGER = """1.4678 1.6855 1.8359 1.9524 2.0464 2.1236 2.1866 2.2363 2.2696 2.3048
    2.3580 2.4288 2.5207 2.6407 2.8006 3.0218 3.3480 3.8852 4.9930"""
SIZE_20 = """1.4671 1.6846 1.8350 1.9513 2.0453 2.1225 2.1862 2.2401 2.2886 2.3360
    2.3876 2.4499 2.5323 2.6461 2.8037 3.0246 3.3511 3.8888 4.9975"""
SIZE_4 = """1.4475 1.6591 1.8088 1.9310 2.0382 2.1370 2.2313 2.3240 2.4175 2.5142
    2.6168 2.7284 2.8537 2.9993 3.1762 3.4041 3.7239 4.2365 5.2918"""


def square(size, weights=False, **keys):
    system = LadderSystem(size**2, exact.square((size, size), 1), exact.onsager(size**2, 1), size**2)
    ends = {} if "temperatures" in keys else {"t_min": 0.1, "t_max": 10}
    return plan_ladder(LadderSpec(**(ends | keys)), system, [], weights=weights)


@pytest.mark.parametrize(
    ("size", "source", "inner"), [(20, "onsager", ONSAGER), (20, None, SIZE_20), (4, None, SIZE_4)]
)
def test_the_papers_ladders(size, source, inner):
    temperatures = square(size, count=21, heat_capacity=source).temperatures
    assert [f"{t:.4f}" for t in temperatures] == ["0.1000", *inner.split(), "10.0000"]


@pytest.mark.parametrize("size", [20, 4096])
def test_steps_are_equal_by_the_exact_entropy(size):
    ladder = square(size, count=21)
    thermo, temperatures = exact.square((size, size), 1), ladder.temperatures
    steps = np.diff(thermo.log_z(temperatures) + thermo.energy(temperatures) / temperatures)
    assert steps == pytest.approx(steps.mean(), rel=1e-6)
    assert ladder.entropy_steps == pytest.approx(steps, rel=1e-6)


def test_auto_applies_equation_4():
    assert len(square(20).temperatures) == 67


def test_a_constant_heat_capacity_gives_equation_5():
    temperatures = cei_ladder(lambda t: 100, 1, 10)
    assert temperatures == pytest.approx(np.geomspace(1, 10, 1 + math.ceil(10 * math.log(10))), rel=1e-9)


def test_callables_and_arrays():
    expected = np.linspace(1, 8**3, 6) ** (1 / 3)
    assert cei_ladder(lambda t: 1e-30 * math.pow(t, 3), 1, 8, 6) == pytest.approx(expected, rel=1e-8)
    grid = np.linspace(8, 0, 200)
    assert cei_ladder((grid, grid**3), t_min=1, t_max=8, count=6) == pytest.approx(expected, rel=1e-5)
    assert cei_ladder(lambda t: 1 if t < 2 else 3, 1, 4, 5) == pytest.approx(2 ** (np.array([0, 3, 4, 5, 6]) / 3))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda t: 3 - t, "not negative"),
        (lambda t: 0, "zero"),
        (([1, 2], [1, 1]), "covers T = 1 to 2"),
        (([1, 3, 9], [1, -1, 1]), "point 1"),
        (([1, 9], [1, np.nan]), "finite"),
        (([1, 9], [1]), "equally long"),
        ("exact", "pair of arrays"),
    ],
)
def test_bad_heat_capacities(source, message):
    with pytest.raises(InputError, match=message):
        cei_ladder(source, 1, 8, 5)


def test_predicted_acceptance_of_oscillators():
    """For a constant C the acceptance is an incomplete beta function (Predescu et al.)."""
    for heat_capacity, ratio in [(6, 1.5), (50, 1.2), (1000, 1.1)]:
        curve = from_function(lambda t, c=heat_capacity: np.full_like(t, c), 1, ratio)
        expected = 2 * betainc(heat_capacity, heat_capacity, 1 / (1 + ratio))
        assert np.exp(curve.log_acceptance(np.array([1, ratio]))) == pytest.approx(expected, rel=0.02)


def test_the_bottleneck_is_the_hottest_pair_and_not_the_frozen_one():
    ladder = square(20, count=21)
    assert ladder.predicted_acceptance[[0, -1]] == pytest.approx([0.14, 0.03], abs=0.005)
    (warning,) = ladder.warnings
    assert "hottest pair, T = 4.9975 and 10" in warning
    assert "balanced" in warning


def test_the_suggested_count_cures_the_bottleneck():
    (warning,) = square(128, count=21).warnings
    count = int(warning.split("about ")[1].split()[0])
    assert square(128, count=count, method="balanced").predicted_acceptance == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("method", ["cei", "balanced", "geometric", "linear"])
def test_acceptance_picks_the_fewest_rungs(method):
    ladder = square(20, method=method, acceptance=0.25)
    fewer = square(20, method=method, count=len(ladder.temperatures) - 1)
    assert fewer.predicted_acceptance.min() < 0.25 <= ladder.predicted_acceptance.min()


@pytest.mark.parametrize(("size", "count"), [(4, 3), (20, 21), (256, 300)])
def test_balanced_pairs_are_equal(size, count):
    assert np.ptp(square(size, method="balanced", count=count).predicted_acceptance) < 1e-3


def test_explicit_ladders_and_their_weights():
    ladder = square(10, temperatures=(3.0, 1.0, 2.0), weights=True)
    log_z = exact.square((10, 10), 1).log_z(ladder.temperatures)
    assert list(ladder.temperatures) == [1, 2, 3]
    assert ladder.log_weights == pytest.approx(log_z[0] - log_z, abs=1e-6)
    assert list(square(10, temperatures=(2.0,), weights=True).log_weights) == [0]


def test_a_frozen_range_gets_a_geometric_ladder():
    assert square(20, t_min=0.01, t_max=0.04, count=3).temperatures == pytest.approx([0.01, 0.02, 0.04])
    assert len(square(20, t_min=0.01, t_max=0.04).temperatures) == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"t_min": -1}, "t_min must be positive"),
        ({"t_min": math.nan}, "t_min must be positive"),
        ({"t_min": 10}, "must be below"),
        ({"t_max": None}, "needs both"),
        ({"count": 1}, "one temperature"),
        ({"count": 4097}, "4096"),
        ({"acceptance": 25}, "between 0 and 1"),
        ({"acceptance": 0.25, "count": 5}, "not both"),
        ({"acceptance": 0.9999}, "limit of 4096"),
        ({"temperatures": ()}, "1 to 4096"),
        ({"temperatures": (1, 2, 1)}, "repeats 1"),
        ({"temperatures": (0, 2)}, "positive"),
        ({"temperatures": (1, 2), "count": 2}, "leave out ladder.count"),
        ({"units": "J/K"}, "describes a table"),
        ({"pilot_size": 4, "heat_capacity": "exact"}, "pilot_size"),
    ],
)
def test_bad_specs(keys, message):
    with pytest.raises(InputError, match=message):
        square(20, **keys)


def test_a_spec_survives_json():
    spec = LadderSpec(t_min=1, t_max=2, pilot_size=(4, 6), pilot_sweeps=5000)
    assert msgspec.json.decode(msgspec.json.encode(spec), type=LadderSpec) == spec


def fake_pilots(spec, size, pilot_size=None, weights=False, noise=3.0):
    """Answer each request with exact values plus the noise of a run of that length."""
    rng = np.random.default_rng(size)
    system = LadderSystem(size**2, None, None, (pilot_size or size) ** 2)
    history, sweeps = [], 0
    while not isinstance(step := plan_ladder(spec, system, history, weights=weights), Ladder):
        length = size if step.full_size else pilot_size or size
        thermo, t = exact.square((length, length), 1), step.values
        variance = thermo.heat_capacity(t) * t**2
        error = noise * np.sqrt(variance / step.sweeps)
        energy = thermo.energy(t) + error * rng.normal(size=len(t))
        variance *= np.exp(noise * np.sqrt(2 / step.sweeps) * rng.normal(size=len(t)))
        lists = (column.tolist() for column in (energy, error, variance))
        history.append(PilotResult(t.tolist(), step.sweeps, length**2, *lists, [0.5] * (len(t) - 1), [-1] * len(t), 0))
        sweeps += step.warmup + step.sweeps
    return step, sweeps


@pytest.mark.parametrize("size", [8, 1024])
def test_the_pilot_needs_no_overlap(size):
    ladder, _ = fake_pilots(LadderSpec(t_min=0.1, t_max=10, count=21), size)
    assert ladder.temperatures == pytest.approx(square(size, count=21).temperatures, rel=0.01)


def test_a_smaller_pilot_sets_the_rungs_and_the_full_size_the_weights():
    ladder, _ = fake_pilots(LadderSpec(t_min=0.1, t_max=10, count=21, pilot_size=4), 20, 4, weights=True)
    assert ladder.temperatures == pytest.approx(square(4, count=21).temperatures, rel=0.01)
    assert ladder.entropy_steps.sum() == pytest.approx(25 * square(4, count=21).entropy_steps.sum(), rel=0.01)
    assert np.ptp(ladder.log_weights + exact.square((20, 20), 1).log_z(ladder.temperatures)) < 0.3


@pytest.mark.parametrize("bound", [1000, 5000])
def test_a_pilot_that_cannot_settle_keeps_its_bound_and_says_so(bound):
    ladder, sweeps = fake_pilots(LadderSpec(t_min=0.1, t_max=10, count=21, pilot_sweeps=bound), 4, noise=10)
    assert bound / 2 < sweeps <= bound
    assert "pilot_sweeps" in ladder.warnings[0]


def test_fixed_ladders_need_no_pilot():
    ladder, sweeps = fake_pilots(LadderSpec(method="linear", t_min=1, t_max=2, count=3), 4)
    assert (list(ladder.temperatures), ladder.predicted_acceptance, sweeps) == ([1, 1.5, 2], None, 0)


def test_feedback_without_round_trips_says_so():
    ladder, _ = fake_pilots(LadderSpec(method="feedback", t_min=1, t_max=4, count=5, pilot_sweeps=9000), 8)
    assert "too few round trips" in ladder.warnings[-1]
