import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.constants import R

from mpt import InputError
from mpt.cli import main
from mpt.ladders import LadderSystem, plan_ladder, table_ladder
from mpt.ladders.spec import LadderSpec
from mpt.models.ising import exact

# C = T/100, so that equal entropy steps are equal steps in T.
POINTS = [("100.5", "1.005"), ("250.0", "2.5"), ("400.0", "4.0"), ("1200.5", "12.005")]
CELSIUS = [(f"{float(t) - 273.15:.2f}", c) for t, c in POINTS]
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
    "boxed header": "#--------------------#\n# Temp    Mag    Cv    #\n#--------------------#\n" + body("{}  0.9  {}"),
    "numbered names": "# columns: 1:T 2:M 3:C\n" + body("{} 0.9 {}"),
    "title that begins with a number": "2024 run 3\nT C\n" + body("{} {}"),
    "header with bars": "# | Temp | Mag | Cv |\n" + body("{}  0.9  {}"),
    "repeats in a column": "seed,T,C\n" + body("1,{},{}") + body("2,{},{}"),
    "counts that follow the curve": "T,C,n\n" + body("{},{},10", POINTS[::3]) + body("{},{},20", POINTS[1:3]),
    "repeats and zero": CLEAN.replace("400.0,4.0", "400,3.5\n0,0\n400,4.5"),
    "celsius": "T (°C),C\n" + body("{},{}", CELSIUS),
    "celsius in a comment": "# T in Celsius\n" + body("{} {}", CELSIUS),
    "celsius in brackets": "# T (°C) against Cp of copper\n" + body("{} {}", CELSIUS),
    "celsius in a title": "Run 3: temperatures are in °C\nT,C\n" + body("{},{}", CELSIUS),
    "another temperature in °C": "# annealing temperature in °C: 800\n" + CLEAN,
    "the column's unit counts first": "# T in Celsius, converted\nT (K),C\n" + body("{},{}"),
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
    assert len(result.warnings) == form.startswith("celsius")


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (CLEAN, {"t_max": 1300}, "covers T = 100.5 to 1200.5"),
        (CLEAN.replace("4.0", "-4"), {}, "line 4: .* negative"),
        (CLEAN.replace("4.0", "about 4"), {}, "line 4: 'about 4'"),
        (CLEAN.replace("100.5", "-5"), {}, "line 2: .* absolute"),
        (CLEAN.replace(".", ","), {}, "line 2: .* decimal"),
        (CLEAN, {"rows": "field=0"}, "one of 'T', 'C', 'line'"),
        (CLEAN, {"rows": "T"}, "COLUMN=VALUE"),
        (CLEAN, {"rows": "T=7"}, "no row has '7'; the values begin 100.5"),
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


@pytest.mark.parametrize("title", ["Water, run 1", "Water;1,5 bar;2,5", "# 1,5"])
def test_titles_do_not_decide_the_decimal_mark(ladder, title):
    keys = {"t_min": 1, "t_max": 3, "units": "reduced", "scale": 1}
    found = ladder(f"{title}\nT;Cp\n1;1.500\n2;2.250\n3;4.125\n", **keys)
    assert found.entropy_steps.tolist() == ladder("T,C\n1,1.5\n2,2.25\n3,4.125\n", **keys).entropy_steps.tolist()


TWO_FIELDS = Path(__file__).with_name("two-fields.dat").read_text()


@pytest.mark.parametrize("rows", ["field=0", "Field (Oersted) = 0", "3=-1:1", "line=5:21", "field=0, line=1:99"])
def test_two_fields_need_a_choice(ladder, rows):
    keys = {"t_min": 2.1, "t_max": 9, "count": 6}
    with pytest.raises(InputError, match=r"several curves, one for each Field .* --rows field=0"):
        ladder(TWO_FIELDS, **keys)
    assert ladder(TWO_FIELDS, rows=rows, **keys).temperatures[4] == pytest.approx(4.5965, abs=1e-4)


GRID = [(t, t / 100) for t in range(100, 901, 50)]
OTHER = [(t + 1, 20 - t / 100) for t, _ in GRID]


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("L,T,C\n" + body("8,{},{}", GRID) + body("16,{},{}1", GRID), "l=8"),
        ("Field (Oe),T,C\n" + body("0,{},{}", GRID) + "500,400,1\n", "field=0"),
        ("sample,T,C\n" + body("A,{},{}", GRID) + body("B,{},{}", OTHER), "sample=A"),
        ("T,P,C\n" + "".join(f"{t},1.5,{c}\n{t},2.5,{2 * c}\n" for t, c in GRID), "p=1.5"),
        ("# T C\n" + body("{} {}", GRID) + "\n# cooling\n" + body("{} {}", OTHER), "line=2:18"),
    ],
)
def test_the_advice_on_mixed_curves_works(ladder, table, rows):
    with pytest.raises(InputError, match=f"several curves.* --rows {rows} "):
        ladder(table)
    assert ladder(table, rows=rows).temperatures == pytest.approx(EVEN)


def test_a_range_of_settings_is_merged_on_request(ladder):
    table = "L,T,C\n" + body("8,{},{}", GRID) + body("16,{},{}", GRID)
    assert ladder(table, rows="L=8:16").temperatures == pytest.approx(EVEN)


def test_a_field_that_wanders_is_one_field(ladder):
    noise = np.random.default_rng(1).integers(-3, 4, len(GRID)) / 4
    table = "Field (Oe),T,C\n" + "".join(f"{field},{t},{c}\n" for field, (t, c) in zip(noise, GRID, strict=True))
    for keys in {}, {"rows": "field=0"}:
        assert ladder(table, **keys).temperatures == pytest.approx(EVEN)


def thermo(temperatures, names="Step Temp PotEng Press", shift=0):
    """One run of a LAMMPS log, with a constant heat capacity."""
    rows = [{"Step": 100 * k, "Temp": t, "PotEng": 1.5 * t - 7.5 + shift} for k, t in enumerate(temperatures)]
    lines = ["   " + "  ".join(str(row.get(name, 1.1 + row["Step"])) for name in names.split()) for row in rows]
    lines.insert(2, "WARNING: 1 bond of 2 is too long")
    return (
        f"run 300\n   {names}\n" + "\n".join(lines) + "\nLoop time of 0.5 on 2 procs for 300 steps with 500 atoms\n\n"
        "Pair    | 0.3 | 0.3 | 0.3 | 0.0 | 80.1\nHistogram: 1 0 0 0 0 0 0 0 0 1\n"
    )


LOG = "LAMMPS\nCreated orthogonal box\n  1 by 1 by 2 MPI processor grid\n"
RAMP = [1.0, 1.2, 1.4, 1.6]


@pytest.mark.parametrize(
    ("runs", "keys"),
    [
        (thermo(RAMP), {}),
        (thermo(RAMP).partition("Loop")[0], {}),
        (thermo([1.1, 0.9, 1.05, 1.0, 0.95], "Step Temp E_pair", -1) + thermo(RAMP) + thermo([1.6, 1.5], shift=1), {}),
        (
            thermo([1.2] * 3, shift=5).replace("Pair", "Minimization stats:\nPair")
            + thermo(RAMP[:2])
            + thermo(RAMP[1:]),
            {},
        ),
        (thermo(RAMP) + thermo(RAMP[::-1], shift=1), {"rows": "line=6:10"}),
    ],
)
def test_lammps_logs(ladder, runs, keys):
    result = ladder(LOG + runs, t_min=1, t_max=1.6, units="reduced", scale=1, **keys)
    assert result.temperatures == pytest.approx(np.geomspace(1, 1.6, 4))
    assert result.entropy_steps.sum() == pytest.approx(1.5 * np.log(1.6))


def test_heating_and_cooling_need_a_choice(ladder):
    with pytest.raises(InputError, match=r"several runs .* line=6:10 and line=17:21"):
        ladder(LOG + thermo(RAMP) + thermo(RAMP[::-1], shift=1), t_min=1, t_max=1.6)


XVG = '@    xaxis  label "Time (ps)"\n@ s0 legend "Potential"\n@ s1 legend "Temperature"\n'


def series(temperatures):
    return XVG + "".join(f"{time} {100 * t - 80000} {t}\n" for time, t in enumerate(temperatures))


def test_one_thermostat_gives_no_curve(ladder):
    noise = np.random.default_rng(1).normal(size=2050)
    slow = np.convolve(noise, np.ones(50) / 2, "valid")
    for temperatures in [303.1, 299.2, 300.8, 301.3, 297.4, 298.6, 300.1, 301.9], 300 + 3 * noise, 300 + slow:
        with pytest.raises(InputError, match="time series in which T only fluctuates"):
            ladder(series(temperatures), t_min=298, t_max=303)
    for steering in np.linspace(280, 320, 2050), 320 - abs(np.linspace(-40, 40, 2050)):
        found = ladder(series(steering + 3 * noise), t_min=290, t_max=310).temperatures
        assert found == pytest.approx(np.geomspace(290, 310, 4))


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
    assert "covers T = 250 to 1200.5" in run("--count", "4", "--rows", "T=200:2000")[2]
    result = json.loads(run("--count", "4", "--json")[1])
    assert (result["temperatures"], result["predicted_acceptance"]) == (EVEN, None)
    scaled = ("--units", "reduced", "--scale", "50", "--acceptance", "0.25")
    assert "predicted acceptance" in run(*scaled, "--plot", str(tmp_path / "c.png"))[1]
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    status, out, err = run("--count", "1")
    assert (status, out) == (2, "")
    assert "--count must be from 2" in err
