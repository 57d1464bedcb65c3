import io
import math
import subprocess
import sys
import tomllib
import types

import numpy as np
import pandas as pd
import pytest
import torch

import pacviz
from pacviz.api.arguments import observed
from pacviz.api.progress import showing
from pacviz.problems.observations import Choices
from pacviz.problems.reader import read_problem
from pacviz.stages.progress import Progress
from tests.conftest import ROOT
from tests.helpers import REACTION, TINY_SETTINGS, command, computed, random_rows, values, write_rows

ROWS = random_rows(12)
FRAME = pd.DataFrame(ROWS, columns=["x", "t", "u"])
X, T, U = ROWS.T


def read(data, **choices):
    return observed(data, Choices.checked(choices), read_problem(REACTION))


FORMS = {
    "frame": FRAME,
    "other names, order and columns": pd.DataFrame({"note": "a", "Time (s)": T, "temp": U, "position": X})[::-1],
    "index": FRAME.set_index(["t", "x"]),
    "series": FRAME.set_index(["t", "x"])["u"],
    "unnamed frame": pd.DataFrame(ROWS),
    "nullable": FRAME.astype("Float64"),
    "text": FRAME.map(repr),
    "mapping": {"u": U[:, None], "x": list(X), "t": pd.Series(T), "__header__": b"MATLAB"},
    "array": ROWS,
    "pair": (ROWS[:, :2], U),
    "pair of tensors": [torch.tensor(ROWS[:, :2], requires_grad=True), torch.tensor(ROWS[:, 2:])],
    "lists": ROWS.tolist(),
    "records": FRAME.to_records(index=False),
    "tensor": torch.tensor(ROWS, requires_grad=True),
    "tensors": {name: torch.tensor(FRAME[name].tolist(), dtype=torch.float64, requires_grad=True) for name in FRAME},
}


@pytest.mark.parametrize("form", FORMS)
def test_rows_in_memory_are_those_of_the_file(form, tmp_path):
    assert read(FORMS[form]).key == read(write_rows(tmp_path / "rows.csv", 12)).key


def test_grids_wide_frames_and_chosen_columns():
    x, t = np.array([0.1, 0.2, 0.3]), np.array([0.25, 0.5])
    long = pd.DataFrame([(a, b, a + 10 * b) for a in x for b in t], columns=["x", "t", "u"])
    wide = long.pivot(index="t", columns="x", values="u")
    assert read(long).key == read(wide).key == read({"x": x, "t": t, "u": wide.to_numpy()}).key
    assert read(np.column_stack([U, U, T, X]), columns="x=4,t=3,u=1").key == read(ROWS).key
    assert read(FRAME.rename(columns={"x": "a"}), columns={"x": "a"}).key == read(ROWS).key
    assert read(FRAME.assign(y=1.0)).warnings == ["Not used: 'y'."]


@pytest.mark.parametrize(
    "data",
    [
        FRAME.mask(U[2] == FRAME),
        FRAME.astype("Float64").mask(U[2] == FRAME),
        np.ma.masked_equal(ROWS, U[2]),
        (ROWS[:, :2], np.ma.masked_equal(U, U[2])),
    ],
)
def test_a_missing_value_was_not_measured(data):
    observations = read(data)
    assert observations.key == read(np.delete(ROWS, 2, 0)).key
    assert "no measured value (row 2)" in observations.warnings[0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.mask(T[2] == FRAME), r"not a finite number \(row 2\).*drop_bad_rows=True"),
        (FRAME.assign(t=pd.date_range("2020-01-01", periods=12)), r'columns="unit=days,origin=2020-01-01"'),
        (FRAME.assign(x=pd.date_range("2020-01-01", periods=12)), "is a date"),
        (FRAME.assign(u=U > 0.5), "One of them reads '(True|False)'"),
        (FRAME.assign(u=U * 1j), "complex"),
        (FRAME.assign(t=T + 1), "t outside the domain"),
        (FRAME[["x", "u"]], "The data has only 'x', 'u', and needs x, t, u"),
        (
            FRAME[["x", "t", "u"]].rename(columns={"t": "s"}),
            r'No column is named as t\. The data has.*columns="x=1,t=2,u=3"\.',
        ),
        (FRAME[["x", "t", "u", "u"]], "two columns called 'u'"),
        (FRAME[:0], "empty"),
        (FRAME[:3], "At least 4"),
        ({}, "empty"),
        ({"x": X, "t": T, "u": U[:5]}, r"shape \(5,\)"),
        ({"x": X, "t": T, "u": [[1], [1, 2]]}, "'u' cannot be read"),
        (ROWS.T, r"shape \(n, 3\), with the columns x, t, u, not \(3, 12\)"),
        (U, r"not \(12,\)"),
        ((ROWS[:, :2], U[:5]), r"points of shape \(n, 2\), with the columns x, t,.* not \(12, 2\) and \(5, 1\)"),
        ((U, ROWS[:, :2]), r"not \(12, 1\) and \(12, 2\)"),
        (3, "must be a file, a DataFrame"),
    ],
)
def test_faulty_observations_name_the_cause(data, message):
    with pytest.raises(pacviz.InputError, match=message):
        read(data)


@pytest.mark.trains
def test_a_frame_and_a_file_give_one_report(tmp_path):
    report = pacviz.certify("reaction", observations=FRAME, settings=TINY_SETTINGS, parameters={"kappa": np.int64(2)})
    (tmp_path / "settings.json").write_text(pd.Series(TINY_SETTINGS).to_json())
    options = ["--observations", write_rows(tmp_path / "rows.csv", 12), "--settings", tmp_path / "settings.json"]
    report["losses"]["d"]["region"] = "the rows of rows.csv"
    with computed() as stages:
        assert command("certify", "reaction", *options, "--parameter", "kappa=2", "--json").json == report
    assert (stages, report["parameters"], report["m_d"]) == ([], {"kappa": 2}, 9)


@pytest.mark.parametrize("name", ["oscillator", "poisson-disk", "heat-plate"])
def test_a_problem_may_be_text_or_a_mapping(name):
    file = ROOT / "examples" / f"{name}.toml"
    text = file.read_text(encoding="utf-8")
    mapping = tomllib.loads(text)
    mapping["domain"] = {key: ends if key == "inside" else tuple(ends) for key, ends in mapping["domain"].items()}
    with computed() as stages:
        assert values(pacviz.certify(text)) == values(pacviz.certify(mapping)) == values(pacviz.certify(file))
    assert stages == []


def test_numpy_scalars_are_numbers():
    given = {"delta": np.float64(0.01), "m_d": np.int32(300), "seed": np.uint8(0), "fresh": np.False_}
    assert pacviz.certify(np.str_("wave"), **given) == pacviz.certify("wave", delta=0.01, m_d=300)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problem": 3}, "problem must be"),
        ({"problem": "x" * 5000}, "Unknown problem"),
        ({"problem": "a\0.toml"}, "Cannot read"),
        ({"problem": {"domain": {"x": [0, None]}}}, r"problem\['domain'\]\['x'\]\[1\] must be a number or text"),
        ({"problem": {"domain": {1: [0, 1]}}}, "A key of"),
        ({"problem": {"domain": {"x": np.array([0, np.nan])}}}, "finite"),
        ({"parameters": [2]}, "parameters must be a mapping"),
        ({"parameters": {"beta": math.nan}}, "Parameter beta must be a finite number"),
        ({"parameters": {"betta": 2}}, "Did you mean 'beta'"),
        ({"settings": 3}, "settings must be"),
        ({"settings": {"cap": np.ones(2)}}, "cap must be"),
        ({"settings": {"cap": pd.NA}}, "cap must be"),
        ({"settings": {"format": pd.NA}}, "have format"),
        ({"preset": pd.NA}, "Unknown preset"),
        ({"delta": torch.ones(2)}, "delta"),
        ({"seed": np.True_}, "seed must be"),
        ({"preset": np.array(["fast", "paper"])}, "Unknown preset"),
        ({"problem": None, "run": ["wave"]}, "run must be"),
        ({"optimise": ["capped"]}, "optimise must be"),
        ({"fresh": "no"}, "fresh must be True or False"),
        ({"device": 0}, "Unknown device"),
        ({"progress": "yes"}, "progress must be"),
        ({"confirm": True}, "confirm must be"),
        ({"observations": FRAME, "columns": ["x", "t", "u"]}, "columns must be"),
        ({"observations": FRAME, "columns": {"v": "u"}}, "Unknown role"),
    ],
)
def test_a_wrong_argument_names_the_cause(arguments, message):
    with pytest.raises(pacviz.InputError, match=message):
        pacviz.certify(**{"problem": "wave"} | arguments)


@pytest.mark.parametrize(("items", "message"), [(["beta"], "a name and a number"), (["beta=1", "beta=2"], "twice")])
def test_a_faulty_parameter_option(items, message):
    done = command("certify", "wave", *(word for item in items for word in ("--parameter", item)))
    assert done.code == 2 and message in done.err


def test_the_import_is_light_and_has_the_version():
    script = "import sys, pacviz; print(pacviz.__version__, *{'torch', 'streamlit', 'numpy'} & set(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stdout
    assert f"pacviz {printed}" == command("--version").out


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"),
    [(True, None, True), (False, None, False), (True, False, False), (False, True, True)],
)
def test_a_bar_shows_only_where_somebody_watches(terminal, progress, shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    monkeypatch.setattr(stream, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    with showing(progress) as bars:
        bars(Progress(stage="Training", done=1, total=4))
    assert ("Training" in stream.getvalue()) == bool(stream.getvalue()) == shown


def test_a_notebook_gets_one_bar_that_is_cleared(monkeypatch):
    shown = []

    def display(content, **_):
        shown.append(content["text/html"])
        return types.SimpleNamespace(update=display)

    monkeypatch.setattr("builtins.get_ipython", type("ZMQInteractiveShell", (), {}), raising=False)
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    with showing(None) as bars:
        bars(Progress(stage="<Training>", done=1, total=4))
    assert shown == ['<progress value="1" max="4"></progress> &lt;Training&gt;', ""]
