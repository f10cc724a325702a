"""The few rounds that fill the cache before a job of several ranks."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from mpt.driver import teams
from mpt.parallel.team import Team
from tests.sampling import simulation
from tests.support import ising


def test_walkers_stay_on_the_short_ladder(monkeypatch):
    plan, trials = replace(simulation(ising()).plan, log_weights=np.zeros(4)), []
    monkeypatch.setattr(teams, "Simulation", lambda small, *_: trials.append(small) or SimpleNamespace(finished=True))
    teams.compile_once(SimpleNamespace(size=2, node=lambda: nullcontext(Team())), plan)
    assert len(trials[0].log_weights) == len(trials[0].temperatures) == 2
