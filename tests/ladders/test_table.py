import json
import tomllib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.constants import R

from mpt import InputError
from mpt.cli import main
from mpt.config.ladder import LadderSpec
from mpt.ladders import LadderSystem, exact, plan_ladder, table_ladder

# C = T/100, so that equal entropy steps are equal steps in T.
POINTS = [("100.5", "1.005"), ("250.0", "2.5"), ("400.0", "4.0"), ("1200.5", "12.005")]
EVEN = [200, 400, 600, 800]


@pytest.fixture
def ladder(tmp_path):
    def build(content, **keys):
        path = tmp_path / "table.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return table_ladder(LadderSpec(heat_capacity=str(path), **({"t_min": 200, "t_max": 800, "count": 4} | keys)))

    return build


def body(form, points=POINTS):
    return "".join(form.format(*point) + "\n" for point in points)


CLEAN = "T,C\n" + body("{},{}")
FORMS = {
    "clean": CLEAN,
    "no header": body("{} {}"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "T,C\n" + body('"{}","{}"').replace(".", ","),
    "windows": CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Sample 12, run 3\nRange,100,1200\n\n" + CLEAN + ",\n,\n",
    "title and no header": "Heat capacity of my sample\n" + body("{} {}"),
    "units row": "Temperature,Heat Capacity\nK,J/mol/K\n" + body("{},{}"),
    "reversed": "Cv [J/K]\tTEMP\n" + body("{1}\t{0}", POINTS[::-1]),
    "names with spaces": "n  Sample Temp (K) Heat capacity (J / K)\n" + body("7 {} {}"),
    "comment header": "# step C T\n" + body("5 {1} {0}  # note"),
    "lined up with tabs": "T\t\tC\n" + body("{}\t{}", POINTS[:2]) + body("{}\t\t{}", POINTS[2:]),
    "repeats and zero": CLEAN.replace("400.0,4.0", "400,3.5\n0,0\n400,4.5"),
    "celsius": "T (°C),C\n" + "".join(f"{float(t) - 273.15:.2f},{c}\n" for t, c in POINTS),
    "janaf": "Metal (M)\tM1(cr)\nT(K)\tCp\tS\t-[G-H(Tr)]/T\n0\t0.\t0.\t+inf\n" + body("{}\t{}\t1.\t2."),
    "ppms": (
        "[Header]\nINFO,7.7,MASS\n[Data]\nTime (s),Comment (),Puck Temp (K),Sample Temp (K),Samp HC (µJ/K),"
        "Samp HC Err (µJ/K),Samp HC/Temp (µJ/K/K)\n12.5,Error: no field;\n" + body("13.5,,9,{},{},0.1,3")
    ).encode("latin-1"),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_one_ladder(ladder, form):
    result = ladder(FORMS[form])
    assert result.temperatures == pytest.approx(EVEN, rel=1e-8)
    assert result.predicted_acceptance is None
    assert len(result.warnings) == (form == "celsius")


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (CLEAN, {"t_max": 1300}, "covers T = 100.5 to 1200.5"),
        (CLEAN.replace("4.0", "-4"), {}, "line 4: .* negative"),
        (CLEAN.replace("4.0", "about 4"), {}, "line 4: 'about 4'"),
        (CLEAN.replace("100.5", "-5"), {}, "line 2: .* absolute"),
        (CLEAN.replace(".", ","), {}, "line 2: .* decimal"),
        (CLEAN, {"count": "auto"}, "units and scale"),
        (CLEAN, {"method": "balanced"}, "units and scale"),
        (CLEAN, {"units": "J/mol/K"}, "both"),
        (CLEAN, {"units": "J/g/K", "scale": 1}, "unknown"),
        (CLEAN, {"units": "reduced", "scale": 1, "kinetic_dof": 9}, "line 2: .* kinetic"),
        (CLEAN, {"value_column": "Cp"}, "its columns are 'T', 'C'"),
        (CLEAN.replace("C", "S"), {}, "its columns are 'T', 'S'"),
        ("T,Cp,Cv\n" + body("{0},{1},{1}"), {}, "'Cp' and 'Cv'"),
        (body("{} {} 0.1"), {}, "no header"),
        ("T,E\n" + body("{},-{}"), {}, "line .* energy falls"),
        ("T,C\n", {}, "no rows"),
        (b"\x00\x01\x02", {}, "not a text file"),
        ("1\n" * 1_000_001, {}, "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(ladder, content, keys, message):
    with pytest.raises(InputError, match=message):
        ladder(content, **keys)


def test_options_pick_columns(ladder):
    table = "a,b,my value\n" + body("1,{},{}")
    assert ladder(table, temperature_column=2, value_column="My Value").temperatures == pytest.approx(EVEN)
    assert ladder(body("1 {} {}"), temperature_column=2, value_column=3).temperatures == pytest.approx(EVEN)


def test_two_columns_under_a_short_title_are_taken_in_order(ladder):
    result = ladder("Nickel Cp\n" + body("{} {}"))
    assert result.temperatures == pytest.approx(EVEN)
    assert "first column as T" in result.warnings[0]


def test_a_row_without_a_value_is_reported(ladder):
    assert "line 4" in ladder(CLEAN.replace("4.0", "")).warnings[0]


def test_a_marked_transition_is_reported_and_keeps_its_jump(ladder):
    table = "T\tCp\n100\t1\n150\t1\n200\t1\tSOLID <--> LIQUID\n200\t3\tTRANSITION\n300\t3\n400\t3\n"
    result = ladder(table, t_min=100, t_max=400, count=5)
    assert result.temperatures == pytest.approx(100 * 2 ** (np.array([0, 3, 4, 5, 6]) / 3), rel=1e-6)
    assert ["line 4" in warning and "latent" in warning for warning in result.warnings] == [True]
    assert not ladder(table, t_min=250, t_max=400).warnings


def test_real_units_agree(ladder):
    """1000 molecules with 9 R each, of which 3 R are kinetic, in four guises."""
    ends, grid = {"t_min": 300, "t_max": 400, "count": "auto"}, np.arange(280, 421, 20)
    expected = ladder("T,C\n1,6000\n500,6000\n", units="reduced", scale=1, **ends)
    molar = f"T,Cp\n1,{9 * R}\n500,{9 * R}\n"
    xvg = '@ xaxis label "Temperature (K)"\n@ yaxis label "(kJ/mol)"\n@ s0 legend "Potential"\n'
    xvg += "".join(f"{t} {6 * R * t - 50000}\n" for t in grid)
    total = "".join(f"{t} {9 * 8.617333262e-5 * t}\n" for t in grid)
    for result in (
        ladder(molar, units="J/(mol K)", scale=1000, kinetic_dof=6000, **ends),
        ladder(xvg, units="kJ/mol", scale=1, **ends),
        ladder(total, quantity="energy", units="eV", scale=1000, kinetic_dof=6000, **ends),
    ):
        assert result.temperatures == pytest.approx(np.geomspace(300, 400, 24))
        assert result.predicted_acceptance == pytest.approx(expected.predicted_acceptance, rel=1e-6)
    with pytest.raises(InputError, match="no kinetic part"):
        ladder(xvg, units="kJ/mol", scale=1, kinetic_dof=6000, **ends)


@pytest.mark.parametrize(("rows", "noise"), [(40, 2), (5000, 20)])
def test_noisy_energies(ladder, rows, noise):
    grid = np.linspace(300, 400, rows)
    energy = grid + np.random.default_rng(1).normal(0, noise, rows)
    table = "T,U\n" + body("{},{}", zip(grid, energy, strict=True))
    result = ladder(table, t_min=300, t_max=400, count=5)
    assert result.temperatures == pytest.approx(np.geomspace(300, 400, 5), abs=6)  # 3 standard deviations


def test_the_csv_of_analyze_records_its_scale(ladder, tmp_path):
    thermo, keys = exact.square((20, 20), 1), {"t_min": 0.1, "t_max": 10, "count": 21}
    expected = plan_ladder(LadderSpec(**keys), LadderSystem(400, thermo, None, 400), [], weights=False)
    t = expected.temperatures
    table = "# mpt analyze\n# sites = 400\n# kinetic_heat_capacity = 600\n# complete = false\n"
    table += "temperature,energy,energy_error,heat_capacity,heat_capacity_error\n"
    table += body("{},{},0,{},", zip(t, thermo.energy(t) / 400, thermo.heat_capacity(t) / 400 + 1.5, strict=True))
    result = ladder(table, **keys)
    assert result.temperatures == pytest.approx(t, rel=0.005)
    assert result.predicted_acceptance == pytest.approx(expected.predicted_acceptance, abs=0.02)
    assert "unfinished" in result.warnings[0]
    spec = LadderSpec(heat_capacity=str(tmp_path / "table.txt"), **keys)
    larger = plan_ladder(spec, LadderSystem(1600, None, None, 1600), [], weights=False)
    assert larger.entropy_steps == pytest.approx(4 * result.entropy_steps)


PIECES = [*'0123456789,;.\t \n"#-@', "T", "C", "U", "1e300", "1e-300", "nan", "inf", "\n900,", "transition"]


@st.composite
def damaged_tables(draw):
    text = draw(st.sampled_from([CLEAN.replace("C", "U"), *(f for f in FORMS.values() if isinstance(f, str))]))
    for _ in range(draw(st.integers(1, 5))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(PIECES)) + text[at + draw(st.integers(0, 3)) :]
    return text


@pytest.mark.filterwarnings("error")
@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.binary(max_size=200) | damaged_tables(), st.sampled_from([{}, {"units": "reduced", "scale": 1}]))
def test_any_bytes_give_a_ladder_or_a_refusal(ladder, content, keys):
    try:
        temperatures = ladder(content, **keys).temperatures
    except InputError:
        return
    assert (temperatures[0], temperatures[-1]) == (200, 800)
    assert np.all(np.diff(temperatures) > 0)


def test_the_command(tmp_path, capsys):
    (tmp_path / "c.csv").write_text(CLEAN)

    def run(*options):
        status = main(["ladder", "--table", str(tmp_path / "c.csv"), "--t-min", "200", "--t-max", "800", *options])
        return status, *capsys.readouterr()

    assert run("--count", "4", "--list") == (0, "200 400 600 800\n", "")
    assert tomllib.loads(run("--count", "4", "--toml")[1]) == {"ladder": {"temperatures": EVEN}}
    result = json.loads(run("--count", "4", "--json")[1])
    assert (result["temperatures"], result["predicted_acceptance"]) == (EVEN, None)
    scaled = ("--units", "reduced", "--scale", "50", "--acceptance", "0.25")
    assert "predicted acceptance" in run(*scaled, "--plot", str(tmp_path / "c.png"))[1]
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    status, out, err = run("--count", "1")
    assert (status, out) == (2, "")
    assert "--count must be from 2" in err
