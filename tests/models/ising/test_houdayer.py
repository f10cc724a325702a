"""Houdayer moves in runs: their clusters, exact answers, and through a job's life."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import mpt
from mpt.analysis import trust
from mpt.config import load_input
from mpt.models.ising import pair_clusters
from mpt.models.ising.model import Ising
from mpt.tempering.pairs import is_paired
from tests.driver.jobs import assert_as_unbroken, at, run
from tests.sampling import Enumeration, bonds_of, estimates, results, simulation, worst_deviation
from tests.support import assert_agrees, assert_same_run, ising, mpt_command, write_input

LIMIT = 4.5
PAIRED = {"clusters": "houdayer", "copies": 2}
LADDER = [1.1, 1.5, 2.2]
COLD = [0.4, 0.6, 0.9, 1.3]


def glass(run=None, ladder=COLD, **model):
    """One that `auto` makes Houdayer moves on."""
    return ising(ladder=ladder, run={"copies": 2} | (run or {}), **{"size": 20, "coupling": "bimodal"} | model)


@pytest.mark.parametrize(
    ("copies", "model"),
    [
        (2, {}),
        (5, {"field": 0.3}),
        (2, {"coupling": "gaussian", "boundary": "open", "dilution": 0.2}),
        (4, {"size": [9, 12], "coupling": "gaussian", "dilution": 0.2}),
        (3, {"size": [9, 12], "coupling": "gaussian", "random_field": 1.0}),
    ],
)
def test_a_move_flips_one_whole_cluster_in_both_copies_at_a_rung(copies, model, monkeypatch):
    made, make = [], Ising.batch
    monkeypatch.setattr(Ising, "batch", lambda *given: made.append((make(*given), given[1])) or made[-1][0])
    running = simulation(glass(PAIRED | {"copies": copies}, **model))
    (batch, replicas), (controls, _) = made
    assert "houdayer" not in controls.moves
    model, random = running.plan.model, np.random.default_rng(1)
    edges = model.edges()[np.broadcast_to(model.hamiltonian(replicas.disorder).couplings, len(model.edges())) != 0]

    def spins():
        return np.array([batch.configuration(replica)["spins"].ravel() for replica in range(len(replicas.seeds))])

    for now in range(10):
        replicas.rungs[:] = np.concatenate([random.permutation(len(COLD)) for _ in range(copies)])
        holders = np.argsort(replicas.rungs.reshape(copies, -1)) + len(COLD) * np.arange(copies)[:, None]
        holders = np.roll(holders, -now * (copies % 2), axis=0)
        batch.local(1)
        before = spins()
        batch.moves["houdayer"].step(now)
        flipped = spins() != before
        assert copies % 2 == 0 or not flipped[holders[-1]].any()
        for first, second in zip(holders[:-1:2].ravel(), holders[1::2].ravel(), strict=True):
            product = before[first] * before[second] * np.isin(np.arange(model.sites), edges)
            differ = product == (1 if product.sum() < 0 and not model.observed.signed else -1)
            inside = edges[differ[edges].all(axis=1)]
            labels = connected_components(coo_array((np.ones(len(inside)), inside.T), shape=(model.sites,) * 2))[1]
            cluster = differ & (labels == labels[flipped[first].argmax()])
            assert cluster.any() and (flipped[[first, second]] == cluster).all()


def exact_values(states):
    """For each rung: what is measured on one copy, on two, and on four."""
    correlations, means, links = states.correlations(), states.weights @ states.spins, states.weights @ states.links
    connected = correlations - means[:, :, None] * means[:, None]
    return {
        "measured": states.means(),
        "overlap": {"overlap_squared": (correlations**2).mean((1, 2)), "link_overlap": (links**2).mean(1)},
        "connected": {"connected_overlap_squared": (connected**2).mean((1, 2))},
    }


def deviation(copies, size=(3, 4), field=0.0, **model):
    options = PAIRED | {"copies": copies, "sweeps": 60_000, "sweeps_per_round": 1}
    running = simulation(ising(ladder=LADDER, run=options, size=size, field=field, **model))
    sample, shapes = results(running), running.plan.system.tallies(copies)
    states = Enumeration(np.prod(size), bonds_of("square", size)[0], sample.disorder["couplings"], field, LADDER)
    exact = exact_values(states)
    return max(worst_deviation(estimates(sample.tallies[kind], shapes[kind]), exact[kind]) for kind in shapes)


@pytest.mark.parametrize("coupling", ["bimodal", "gaussian"])
@pytest.mark.parametrize(("copies", "field"), [(2, 0.0), (3, 0.0), (4, 0.4)])
def test_energies_and_overlaps_match_enumeration(coupling, copies, field):
    assert deviation(copies, field=field, coupling=coupling) < LIMIT


@pytest.mark.parametrize("coupling", ["bimodal", "gaussian"])
def test_taking_the_mirror_image_in_a_field_fails(coupling, monkeypatch):
    right = pair_clusters.Pairs
    monkeypatch.setattr(pair_clusters, "Pairs", lambda *data: right(*data)._replace(signed=False))
    assert deviation(2, field=0.4, coupling=coupling) > 2 * LIMIT


def test_a_ladder_of_fields_matches_enumeration():
    ladder, bonds = {"parameter": "field", "temperature": 1.2, "values": [0, 0.4, 0.8]}, bonds_of("square", [3, 4])[0]
    result = mpt.run(glass(PAIRED | {"sweeps": 60_000, "sweeps_per_round": 1}, ladder, size=[3, 4]), False)
    each = [Enumeration(12, bonds, result.runs[0].first.disorder["couplings"], h, [1.2]) for h in ladder["values"]]
    assert_agrees(result["link_overlap"], np.ravel([exact_values(one)["overlap"]["link_overlap"] for one in each]))
    assert_agrees(result["energy"], np.ravel([one.means()["energy"] / 12 for one in each]))


def test_errors_are_calibrated():
    found = []
    for seed in range(16):
        options = PAIRED | {"copies": 4, "sweeps": 8000, "sweeps_per_round": 1}
        model = {"size": [3, 4], "coupling": "bimodal", "field": 0.4, "disorder_seed": 1}
        result = mpt.run(ising(seed=seed, ladder=LADDER, run=options, **model), False)
        if not found:
            couplings = result.runs[0].first.disorder["couplings"]
            exact = exact_values(Enumeration(12, bonds_of("square", [3, 4])[0], couplings, 0.4, LADDER))
            exact = {"energy": exact["measured"]["energy"] / 12} | exact["overlap"] | exact["connected"]
        found.append([(result[name].mean - values) / result[name].error for name, values in exact.items()])
    assert np.isfinite(found).mean() > 0.9
    assert np.sqrt(np.nanmean(np.square(found), axis=(0, 2))) == pytest.approx(1, abs=0.35)


def test_short_runs_lose_the_error_bars_that_the_usual_length_would_leave_wrong(monkeypatch):
    ladder = np.geomspace(0.3, 1.5, 11).tolist()

    def measured(seed, sweeps):
        result = mpt.run(glass({"sweeps": sweeps, "warmup": 2000}, ladder, disorder_seed=5) | {"seed": seed}, False)
        return np.array([(result[name].mean, result[name].error) for name in ("link_overlap", "overlap_squared")]).T

    def worst():
        mean, error = np.moveaxis([measured(seed, 6000) for seed in range(500, 505)], -2, 0)
        return np.nanmax(abs(mean - long[:, 0]) / np.hypot(error, np.nan_to_num(long[:, 1])))

    long = measured(1, 200_000)
    assert worst() < LIMIT
    monkeypatch.setattr(trust, "_across_valleys", lambda adequacy, *_: adequacy)
    assert worst() > LIMIT


@pytest.mark.parametrize(
    ("values", "rates"),
    [
        (glass(), [1, 1, 1, 0]),
        (glass(coupling="gaussian", ladder=[0.6, 1.1]), [1, 0]),
        (glass(ladder={"parameter": "field", "temperature": 0.5, "values": [0, 0.1]}), [1, 1]),
        (glass({"clusters": "houdayer"}), [1, 1, 1, 1]),
        (glass({"clusters": "none"}), None),
        (glass({"copies": 1}), None),
        (glass(ladder=[0.8, 1.0]), None),
        (glass(ladder=[0.4]), None),
        (glass(size=12), None),
        (glass(size=8, lattice="cubic"), None),
        (glass(negative_share=0.02), None),
    ],
)
def test_auto_makes_them_at_the_cold_rungs_of_flat_glasses(values, rates):
    given = load_input(values).resolved(0)
    assert is_paired(given.model.build(), given.run, given.ladder) == bool(rates)
    assert not rates or results(simulation(values)).rates["houdayer"].tolist() == rates


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (ising(run={"clusters": "houdayer"}), "run.copies = 2"),
        (ising(run=PAIRED | {"method": "simulated-tempering"}), "'houdayer' needs parallel tempering"),
        (ising(run=PAIRED | {"protocol": "sabo2008"}), "single moves only"),
        (ising(kind="heisenberg", run=PAIRED), "model.kind = 'ising'"),
    ],
)
def test_what_cannot_work_is_refused(values, message):
    with pytest.raises(mpt.InputError, match=message):
        mpt.run(values, False)


@pytest.mark.parametrize("values", [glass(), glass(PAIRED | {"copies": 3}, size=4, coupling="gaussian", samples=2)])
def test_a_stopped_run_goes_on_to_the_same_bits(values, tmp_path):
    assert not run(values, tmp_path / "run.h5", watch=at("sampling", 500)).complete
    assert_as_unbroken(values, tmp_path / "run.h5")
    assert mpt.load(tmp_path / "run.h5").moves["houdayer"].any()


def test_a_campaign_that_began_without_them_goes_on_without(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(Ising, "pairs_pay", lambda *_: False)
        run(glass(samples=2), tmp_path / "unbroken.h5")
        assert not run(glass(), tmp_path / "run.h5", watch=at("sampling", 500)).complete
    run(glass(samples=2), tmp_path / "run.h5")
    assert_same_run(tmp_path / "run.h5", tmp_path / "unbroken.h5")
    assert "houdayer" not in mpt.load(tmp_path / "run.h5").moves


@pytest.mark.mpi
@pytest.mark.parametrize("samples", [1, 2])
def test_ranks_beyond_one_a_sample_stay_idle(samples, tmp_path):
    run(values := glass(samples=samples), tmp_path / "alone.h5")
    done = mpt_command("run", write_input(tmp_path / "in.toml", values), "-n", 3, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert f"{samples} of the 3 ranks" in done.stderr and "Houdayer" in done.stderr
    assert_same_run(tmp_path / "alone.h5", tmp_path / "in.h5")
