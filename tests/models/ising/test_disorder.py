"""Empty sites, random fields and random bonds: their statistics, their physics, and their place in the run file."""

import itertools

import numpy as np
import pytest

import mpt
from mpt.cli import main
from mpt.lattices.graph import read_graph
from mpt.runfile import open_run
from tests.lattices.crystals import bonds_between
from tests.lattices.test_crystals import SQUARE, model_of
from tests.sampling import Enumeration, estimates, results, simulation, worst_deviation
from tests.support import assert_agrees, assert_same_run, ising, mpt_command, write_input

LADDER = [1.0, 1.8, 3.5]
PLUS_MINUS = {"distribution": "bimodal", "strength": 0.7}
EVERYTHING = {"lattice": "kagome", "size": 2, "boundary": ["open", "periodic"], "coupling": ["bimodal", 0.3]}
EVERYTHING |= {"dilution": 0.2, "random_field": 0.5, "field": 0.2}


def pairs_of(keys, shell=1):
    if keys["lattice"] == "complete":
        return [*itertools.combinations(range(keys["size"]), 2)]
    where = keys["lattice"], keys["size"], keys.get("boundary", "periodic")
    return bonds_between(mpt.lattice(*where).positions, *where, shell)


@pytest.mark.parametrize("clusters", ["wolff", "swendsen-wang"])
@pytest.mark.parametrize(
    "keys",
    [
        {"lattice": "square", "size": [4, 3], "dilution": 0.25},
        {"lattice": "square", "size": [4, 3], "dilution": 0.25, "coupling": -1.0, "field": 0.8, "boundary": "open"},
        {"lattice": "cubic", "size": [2, 2, 3], "random_field": 1.5, "coupling": 0.5},
        {"lattice": "triangular", "size": [3, 4], "random_field": PLUS_MINUS, "coupling": 0.4, "field": 0.3},
        {"lattice": "honeycomb", "size": [3, 2], "random_field": PLUS_MINUS | {"strength": 1}, "dilution": 0.2},
        {"lattice": "kagome", "size": [2, 2], "coupling": "gaussian", "dilution": 0.2, "random_field": 0.5},
        {"lattice": "pyrochlore", "size": [1, 1, 1], "coupling": "bimodal", "dilution": 0.2},
        {"lattice": "fcc", "size": [3, 1, 1], "coupling": "bimodal", "boundary": "open"},
        {"lattice": "square", "size": [3, 4], "coupling": ["gaussian", "bimodal"], "boundary": "open"},
        {"lattice": "complete", "size": 11, "coupling": "gaussian"},
        {"lattice": "complete", "size": 11, "coupling": "bimodal", "dilution": 0.2, "random_field": 0.4},
    ],
)
def test_each_kind_of_disorder_matches_enumeration(keys, clusters):
    run = {"sweeps": 60_000, "sweeps_per_round": 3, "copies": 2, "clusters": clusters}
    running = simulation(ising(ladder=LADDER, run=run, **keys))
    sample, system = results(running), running.plan.system
    present = sample.disorder.get("present", np.ones(system.sites)).astype(bool)
    assert present.all() == ("dilution" not in keys)
    shells = range(1, 1 + np.size(keys.get("coupling", 1)))
    bonds = np.array(sorted(pair for shell in shells for pair in pairs_of(keys, shell) if present[[*pair]].all()))
    couplings = keys.get("coupling", 1.0)
    if "couplings" in sample.disorder:
        drawn, ends = sample.disorder["couplings"], np.sort(running.plan.model.edges())
        ends, drawn = ends[drawn != 0], drawn[drawn != 0]
        assert sorted(ends.tolist()) == bonds.tolist()
        couplings = drawn[np.lexsort(ends.T[::-1])]
    fields = (sample.disorder.get("fields", np.zeros(system.sites)) + keys.get("field", 0))[present]
    states = Enumeration(present.sum(), (present.cumsum() - 1)[bonds], couplings, fields, LADDER)
    share, exact = present.mean(), states.means()
    for power, name in (1, "abs_magnetization"), (2, "magnetization_squared"), (4, "magnetization_fourth"):
        exact[name] = exact[name] * share**power
    assert worst_deviation(estimates(sample.measurements, system.observables), exact) < 4.5
    overlaps = {"overlap_squared": (states.correlations() ** 2).mean((1, 2)) * share**2}
    assert worst_deviation(estimates(sample.tallies["overlap"], system.overlaps), overlaps) < 4.5


def test_the_draws_have_the_distributions_asked_for():
    drawn = model_of(size=300, coupling=["gaussian", -0.5], dilution=0.2, random_field=2).disorder(0)
    present, couplings = drawn["present"] == 1, drawn["couplings"].reshape(-1, 2, 2)
    assert (1 - present.mean(), drawn["fields"][present].std()) == pytest.approx((0.2, 2), rel=0.02)
    assert (couplings[:, 0] ** 2).mean() == pytest.approx(0.8**2, rel=0.02)
    assert (set(couplings[:, 1].flat), set(drawn["fields"][~present])) == ({0, -0.5}, {0})
    fields = model_of(size=300, random_field=PLUS_MINUS).disorder(0)["fields"]
    assert (set(fields), fields.mean()) == ({0.7, -0.7}, pytest.approx(0, abs=0.01))
    assert model_of(lattice="complete", size=400, coupling="gaussian").disorder(0)["couplings"].std() == pytest.approx(
        1 / 20, rel=0.01
    )
    cell = SQUARE | {"bonds": [SQUARE["bonds"][0] | {"coupling": 3}, SQUARE["bonds"][1]]}
    couplings = model_of(cell=cell, size=300, coupling="gaussian").disorder(0)["couplings"]
    assert couplings.reshape(-1, 2).std(0) == pytest.approx([3, 1], rel=0.01)


def test_one_kind_of_disorder_leaves_the_others_as_they_were():
    alone, mixed = (model_of(coupling="gaussian", **keys).disorder(3) for keys in ({}, {"random_field": 1}))
    assert (alone["couplings"] == mixed["couplings"]).all()
    assert (model_of(random_field=2).disorder(3)["fields"] == 2 * mixed["fields"]).all()


def test_a_sample_may_have_no_spin_at_all():
    result = mpt.run(ising(size=2, dilution=0.999, field=0.3, samples=2, run={"copies": 4}), output=False)
    assert not result["energy"].mean.any()
    assert not result["abs_magnetization"].mean.any()


def test_the_energy_of_the_sk_model_above_its_transition_tends_to_minus_a_half_over_t():
    ladder, misses = np.array([1.3, 1.6, 2.0]), []
    for size, samples in (8, 400), (128, 24):
        keys = {"lattice": "complete", "size": size, "coupling": "gaussian", "samples": samples}
        result = mpt.run(
            ising(ladder=ladder, run={"sweeps": 1000, "sweeps_per_round": 1, "copies": 2}, **keys), output=False
        )
        assert not any("identity" in warning for warning in result.warnings)
        misses.append(result["energy"].mean * -2 * ladder - 1)
    assert (abs(misses[1]) < 0.03).all()
    assert (misses[0] < -0.12).all()


@pytest.mark.parametrize("keys", [{"size": 3, "boundary": "open"}, {"size": 3, "coupling": ["gaussian"] * 2}])
def test_the_gaussian_identity_counts_the_bonds_that_are_there(keys):
    result = mpt.run(ising(run={"copies": 2}, samples=200, **{"coupling": "gaussian"} | keys), output=False)
    means = result.samples.observables
    excess = result.runs[0].header.input.model.identity_excess(means, result.temperatures, result.system)
    assert (abs(excess.mean(0)) < np.minimum(4 * excess.std(0) / 200**0.5, 0.1 * abs(means["energy"].mean(0)))).all()


@pytest.mark.parametrize(("field", "at"), [(0.0, None), (0.4, None), (0.0, [2.2, 2.8])])
def test_the_susceptibilities_of_short_runs_have_no_bias(field, at, tmp_path):
    """The fields are so weak, and the runs so short, that the square of the measured mean would be mostly noise."""
    keys = {"lattice": "chain", "size": 6, "random_field": 0.1, "field": field, "coupling": 0.5, "samples": 300}
    mpt.run(ising(ladder=[2.0, 3.0], run={"sweeps": 100, "sweeps_per_round": 2}, **keys), tmp_path / "run.h5")
    result = mpt.load(tmp_path / "run.h5", at=at)
    with open_run(tmp_path / "run.h5") as run:
        ring = np.array([(site, (site + 1) % 6) for site in range(6)])
        each = [
            Enumeration(6, ring, 0.5, sample.disorder["fields"] + field, result.temperatures)
            for sample in run.samples()
        ]
    m, squared = (np.array([states.weights @ states.spins.mean(1) ** power for states in each]) for power in (1, 2))
    exact = {
        "disconnected_susceptibility": 6 * (m.var(0, ddof=1) if field else (m**2).mean(0)),
        "susceptibility": 6 * (squared - m**2).mean(0) / result.temperatures,
    }
    for name, values in exact.items():
        assert (abs(result[name].mean - values) < 4 * result[name].error).all()
    noise = 6 * (result.samples.observables["magnetization"] - m) ** 2
    assert (noise.mean(0) > 6 * result["disconnected_susceptibility"].error).all() or field
    assert np.isnan(mpt.load(tmp_path / "run.h5", at=[2.5], discard=32)["disconnected_susceptibility"].mean)


def test_one_sample_has_its_own_disconnected_susceptibility():
    result = mpt.run(ising(lattice="chain", size=6, random_field=2, run={"sweeps": 100_000}), output=False)
    ring = np.array([(site, (site + 1) % 6) for site in range(6)])
    states = Enumeration(6, ring, 1.0, result.runs[0].first.disorder["fields"], result.temperatures)
    assert_agrees(result["disconnected_susceptibility"], 6 * (states.weights @ states.spins.mean(1)) ** 2)


def exported(capsys, path, sample):
    """The lowest state's facts, and its energy in the exported couplings."""
    main(["export", str(path), "couplings", f"--sample={sample}"])
    (couplings := path.with_suffix(".txt")).write_text(text := capsys.readouterr().out)
    main(["export", str(path), f"--sample={sample}"])
    lines, graph = capsys.readouterr().out.splitlines(), read_graph(couplings)
    facts = dict(line[2:].split(" = ") for line in [*lines, text.splitlines()[0]] if " = " in line)
    by_name = dict(line.split() for line in lines if line[0] != "#")
    spins = np.array([int(by_name[name]) for name in graph.names()])
    return facts, int(facts["sign"]) * (graph.weights @ spins[graph.edges].prod(1) + graph.fields @ spins)


@pytest.mark.parametrize(
    "keys",
    [
        EVERYTHING,
        {"lattice": "complete", "size": 9, "coupling": "bimodal"},
        {"lattice": None, "cell": SQUARE, "dilution": 0.3},
    ],
)
def test_disorder_is_kept_exported_and_resumed(keys, tmp_path, capsys):
    for name, samples, sweeps in ("parts", 2, 500), ("parts", 3, 1000), ("whole", 3, 1000):
        mpt.run(ising(run={"sweeps": sweeps, "copies": 2}, samples=samples, **keys), tmp_path / f"{name}.h5")
    assert_same_run(tmp_path / "parts.h5", tmp_path / "whole.h5")
    facts, energy = exported(capsys, tmp_path / "parts.h5", 2)
    assert energy == pytest.approx(float(facts["energy"]))
    assert "cut" not in facts


GRAPHS = {
    "ring": "1 2 1\n2 3 1\n3 4 -2\n4 1 1\n",
    "full": "4 6\n0 1 1\n0 2 1\n0 3 1\n1 2 1\n1 3 0.5\n2 3 1\n",
    "named": "a b 1\nb c -1\nc d 2\n",
    "stiff": "1 2 40\n2 3 1\n3 1 1\n3 4 1\n",
    "field": "1 2 1\n3 4 -1\n3 3 0.7\n",
}


def graph_list(folder, names, **run):
    for name in names:
        (folder / f"{name}.txt").write_text(GRAPHS.get(name, "1 2\n2 3\n"))
    values = ising(
        graph=[f"{name}.txt" for name in names], sign=1, ladder=LADDER, run={"sweeps": 40_000, "copies": 2} | run
    )
    return write_input(folder / "list.toml", values)


def test_each_listed_graph_is_a_sample(tmp_path, capsys):
    result = mpt.run(graph_list(tmp_path, GRAPHS), tmp_path / "run.h5")
    for sample, name in enumerate(GRAPHS):
        graph = read_graph(tmp_path / f"{name}.txt")
        states = Enumeration(4, graph.edges, -graph.weights, -graph.fields, LADDER)
        exact = {
            "energy": states.means()["energy"] / 4,
            "magnetization": states.weights @ states.spins.mean(1),
            "link_overlap": ((states.weights @ states.links) ** 2).mean(1),
        }
        for key, values in exact.items():
            assert result.samples.observables[key][sample] == pytest.approx(values, abs=0.03)
        (tmp_path / f"{name}.txt").unlink()
        facts, energy = exported(capsys, tmp_path / "run.h5", sample)
        assert energy == float(facts["energy"]) == pytest.approx(states.energy.min())
        assert facts.get("cut") == (None if name == "field" else f"{(graph.weights.sum() - energy) / 2:g}")


@pytest.mark.mpi
def test_a_list_of_graphs_can_grow_on_any_ranks_but_not_change(tmp_path):
    """Each of the later graphs gets other cluster moves."""
    mpt.run(graph_list(tmp_path, ["ring", "full"], sweeps=500), tmp_path / "parts.h5")
    source = graph_list(tmp_path, ["ring", "full", "named", "stiff"], sweeps=1000)
    done = mpt_command("run", source, "-o", tmp_path / "parts.h5", "-n", 2)
    assert done.returncode == 0, done.stderr
    mpt.run(source, tmp_path / "whole.h5")
    assert_same_run(tmp_path / "parts.h5", tmp_path / "whole.h5")
    with pytest.raises(mpt.InputError, match=r"named\.txt: is not the graph of sample 1"):
        mpt.run(graph_list(tmp_path, ["ring", "named", "full"], sweeps=1000), tmp_path / "parts.h5")


def test_a_list_of_graphs_counts_no_sample_twice_and_has_one_size(tmp_path):
    with pytest.raises(mpt.InputError, match=r"three\.txt: has 3 sites, and .*ring\.txt has 4"):
        mpt.run(graph_list(tmp_path, ["ring", "three"]), output=False)
    with pytest.raises(mpt.InputError, match=r"ring\.txt twice"):
        mpt.run(graph_list(tmp_path, ["ring", "full", "ring"]), output=False)
    for seed in 1, 2:
        mpt.run(graph_list(tmp_path, ["ring", "full"], sweeps=200), tmp_path / f"{seed}.h5", overrides=[f"seed={seed}"])
    with pytest.raises(mpt.InputError, match="samples would count twice"):
        mpt.load(tmp_path / "1.h5", tmp_path / "2.h5")
