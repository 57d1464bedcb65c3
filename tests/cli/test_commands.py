import json
import re
import subprocess
import sys

import pytest

import pacviz
from pacviz.bounds.registry import BOUNDS
from tests.conftest import ROOT, TINY, reference
from tests.helpers import close, command


@pytest.fixture
def statistics(tmp_path):
    path = tmp_path / "statistics.json"
    path.write_text(json.dumps(reference("pinn_bounds")[0]["statistics"]))
    return path


def test_certify_prints_the_contracts_fields():
    report = command("certify", "wave", "--json", "--delta", 0.01, "--m-d", 300, "--sigma", 1e-6).json
    assert [report[name] for name in ("problem", "preset", "seed", "delta", "sigma", "m_d")] == [
        "wave",
        "fast",
        0,
        0.01,
        1e-6,
        300,
    ]
    assert list(report["bounds"]) == [name for name in BOUNDS if name != "gibbs"]
    for name, bound in report["bounds"].items():
        assert {"value", "value_at_prior", "empirical_risk", "test_risk", "kl", "caveats"} <= bound.keys()
        assert bound["value"] > bound["test_risk"] > bound["standard_error"]
        assert (bound["standard_error"] > 0) == (name != "held_out")
    assert report == pacviz.certify("wave", delta=0.01, m_d=300, sigma=1e-6)


def test_a_report_is_also_a_settings_file(tmp_path):
    first = pacviz.certify("reaction", settings={"cap": 1, "thresholds": {"p": 1e-12}, "constants": "borrowed"})
    (tmp_path / "report.json").write_text(json.dumps(first), encoding="utf-16")
    assert command("certify", "--settings", tmp_path / "report.json", "--json").json == first
    assert first["losses"]["p"]["threshold"] == 1e-12


def test_the_table_lists_every_bound():
    code, out, _ = command("certify", "convection", "--details")
    assert code == 0
    assert all(name in out for name in [*BOUNDS.keys() - {"gibbs"}, "With probability 95%", "the cap"])
    assert re.search(r"held_out +1\.\d+e-17 ", out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wave", "--delta", "1"], "delta (δ) must be strictly between 0 and 1, not 1.0"),
        (["wave", "--delta", "nan"], "not nan"),
        (["wave", "--sigma", "0"], "sigma (σ) must be above 0"),
        (["wave", "--m-d", "1"], "m_d must be a whole number, at least 2"),
        (["wave", "--m-d", "30001"], "from 2 to 30,000"),
        (["wave", "--seed", "-1"], "seed must be"),
        (["wave", "--preset", "slow"], "Allowed: fast, paper"),
        (["wave", "--optimise", "sobolov"], "Did you mean 'sobolev'"),
        (["wave", "--optimise", "held_out"], "held_out has no posterior to optimise"),
        (["wave", "--run", "wave-fast"], "Give the run or those"),
        (["--run", "wave-fast", "--seed", "1"], "run's seed is fixed"),
        (["--run", "wave-fats"], "Did you mean 'wave-fast'"),
        (["wave", "--device", "cuda:99"], "CUDA GPUs"),
        (["wave", "--device", "tpu"], "Unknown device"),
        (["wav"], "Did you mean 'wave'"),
        (["missing.toml"], "Cannot read missing.toml"),
        ([], "Name a problem"),
    ],
)
def test_bad_input_exits_2_with_its_cause(arguments, message):
    code, out, err = command("certify", *arguments)
    assert (code, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"detla": 0.1}, "Did you mean 'delta'"),
        ({"thresholds": {"q": 1}}, "Unknown loss"),
        ({"parameters": {"beta": 2.5}}, "whole number"),
        ({"format": 3}, "format 3"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(pacviz.InputError, match=message):
        pacviz.certify("wave", settings=settings)


def test_bounds_come_from_a_users_numbers(statistics):
    found = command("bounds", statistics, "--json").json["bounds"]
    assert {name: bound["value"] for name, bound in found.items()} == pytest.approx(
        reference("pinn_bounds")[0]["expected"]
    )
    statistics.write_text(statistics.read_text().replace("3.125", "1e4"))
    assert command("bounds", statistics, "--json").json["bounds"]["poincare"] == {"value": "vacuous"}
    statistics.write_text(statistics.read_text().replace("0.405", "NaN"))
    code, _, err = command("bounds", statistics)
    assert code == 2 and "losses.1.risk" in err


@pytest.mark.parametrize("name", ["bounds", "certify", "runs", "cache"])
def test_stored_results_need_neither_torch_nor_sympy(name, statistics):
    script = (
        "import atexit, sys; from pacviz.cli import main; atexit.register(lambda: "
        "print('torch' in sys.modules or 'sympy' in sys.modules)); main()"
    )
    arguments = [name, *{"bounds": [statistics], "certify": ["wave"]}.get(name, [])]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, cwd=ROOT, check=True
    )
    assert done.stdout.endswith("False\n")


@pytest.mark.trains
def test_the_heading_names_an_unusual_effort(tmp_path):
    settings = tmp_path / "settings.json"
    settings.write_text(TINY.model_dump_json(include={"width", "depth", "steps", "sizes"}))
    assert "seed 0, effort 1.5, δ" in " ".join(
        command("certify", "reaction", "--settings", settings, "--effort", 1.5).out.split()
    )
    assert "seed 0, δ" in command("certify", "convection")[1]


@pytest.mark.trains
def test_an_own_problem_with_own_observations(tmp_path):
    problem, settings, data = tmp_path / "rod.toml", tmp_path / "settings.json", ROOT / "examples" / "heat.csv"
    problem.write_text(
        (ROOT / "examples" / "heat.toml").read_text().replace("Heat in a rod", "[red]Rod[/red] \\u001b[2J")
    )
    settings.write_text(TINY.model_dump_json(include={"width", "depth", "steps", "sizes"}))
    summary = command("observations", data, "--json").json
    assert summary["rows"] == 3000 and 990 < summary["u"]["min"] < summary["u"]["mean"] < summary["u"]["max"] < 1060
    code, out, err = command("certify", problem, "--observations", data, "--settings", settings, "--sigma", 1e-8)
    assert code == 0 and "Training the prior" in err
    assert out.startswith("[red]Rod[/red]  [2J")
    loss = pacviz.certify(problem, observations=data, settings=settings, sigma=1e-8)["losses"]["d"]
    assert loss["test_risk_in_own_units"] == close(loss["test_risk"] * 21**2, 0.1)  # twice the deviation of u
