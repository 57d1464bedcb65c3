"""The network that a user takes away, checked by residuals that are written out here by hand."""

import json
import math
import re
import subprocess
import sys
import zipfile

import pytest
import torch
from safetensors import safe_open

import pacviz
from pacviz.bounds.held_out import HELD_OUT
from pacviz.bounds.protocol import Distribution
from pacviz.certificate.as_json import read_settings
from pacviz.certificate.choices import posterior_for
from pacviz.networks.kinds import module_of
from pacviz.runs.reopening import reopen
from pacviz.runs.startup import open_workspace
from tests.conftest import ROOT
from tests.helpers import TINY_SETTINGS, close, command, computed
from tests.inverse import DECAY, decaying

FORMAT1 = ROOT / "tests" / "compatibility" / "format1"
SYSTEM = {
    "fields": ["u", "v"],
    "domain": {"x": [2, 5], "t": [0, 0.1]},
    "equations": {"a": "u_t = v_x", "b": "v_t = 40*u_x", "u0": "u(x, 0) = 300 + 20*x", "v0": "v(x, 0) = sin(x)"},
}


def slope(values, points, axis):
    return torch.autograd.grad(values.sum(), points, create_graph=True)[0][:, axis]


def rows_to_test(report, loss):
    workspace = open_workspace()
    return torch.tensor(workspace.setup(read_settings(report)[0]).split("test").places(loss), requires_grad=True)


def risk(report, residuals):
    """`residuals` maps each loss to a function of its test rows."""
    assert residuals.keys() == report["losses"].keys()
    squares = {
        loss: residual(rows_to_test(report, loss)).square().mean().item() for loss, residual in residuals.items()
    }
    return sum(square / report["losses"][loss]["scale"] for loss, square in squares.items())


def reported(report):
    return close(report["bounds"]["held_out"]["uncapped_test_risk"], 1e-5)


def at_start(rows):
    """t is the last column, and a row has a value even for the coordinates that its equation fixes."""
    return torch.cat([rows[:, :-1], 0 * rows[:, -1:]], 1)


def reaction(module, rate):
    def u(rows):
        return module(rows[:, :2])[:, 0]

    def at(rows, x):
        return u(torch.stack([torch.full_like(rows[:, 0], x), rows[:, 1]], 1))

    return {
        "p": lambda rows: slope(u(rows), rows, 1) - rate * u(rows) * (1 - u(rows)),
        "ic": lambda rows: u(at_start(rows)) - torch.exp(-((rows[:, 0] - math.pi) ** 2) / (2 * (math.pi / 4) ** 2)),
        "b": lambda rows: at(rows, 0) - at(rows, 2 * math.pi),
        "d": lambda rows: u(rows) - rows[:, 2],
    }


def test_residuals_by_autograd_agree_with_a_report_read_from_json():
    report = command("certify", "reaction", "--json").json
    with computed() as stages:
        module = pacviz.network(report)
    assert risk(report, reaction(module, 5)) == reported(report)
    assert stages == []


def bounded(report):
    """The network that `held_out` is on. With unknowns it is at the best node, and is not the one handed out."""
    opened, settings = reopen(open_workspace(), report, lambda _: None)
    records, problem = opened.records, opened.setup.problem
    node = records.coefficients(HELD_OUT.distribution(posterior_for(records, settings))).mode.tolist()
    return module_of(records.prior, problem, dict(zip(problem.unknowns, node, strict=True)))


def test_unknowns_are_handed_out_at_the_estimate_and_bounded_at_the_best_node():
    rates = set()
    for m_d in (3, 100):
        report = pacviz.certify("growth", m_d=m_d)
        module = bounded(report)
        assert risk(report, reaction(module, module.coefficients["kappa"])) == reported(report)
        module = pacviz.network(report)
        rates.add(rate := module.coefficients["kappa"])
        assert rate == report["coefficients"]["kappa"]["estimate"]
        residual = reaction(module, rate)["p"](rows_to_test(report, "p"))
        assert residual.square().mean().item() == close(report["residuals"]["p"]["risk"][1], 0.1)
    assert len(rates) == 2


@pytest.mark.trains
@pytest.mark.parametrize("options", [{"prior_labels": 0.5}, {"fresh": True}])
def test_unknowns_follow_a_priors_labels_and_a_fresh_split(options, tmp_path):
    report = pacviz.certify(DECAY, observations=decaying(1200).rows, settings=TINY_SETTINGS, **options)
    module = pacviz.network(report) if "prior_labels" in options else bounded(report)
    residuals = {
        "p": lambda rows: slope(module(rows), rows, 0) + module.coefficients["k"] * module(rows)[:, 0],
        "ic": lambda rows: module(at_start(rows)) - 1,
        "d": lambda rows: module(rows[:, :1]) - rows[:, 1:],
    }
    assert risk(report, residuals) == reported(report)
    (tmp_path / "report.json").write_text(json.dumps(report))
    file = tmp_path / "decay.safetensors"
    assert command("runs", "network", report["run"], file, "--settings", tmp_path / "report.json").code == 0
    with safe_open(file, "pt") as saved:
        assert json.loads(saved.metadata()["problem"])["coefficients"] == pacviz.network(report).coefficients
    with pytest.raises(pacviz.InputError, match="ledger has no record"):
        pacviz.network(report | {"fresh": True, "delta": 0.3})


@pytest.mark.trains
@pytest.mark.slow
def test_a_system_agrees_and_the_documented_lines_load_it_without_pacviz(tmp_path):
    report = pacviz.certify(SYSTEM, settings=TINY_SETTINGS | {"depth": 2})
    module = pacviz.network(report)
    residuals = {
        "a": lambda rows: slope(module(rows)[:, 0], rows, 1) - slope(module(rows)[:, 1], rows, 0),
        "b": lambda rows: slope(module(rows)[:, 1], rows, 1) - 40 * slope(module(rows)[:, 0], rows, 0),
        "u0": lambda rows: module(at_start(rows))[:, 0] - 300 - 20 * rows[:, 0],
        "v0": lambda rows: module(at_start(rows))[:, 1] - rows[:, 0].sin(),
    }
    assert risk(report, residuals) == reported(report)

    words = ["runs", "network", report["run"], "network.safetensors"]
    saving = f"from pacviz.cli import cli; cli({words}, standalone_mode=False)"
    lines = re.search(r"These lines load it:\s+```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)
    points = [[2.5, 0.0625], [4.0, 0.03125]]
    scripts = [
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); {saving}; assert 'torch' not in sys.modules",
        f"import sys; sys.modules['pacviz'] = None\n{lines[1]}\nprint(network(torch.tensor({points})).tolist())",
    ]
    for script in scripts:
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    expected = module(torch.tensor(points, dtype=torch.float64))
    torch.testing.assert_close(torch.tensor(json.loads(done.stdout), dtype=torch.float64), expected, rtol=1e-12, atol=0)

    assert command("runs", "rename", report["run"], "other").code == 0
    assert torch.equal(pacviz.network(report).layers[0].weight, module.layers[0].weight)
    assert command("runs", "delete", "other", "--yes").code == 0
    with pytest.raises(pacviz.InputError, match="No run here has these settings"):
        pacviz.network(report)


def test_the_module_takes_either_precision_and_is_the_users_own():
    report, state = pacviz.certify("wave"), torch.get_rng_state()
    module = pacviz.network(report)
    assert torch.equal(state, torch.get_rng_state())
    for dtype in (torch.float32, torch.float64):
        points = torch.tensor([[0.125, 0.0], [0.5, 0.5]], dtype=dtype, requires_grad=True)
        u = module(points)
        assert (u.shape, u.dtype) == ((2, 1), dtype)
        assert u[:, 0].tolist() == pytest.approx([math.sin(math.pi / 8) + 0.5, -1], abs=1e-4)
        assert slope(slope(u, points, 0), points, 0)[1].item() == pytest.approx(math.pi**2, abs=0.05)
    with pytest.raises(pacviz.InputError, match=r"\(n, 2\), with the columns x, t, not \(5, 1\)"):
        module(torch.zeros(5, 1))
    module.layers[0].weight.data.zero_()
    assert pacviz.network(report).layers[0].weight.any()


def test_a_report_of_another_network_with_the_same_settings_is_refused():
    report = pacviz.certify("wave")
    report["bounds"]["held_out"]["uncapped_test_risk"] *= 1.1
    with pytest.raises(pacviz.InputError, match="another network"):
        pacviz.network(report)


@pytest.mark.parametrize("name", ["rod-optimised", "reaction-50"])
@pytest.mark.slow
def test_a_report_of_format_1_finds_its_converted_network(name, cache):
    zipfile.ZipFile(FORMAT1 / "cache.zip").extractall(cache)
    then = json.loads((FORMAT1 / "results" / f"{name}.json").read_text(encoding="utf-8"))
    with computed() as stages:
        module = pacviz.network(then)
    opened, _ = reopen(open_workspace(), then, lambda _: None)
    assert stages == [] and opened.records.prior.inherited_digest
    rows, measured = rows_to_test(then, "d"), opened.records.noiseless(Distribution(noisy=False), then["m_d"])
    misfit = (module(rows[:, :2])[:, 0] - rows[:, 2]).square().mean().item() / then["losses"]["d"]["scale"]
    assert misfit == close(measured.measurement.test["d"].histogram.mean(), 1e-5)


def test_saving_replaces_only_a_network(tmp_path):
    (file := tmp_path / "notes.txt").write_text("mine")
    assert "is not a network" in command("runs", "network", "wave-fast", file).err
    assert file.read_text() == "mine"
    assert [command("runs", "network", "wave-fast", tmp_path / "wave.safetensors").code for _ in range(2)] == [0, 0]
