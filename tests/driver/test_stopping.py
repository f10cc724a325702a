import signal
import time
from functools import partial

import pytest

import mpt
from mpt.cli import main
from mpt.driver import pace
from mpt.driver.stopping import parse_duration, slurm_seconds_left
from mpt.errors import InputError
from mpt.runfile.status import read_status
from tests.driver.jobs import ENDLESS, at, glass, run, started
from tests.support import ising, write_input


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
def test_a_signal_gives_a_checkpoint_and_the_handler_is_put_back(tmp_path, number):
    before, path = signal.getsignal(number), tmp_path / "run.h5"
    outcome = run(ising(run=ENDLESS), path, watch=at("sampling", 500, partial(signal.raise_signal, number)))
    assert outcome == (path, False, number, None)
    assert read_status(path).sweeps_done >= 500
    assert signal.getsignal(number) == before


def test_a_second_interrupt_does_not_wait(tmp_path, monkeypatch):
    def impatient():
        for _ in range(2):
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.02)

    monkeypatch.setattr("mpt.parallel.signals._ECHO_SECONDS", 0.01)
    with pytest.raises(KeyboardInterrupt):
        run(ising(run=ENDLESS), tmp_path / "run.h5", watch=at("sampling", 1, impatient))
    assert not list(tmp_path.iterdir())


def test_an_interrupt_reaches_a_script_after_the_checkpoint(tmp_path, monkeypatch, request):
    # A shell starts its background jobs with Ctrl-C ignored.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    interrupt = at("sampling", 1, partial(signal.raise_signal, signal.SIGINT))
    monkeypatch.setattr("mpt.driver.api.Options", partial(mpt.driver.job.Options, watch=interrupt))
    with pytest.raises(KeyboardInterrupt):
        mpt.run(ising(run=ENDLESS), tmp_path / "run.h5")
    assert read_status(tmp_path / "run.h5").sweeps_done == 1


def test_max_time_stops_within_a_round_that_would_take_years(tmp_path, capsys):
    source = write_input(tmp_path / "in.toml", ising(run={"sweeps": 10**14, "sweeps_per_round": 10**14}))
    assert main(["run", str(source), "-o", str(tmp_path / "run.h5"), "--max-time", "0.3s"]) == 0
    assert "stopped with a checkpoint" in capsys.readouterr().err
    assert read_status(tmp_path / "run.h5").sweeps_done > 0


@pytest.mark.parametrize(
    ("text", "seconds"), [("1:30:00", 5400), ("2-0:00:01", 172801), ("5:07", 307), ("90M", 5400), ("0.5 s", 0.5)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "30", "-1s", "soon", "1:2:3:4"])
def test_unclear_durations_are_refused(text):
    with pytest.raises(InputError, match="H:MM:SS"):
        parse_duration(text)


@pytest.mark.mpi
def test_a_signal_to_one_team_of_a_campaign_stops_the_others(tmp_path):
    source, path = write_input(tmp_path / "in.toml", glass(2, **ENDLESS)), tmp_path / "run.h5"
    with started("run", source, "-o", path, "-n", 2) as job:
        job.wait_for(lambda: len(list(tmp_path.glob("*.parts/*.h5"))) == 2)
        job.rank(1).send_signal(signal.SIGUSR1)
        assert job.finish(60)[0] == 0
    assert not read_status(path).missing


@pytest.fixture
def squeue(tmp_path, monkeypatch):
    """Be inside Slurm job 7, with an squeue that prints the given text."""

    def install(text):
        (tmp_path / "squeue").write_text(f"#!/bin/sh\nprintf '{text}'\n")
        (tmp_path / "squeue").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.delenv("SLURM_JOB_END_TIME", raising=False)
    return install


@pytest.mark.parametrize(
    ("text", "seconds"), [("7 1-00:00:00\n", 86340), ("8 9:00\n7 1:00\n", 45), ("7 UNLIMITED\n", None), ("", None)]
)
def test_slurms_limit_less_a_margin(squeue, text, seconds):
    squeue(text)
    assert slurm_seconds_left() == seconds


def test_slurms_limit_without_squeue(squeue, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_END_TIME", str(int(time.time()) + 3660))
    assert slurm_seconds_left() == pytest.approx(3600, abs=30)


def test_slurms_limit_stops_a_run(squeue, tmp_path):
    squeue("7 0:00\n")
    assert not run(ising(run=ENDLESS), tmp_path / "run.h5", max_time=1e6).complete


@pytest.mark.parametrize("cost", [0.01, 1.0, 30.0])
def test_checkpoints_are_steady_and_cost_under_two_percent(monkeypatch, cost):
    class Clock:
        now = 0.0
        monotonic = time = classmethod(lambda clock: clock.now)

    class Simulation:
        team, waited = mpt.parallel.team.Team(), 0.0
        finished = property(lambda _: Clock.now > 3000 * max(cost, 1))

        def epoch(self):
            Clock.now += 1

    def checkpoint():
        saves.append(Clock.now)
        Clock.now += cost

    saves = []
    monkeypatch.setattr(pace, "time", Clock)
    pace.Pace(pace.Stop()).drive(Simulation(), checkpoint, pace.Progress("sampling", 0, 1))
    assert len(saves) >= 29
    assert len(saves) * cost < 0.02 * Clock.now
