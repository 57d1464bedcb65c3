"""Certifying a network that the user brings, and what becomes of it."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import pacviz
from pacviz import InputError
from pacviz.runs import tasks
from pacviz.runs.startup import open_workspace
from tests.conftest import ROOT, SMALL, isolate
from tests.helpers import close, command, computed, values, write_rows
from tests.inverse import DECAY
from tests.own_networks import SMOOTH, Applied, Around, plain
from tests.ui.conftest import visit, words

pytestmark = pytest.mark.trains
SETTINGS = {"sizes": SMALL.model_dump()}
BOX = '[domain]\nx = [0, 1]\nt = [0, 1]\n[equations]\np = "u_t = u_xx"\nic = "u(x, 0) = sin(pi*x)"\n'
HEAT = BOX + 'left = "u(0, t) = 0"\nright = "u(1, t) = 0"\n'


def certify(module, problem=HEAT, **options):
    return pacviz.certify(problem, network=module, settings=SETTINGS, **options)


def decaying_at(rate):
    return Applied(lambda p: torch.sin(torch.pi * p[:, 0]) * torch.exp(-rate * p[:, 1]))


def test_held_out_is_the_headline_and_its_test_risk_is_the_true_one():
    """The residual is (π² − 9)·u, and the conditions hold exactly."""
    report = pacviz.certify(HEAT, network=decaying_at(9), quick=True)
    true = (np.pi**2 - 9) ** 2 * (1 - np.exp(-18)) / 36
    (name, bound), scale = *report["bounds"].items(), report["losses"]["p"]["scale"]
    assert report["losses"]["p"]["test_risk_in_own_units"] == close(true, 0.05)
    assert true < bound["value"] * scale < 1.2 * true
    assert (name, report["standing"], report["attempts"], report["sigma"]) == ("held_out", "fixed in advance", 1, None)
    assert (report["warnings"], report["prior_status"]) == ([], "converged")
    assert "held_out" in command("runs").out


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.slow
def test_a_callers_grad_mode_changes_no_bound(mode, monkeypatch, tmp_path):
    module = Around(SMOOTH["stream function"]().function, plain(nn.GELU))
    with mode():
        report = certify(module, quick=True)
    isolate(monkeypatch, tmp_path / "elsewhere")
    assert values(report) == values(certify(module, quick=True))


def test_a_quick_run_gains_its_other_bounds_without_the_module():
    with computed() as names:
        quick = certify(plain(), quick=True)
    assert names == ["MeasureNoiseless", "MeasureConstant"]
    assert command("cache", "--clear").code == 0
    whole = command("certify", "--run", quick["run"], "--json").json
    assert values(whole)["held_out"] == values(quick)["held_out"]
    assert whole["bounds"].keys() >= {"capped", "sobolev", "poincare"} and whole["attempts"] == 1
    assert whole["not_offered"].keys() == {"pooled_sobolev"}
    assert "Was it trained on them" in whole["warnings"][-1]


def test_each_network_gets_its_own_points_and_counts_as_an_attempt():
    one, other = plain(), plain()
    other[0].bias.data[0] += 1e-7
    reports = [certify(module, quick=True) for module in (one, other, one)]
    risks = [report["losses"]["p"]["empirical_risk"] for report in reports]
    assert risks[0] == risks[2] != close(risks[1], 1e-4)
    assert [report["attempts"] for report in reports] == [1, 2, 2]
    assert any("only with probability 90%" in caveat for caveat in reports[2]["bounds"]["held_out"]["caveats"])


@pytest.mark.slow
def test_observations_count_only_if_the_user_says_that_they_are_unseen(tmp_path):
    rows = write_rows(tmp_path / "rows.csv", 1_200)
    for given in ({"problem": HEAT, "network": plain()}, {"settings": certify(plain(), quick=True)}):
        with pytest.raises(InputError, match="unseen=True or unseen=False"):
            pacviz.certify(**given, observations=rows)
    kept, seen = (certify(plain(), observations=rows, unseen=unseen, quick=True) for unseen in (True, False))
    assert ("d" in kept["losses"], kept["m_d"], kept["standing"]) == (True, 300, "exploratory")
    assert ("d" in seen["losses"], seen["labels_spent"], seen["observations"]) == (False, 0, None)
    assert "The network saw rows.csv, so no bound uses those observations." in seen["warnings"]
    assert certify(plain(), observations=rows, unseen=True, fresh=True)["standing"] == "certified"


@pytest.mark.slow
def test_a_kink_withdraws_the_gradient_bounds_by_name():
    report = certify(plain(nn.ELU, 12))
    assert report["bounds"].keys() == {"held_out", "capped"}
    assert "has jumps" in report["not_offered"]["sobolev"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "paper"}, "preset is for a network that pacviz trains"),
        (
            {"problem": DECAY, "network": plain(inputs=1), "observations": np.eye(5, 2), "unseen": True},
            "from .unknowns.",
        ),
        ({"network": None, "unseen": True}, "unseen says"),
        ({"network": None, "quick": True}, "quick is for"),
        ({"quick": True, "fresh": True}, "quick gives held_out alone"),
        ({"quick": True, "settings": {"bound": "capped"}}, "quick gives held_out alone"),
        ({"problem": None, "run": "wave-fast"}, "A stored run has its own"),
    ],
)
def test_options_that_do_not_go_with_it_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        pacviz.certify(**{"problem": HEAT, "network": plain()} | options)


def test_its_settings_alone_ask_for_the_module(monkeypatch, tmp_path):
    report = certify(plain(), quick=True)
    isolate(monkeypatch, tmp_path / "elsewhere")
    with pytest.raises(InputError, match=r"pacviz.certify\(problem, network=module\)"):
        pacviz.certify(settings=report)
    assert command("runs", "--json").json["runs"] == []


@pytest.mark.slow
def test_it_travels_as_a_run_and_every_page_and_a_new_posterior_work_without_its_code(monkeypatch, tmp_path):
    module = SMOOTH["fourier"]()
    report = certify(module, "reaction")
    assert command("runs", "export", report["run"], tmp_path / "mine.pacviz").code == 0
    isolate(monkeypatch, tmp_path / "elsewhere")
    assert command("runs", "import", tmp_path / "mine.pacviz").code == 0
    (run,) = (workspace := open_workspace()).library.own()
    tasks.explore(workspace.open(run.id), run.settings, "cpu", lambda _: None)
    for page in ("overview", "solution", "bounds", "gradients", "constants", "comparators", "train", "runs"):
        text = words(visit(page, problem=f"#{run.id}", sigma="0.01", m_d="5"))
        assert text and "Measure the rest" not in text
    tuned = pacviz.certify(run=run.name, optimise="sobolev")
    assert tuned["bounds"]["sobolev"]["kl"] > 0 == report["bounds"]["sobolev"]["kl"] and tuned["attempts"] == 1
    at = torch.rand(7, 2, requires_grad=True)
    outputs = [network(at) for network in (pacviz.network(report), module)]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(output.sum(), at)[0] for output in outputs))
    assert "runs export" in " ".join(command("runs", "network", run.name, tmp_path / "net.safetensors").err.split())


def test_it_comes_back_with_the_interface_of_any_other_network():
    report = certify(module := plain(), quick=True)
    back, grid = pacviz.network(report), torch.rand(3, 4, 2)
    assert (back.coordinates, back.fields, back.coefficients) == (("x", "t"), ("u",), {})
    torch.testing.assert_close(back(grid), module(grid))
    torch.testing.assert_close(*(torch.func.vmap(torch.func.hessian(each))(grid[0]) for each in (back, module)))
    for wrong in (torch.rand(5, 3), grid.numpy()):
        with pytest.raises(InputError, match="takes a tensor of shape"):
            back(wrong)
    with pytest.raises(InputError, match="no record of its training"):
        pacviz.figure(report, "training")
    with pytest.raises(InputError, match=r"parameters are fixed\. Give your network again"):
        pacviz.certify(run=certify(module, "reaction", quick=True)["run"], parameters={"kappa": 2})


_DEEPXDE = """
import json, os, runpy, sys
os.environ["DDE_BACKEND"] = "pytorch"
import deepxde as dde, numpy as np, pacviz

train, certify = dde.Model.train, pacviz.certify
dde.Model.train = lambda self, iterations=0: iterations and train(self, 20, display_every=20)
pacviz.certify = lambda *given, **options: certify(*given, **options, quick=True)
made = runpy.run_path(sys.argv[1])
points = np.random.default_rng(0).uniform([-1, 0], [1, 1], (40_000, 2))
theirs = float(np.mean(made["model"].predict(points, operator=made["burgers"]) ** 2))
print(json.dumps([theirs, made["report"]["losses"]["p"]["test_risk_in_own_units"]]))
"""


@pytest.mark.slow
def test_the_deepxde_example_runs_and_its_residual_is_deepxdes_own(tmp_path):
    """In its own process, since DeepXDE sets torch's defaults. Training is cut short."""
    script = [sys.executable, "-c", _DEEPXDE, ROOT / "examples" / "deepxde_burgers.py"]
    done = subprocess.run(script, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert done.returncode == 0, done.stderr
    theirs, ours = json.loads(done.stdout.splitlines()[-1])
    assert ours == close(theirs, 0.05) and "held_out" in done.stdout
