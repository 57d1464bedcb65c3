"""`pacviz check`."""

import numpy as np
import pytest

from pacviz.experiments.observations import Observations
from tests.conftest import ROOT
from tests.helpers import command, random_rows

HEAT = ROOT / "examples" / "heat.toml"
NO_EDGES = (
    '[domain]\nx = [0, 1]\nt = [0, 1]\n[unknowns]\nk = [1, 2]\n[equations]\np = "u_t = k*u_xx"\nic = "u(x, 0) = x"\n'
)


def test_it_shows_how_each_equation_is_read_and_stores_nothing(cache):
    found = command("check", "reaction", "--parameter", "kappa=3", "--json").json
    assert found["parameters"] == {"kappa": 3} and found["fields"] == ["u"] and found["why_no_proof"] is None
    roles = {name: each["role"] for name, each in found["equations"].items()}
    assert roles == {"p": "PDE", "ic": "initial value", "b": "boundary"}
    assert found["equations"]["ic"]["region"] == "x in [0, 6.28319], t = 0"
    out = command("check", HEAT, "--observations", ROOT / "examples" / "heat.csv").out
    assert "3,000 observations" in out and "on offer" in out and "No warnings." in out
    assert not cache.exists()


def test_a_system_has_no_proof():
    assert "no proof for a system" in command("check", ROOT / "examples" / "lotka-volterra.toml").out


def test_every_warning_is_given_even_before_there_are_observations(tmp_path):
    (tmp_path / "rod.toml").write_text(NO_EDGES)
    found = command("check", tmp_path / "rod.toml", "--json").json
    assert found["unknowns"] == {"k": [1, 2]} and "Finding k takes observations" in found["warnings"][-1]
    (tmp_path / "rows.csv").write_text("x,t,u,note\n" + "".join(f"0.{k},0.{k},{k},a\n" for k in range(9)))
    out = " ".join(command("check", tmp_path / "rod.toml", "--observations", tmp_path / "rows.csv").out.split())
    assert f"Warning: {found['warnings'][0]}" in out and "Warning: Not used: 'note'" in out and "Finding" not in out


def test_no_reserved_row_reaches_the_ranges(tmp_path):
    rows = Observations.of("rows.csv", random_rows(1_200), [])
    values = rows.rows.copy()
    values[rows.parts["reserve"][0], 2] = 1.25  # the coordinates decide which rows are reserved
    np.savetxt(tmp_path / "rows.csv", values, "%.17g", ",", header="x,t,u", comments="")
    found = command("check", "reaction", "--observations", tmp_path / "rows.csv", "--json").json["observations"]
    assert found["rows"] == 1_200 and found["u"]["count"] == 1_200 - len(rows.parts["reserve"])
    assert found["u"]["max"] < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wav"], "Did you mean 'wave'"),
        (["wave", "--observations", "missing.csv"], "Cannot read missing.csv"),
        (["wave", "--columns", "x=a"], "none was given"),
    ],
)
def test_bad_input_exits_2_with_its_cause(arguments, message):
    code, out, err = command("check", *arguments)
    assert (code, out) == (2, "") and message in err
