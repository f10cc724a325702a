"""A result in a notebook."""

import numpy as np

import mpt
from tests.support import ising


def test_a_result_shows_its_table_and_converts():
    result = mpt.run(ising(kind="xy", units="meV", ladder=[10, 14]), False)
    page, data, frame = result._repr_html_(), result.to_xarray(), result.to_pandas()
    assert "<th>E/N (meV)</th>" in page
    assert "J &gt; 0 is ferromagnetic" in page
    assert (data.temperature.units, data.energy.units) == ("K", "meV")
    assert np.array_equal(data.magnetization_squared_by_component, result["magnetization_squared_by_component"].mean)
    assert data.energy_error.sel(temperature=14) == frame.loc[14, "energy_error"] == result["energy"].error[1]
    assert frame["magnetization_squared_by_component[1]"].shape == (2,)
    assert result.figures()["curves"].axes[0].get_ylabel() == "⟨E⟩ / N (meV)"
