import signal
import unittest

import dimod
import dimod.testing
import pytest

import mpt
from mpt.search import api


@dimod.testing.load_sampler_bqm_tests(mpt.DimodSampler)
class TestDimodsOwn(unittest.TestCase):
    def test_interface(self):
        dimod.testing.assert_sampler_api(mpt.DimodSampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_reads_are_the_lowest_states(vartype):
    model = dimod.generators.gnp_random_bqm(10, 0.7, vartype, random_state=1)
    exact = sorted(dimod.ExactSolver().sample(model).record.energy)
    assert mpt.DimodSampler().sample(model, num_reads=7).record.energy == pytest.approx(exact[:7])


def test_a_program_for_another_sampler_runs():
    model = dimod.generators.ran_r(1, 40, seed=1)
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        samples = mpt.DimodSampler().sample(model, num_reads=100, num_sweeps=1000, seed=1)
    assert len(samples) == 100
    dimod.testing.assert_sampleset_energies(samples, model)
    assert len(mpt.DimodSampler().sample_qubo({(0, 0): 1}, num_reads=5)) == 5


@pytest.mark.parametrize("variables", [5, 60])
def test_ctrl_c_stops_the_program(variables, monkeypatch):
    def interrupted(*arguments, search=api.run_search):
        signal.raise_signal(signal.SIGINT)
        return search(*arguments)

    monkeypatch.setattr(api, "run_search", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mpt.DimodSampler().sample(dimod.generators.ran_r(1, variables, seed=1))
