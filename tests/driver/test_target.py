"""`run.target_error`."""

import numpy as np
import pytest

import mpt
from mpt.cli.progress import Display
from tests.driver.jobs import at, run
from tests.support import assert_same_run, ising, mpt_command


def values(target, sweeps=10**8, **more):
    ladder = [0.5, 2.0, 2.3, 2.7]
    return ising(size=8, ladder=ladder, run={"sweeps": sweeps, "target_error": target}, **more)


def worst_error(result):
    heat = result["heat_capacity"]
    large = heat.mean >= heat.mean.max() / 10
    return (heat.error[large] / heat.mean[large]).max()


def test_it_stops_soon_after_the_target_and_stays_calibrated():
    results = [mpt.run(values(0.03, seed=seed), False) for seed in range(30)]
    assert all(result.complete and not result.warnings and worst_error(result) <= 0.03 for result in results)
    long = mpt.run(values(None, 10**6), False)
    needed = 10**6 * (worst_error(long) / 0.03) ** 2
    assert max(result.sweeps for result in results) < 2.5 * needed
    exact = long.runs[0].header.input.model.exact().heat_capacity(long.temperatures[1:]) / 64
    found = [(result["heat_capacity"].mean[1:] - exact) / result["heat_capacity"].error[1:] for result in results]
    assert 0.75 < np.sqrt(np.mean(np.square(found))) < 1.25


def test_a_tighter_target_continues_the_file(tmp_path):
    loose = mpt.run(values(0.05), tmp_path / "steps.h5")
    assert mpt.run(values(0.05), tmp_path / "steps.h5").sweeps == loose.sweeps
    tight = mpt.run(values(0.02), tmp_path / "steps.h5")
    assert tight.sweeps > 2 * loose.sweeps and worst_error(tight) <= 0.02
    mpt.run(values(0.02), tmp_path / "whole.h5")
    assert_same_run(tmp_path / "steps.h5", tmp_path / "whole.h5")


def test_a_tighter_target_that_is_already_met_adds_no_sweeps(tmp_path):
    loose = mpt.run(values(0.5), tmp_path / "steps.h5")
    assert worst_error(loose) < 0.4
    for name in "steps.h5", "whole.h5":
        assert mpt.run(values(0.4, 10**9), tmp_path / name).sweeps == loose.sweeps
    assert_same_run(tmp_path / "steps.h5", tmp_path / "whole.h5")


def test_without_the_target_it_goes_on_to_the_last_sweep(tmp_path):
    assert mpt.run(values(0.5, 30_000), tmp_path / "steps.h5").sweeps < 30_000
    for name in "steps.h5", "whole.h5":
        mpt.run(values(None, 30_000), tmp_path / name)
    assert_same_run(tmp_path / "steps.h5", tmp_path / "whole.h5")


def test_sweeps_is_the_most_allowed(tmp_path):
    result = mpt.run(values(0.001, 5000), tmp_path / "run.h5")
    assert result.sweeps == 5000 and "was not reached" in result.warnings[-1]


def test_the_time_left_is_an_upper_bound(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    shown = Display(terminal=True)

    def watch(progress):
        shown._due = 0.0
        shown(progress)
        at("sampling", 1000)(progress)

    assert not run(values(0.001), tmp_path / "run.h5", watch=watch).complete
    shown.clear()
    assert "at most" in capsys.readouterr().err
    assert "at most" in mpt_command("status", tmp_path / "run.h5").stdout


def test_it_waits_for_a_clean_verdict():
    gap = ising(size=32, ladder=[1.5, 3.5], run={"sweeps": 20_000, "target_error": 0.5})
    assert mpt.run(gap, False).sweeps == 20_000


def test_a_campaign_is_refused():
    with pytest.raises(mpt.InputError, match="one sample"):
        mpt.run(values(0.1, coupling="bimodal", samples=2), False)
