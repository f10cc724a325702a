import shutil
from pathlib import Path

import pytest

from mpt.config import load_input
from mpt.errors import InputError
from mpt.runfile import open_run
from mpt.runfile.status import read_status
from tests.driver.jobs import Killed, at, glass, kill, run, toy
from tests.support import assert_same_run, ising, write_input

PILOTED = ising(ladder={"t_min": 1.5, "t_max": 3.5, "count": 5, "heat_capacity": "pilot"})


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    path = tmp_path_factory.mktemp("unbroken") / "run.h5"
    run(PILOTED, path)
    return path


@pytest.mark.parametrize(
    ("stage", "sweeps", "called"),
    [("pilot 1", 5, "pilot"), ("pilot 2", 300, "pilot"), ("sampling", 5, "warm-up"), ("sampling", 300, "measurement")],
)
def test_a_run_stopped_in_any_stage_continues_to_the_same_bits(unbroken, tmp_path, stage, sweeps, called):
    path = tmp_path / "run.h5"
    assert not run(PILOTED, path, watch=at(stage, sweeps)).complete
    assert read_status(path).stage == called
    assert run(PILOTED, path).complete
    assert_same_run(path, unbroken)
    assert list(tmp_path.iterdir()) == [path]


def test_a_run_stopped_after_every_sweep_of_a_round(tmp_path):
    values, path, jobs = ising(run={"sweeps": 6, "warmup": 3, "sweeps_per_round": 3}), tmp_path / "run.h5", 1
    while not run(values, path, max_time=0).complete:
        jobs += 1
    run(values, tmp_path / "whole.h5")
    assert jobs == 9
    assert_same_run(path, tmp_path / "whole.h5")


def test_a_run_extended_in_two_steps_keeps_its_ladder_and_its_bits(unbroken, tmp_path):
    path, stages = tmp_path / "run.h5", set()
    run(PILOTED, path, overrides=["run.sweeps=35"])
    for sweeps in 777, 2000:
        run(PILOTED, path, overrides=[f"run.sweeps={sweeps}"], watch=lambda now: stages.add(now.stage))
    assert stages == {"sampling"}
    assert_same_run(path, unbroken)


def test_a_drawn_seed_is_reused(tmp_path):
    path = tmp_path / "run.h5"
    run(ising(seed=None), path, max_time=0)
    run(ising(seed=None), path)
    with open_run(path) as stored:
        run(ising(seed=stored.header.input.seed), tmp_path / "whole.h5")
    assert_same_run(path, tmp_path / "whole.h5")


def test_a_finished_run_is_left_alone(unbroken, caplog):
    before = unbroken.stat()
    with caplog.at_level("INFO"):
        assert run(PILOTED, unbroken).complete
    assert "already complete" in caplog.text
    assert (unbroken.stat().st_ino, unbroken.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_run_that_met_its_target_is_not_said_to_need_more_sweeps(tmp_path, caplog):
    with caplog.at_level("INFO"):
        for sweeps in 20_000, 30_000:
            run(ising(run={"sweeps": sweeps, "target_energy": -32}), tmp_path / "run.h5")
    assert "already complete; it has reached run.target_energy" in caplog.text


@pytest.mark.parametrize(
    "change", ["seed=2", "model.size=6", "model.field=0.1", "ladder.count=6", "run.warmup=9", "run.sweeps=10"]
)
def test_any_other_change_is_refused_by_name(unbroken, change):
    before = unbroken.read_bytes()
    with pytest.raises(InputError, match=change.partition("=")[0] + " is "):
        run(PILOTED, unbroken, overrides=[change])
    assert unbroken.read_bytes() == before


def test_overwrite_starts_again(unbroken, tmp_path):
    run(ising(seed=2), tmp_path / "run.h5")
    run(PILOTED, tmp_path / "run.h5", overwrite=True)
    assert_same_run(tmp_path / "run.h5", unbroken)


def test_overwrite_spares_the_input(tmp_path):
    source = write_input(tmp_path / "run.toml", ising())
    with pytest.raises(InputError, match="is the input"):
        run(source, source, overwrite=True)


def test_a_graph_may_move_but_not_change(tmp_path):
    first, second, path = tmp_path / "a.txt", tmp_path / "b.txt", tmp_path / "run.h5"
    first.write_text("3 3\n1 2 1\n2 3 1\n1 3 -1\n")
    run(ising(graph=str(first), sign=1), path, max_time=0)
    first.rename(second)
    run(ising(graph=str(second), sign=1), path, max_time=0)
    second.write_text("3 3\n1 2 1\n2 3 1\n1 3 1\n")
    with pytest.raises(InputError, match=r"model\.graph"):
        run(ising(graph=str(second), sign=1), path)


def test_an_edited_model_continues_only_if_the_edit_is_called_harmless(tmp_path):
    source, path = tmp_path / "toy.py", tmp_path / "run.h5"
    shutil.copy(toy()["model"]["kind"].removesuffix(":Toy"), source)
    values = toy() | {"model": {"kind": f"{source}:Toy"}}
    run(values, path, max_time=0)
    source.write_text(source.read_text().replace("/ 2", "* 0.5"))
    with pytest.raises(InputError, match="--model-edit-is-harmless"):
        run(values, path)
    run(values, path, max_time=0, model_edit_is_harmless=True)
    run(values, path, max_time=0)
    assert read_status(path).sweeps_done == 3


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    path = tmp_path_factory.mktemp("campaign") / "run.h5"
    run(glass(5), path)
    return path


def test_a_campaign_survives_stops_and_kills(campaign, tmp_path):
    path = tmp_path / "run.h5"
    run(glass(5), path, watch=at("sampling", 2 * 2200 + 50))
    status = read_status(path)
    assert (status.complete, status.samples_done, status.sweeps_total) == (False, 2, 5 * 2200)
    assert 2 * 2200 < status.sweeps_done < 3 * 2200
    with pytest.raises(Killed):
        run(glass(5), path, watch=at("sampling", 2200 + 50, kill), checkpoint_interval=1e-9)
    assert read_status(path).samples_done == 3
    assert run(glass(5), path).complete
    assert_same_run(path, campaign)
    assert list(tmp_path.iterdir()) == [path]


def test_a_campaign_grows_in_samples_and_sweeps_finished_or_not(campaign, tmp_path):
    path = tmp_path / "run.h5"
    run(glass(1, sweeps=100), path)
    run(glass(3, sweeps=100), path)
    assert not run(glass(4, sweeps=900), path, watch=at("sampling", 1100 + 400)).complete
    assert run(glass(5), path).complete
    assert_same_run(path, campaign)


def test_a_campaign_killed_before_its_merge_is_merged_by_the_next_job(campaign, tmp_path, monkeypatch):
    path = tmp_path / "run.h5"
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr("mpt.driver.store.merge", lambda *_: kill())
        run(glass(5), path)
    assert not read_status(path).complete  # or a requeueing job would leave the samples in side files
    assert run(glass(5), path).complete
    assert_same_run(path, campaign)
    assert list(tmp_path.iterdir()) == [path]


def test_side_files_of_an_overwritten_campaign_are_ignored(campaign, tmp_path):
    path = tmp_path / "run.h5"
    run(glass(5) | {"seed": 2}, path, watch=at("sampling", 5000))
    run(glass(5), path, overwrite=True)
    assert_same_run(path, campaign)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("values", "kernel"),
    [(ising(), "ising-packed"), (ising(coupling="gaussian"), "ising-general"), (toy(), "own-model")],
)
def test_a_release_that_uses_random_numbers_differently_says_so_once(tmp_path, monkeypatch, caplog, values, kernel):
    path = tmp_path / "run.h5"
    for _ in range(2):
        run(values, path, max_time=0)
    with open_run(path) as stored:
        assert stored.header.kernels.keys() == {kernel} | (
            {"ising-clusters"} if "lattice" in values["model"] else set()
        )
        later = {kernel: stored.header.kernels[kernel] + 1}
    assert "bit for bit" not in caplog.text
    monkeypatch.setattr(type(load_input(values).resolved(1).model.build()), "kernel_versions", lambda *_: later)
    for _ in range(2):
        run(values, path, max_time=0)
    assert caplog.text.count("bit for bit") == 1 and kernel in caplog.text


def test_format_1_counts_as_the_first_use_of_random_numbers(tmp_path, caplog):
    path = shutil.copy(Path(__file__).parents[1] / "runfile" / "format-1.h5", tmp_path / "run.h5")
    with open_run(path) as stored:
        values = stored.header.input.to_dict()
        assert set(stored.header.kernels.values()) == {1}
    run(values, path, overrides=["model.samples=3"])
    assert "differently in the kernel ising-packed" in caplog.text
