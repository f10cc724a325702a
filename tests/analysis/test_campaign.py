"""A campaign's samples are tested for drift in batches, and read no further than need be."""

import pytest

import mpt
from mpt.analysis.loading import analyse
from mpt.tempering.tally import COUNT, ENERGY
from tests.driver.jobs import glass


@pytest.mark.parametrize("at_once", [1, 2**12, 2**30])
def test_a_drift_is_put_down_to_its_own_sample(at_once, monkeypatch):
    monkeypatch.setattr("mpt.analysis.campaign._TESTED_AT_ONCE", at_once)
    result = mpt.run(glass(12, sweeps=5120), output=False)
    assert result.samples.equilibrated.all()
    for index in 0, 7, 11:
        sums = result.runs[0].kept[index].measurements.sums
        early = sums[:, : (sums[0, :, COUNT] > 0).sum() // 2]
        early[..., ENERGY] += 50 * early[..., COUNT]
    samples = analyse(result.runs, discard=0).samples
    assert samples.index[~samples.equilibrated].tolist() == [0, 7, 11]


def test_histograms_are_read_only_to_reweight(tmp_path, monkeypatch):
    mpt.run(glass(4) | {"ladder": {"temperatures": [1.5, 1.8]}}, path := tmp_path / "run.h5")  # too low for an entropy
    calls, read = [], mpt.runfile.records.read_histogram
    monkeypatch.setattr("mpt.runfile.records.read_histogram", lambda *given: calls.append(1) or read(*given))
    result = mpt.load(path)
    assert len(calls) == 2  # the first sample's two tallies, for the report
    result.at(1.7)
    assert len(calls) == 2 + 2 * 4
