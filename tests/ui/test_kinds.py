"""The pages on each kind of problem that they tell apart. Two are bundled, and the rest are trained once, briefly."""

import base64
import io
import re

import numpy as np
import pytest

from pacviz.certificate import build
from pacviz.common import formatting as fmt
from pacviz.problems.reader import BUILT_IN, read_problem
from pacviz.report import exports, latex
from pacviz.report.figures import solution
from pacviz.report.figures.fields import place_text
from pacviz.runs import jobs, tasks
from pacviz.settings import Experiment, Settings, Sizes
from pacviz.ui import gallery
from tests.conftest import ROOT, TINY, computing, isolate, shorten_posteriors
from tests.helpers import command
from tests.ui.conftest import button, charts, check_charts, ran, view, visit, words

pytestmark = pytest.mark.slow
BUNDLED = {"poisson-disk": "Poisson on a disk", "heat-plate": "Heat in a plate"}
FOUR = """
title = "Heat in a ball"
solution = "exp(-t)*(x + 2*y*y + z)"
[domain]
x = [-1, 1]
y = [-1, 1]
z = [-1, 1]
t = [0, 2]
inside = "x^2 + y^2 + z^2 < 1"
[equations]
p = "u_t = -u"
ic = "u(x, y, z, 0) = x + 2*y*y + z"
"""
JUMP = """
title = "A step"
[domain]
x = [0, 1]
t = [0, 0.1]
[equations]
p = "u_t = u_xx"
ic = "u(x, 0) = where(x < 0.5, 1, 0)"
left = "u(0, t) = 1"
right = "u(1, t) = 0"
"""
SOURCES = {name: gallery.examples()[name].source for name in ("oscillator", "lotka-volterra", "kovasznay")} | {
    "four": FOUR,
    "jump": JUMP,
}
SIZES = Sizes(prior=200, calibration=200, calibration_labels=100, posterior=200, test=200, probe=100, directions=2)


def train(name):
    """Stores a run with what the pages need at the default settings, and returns its id."""
    opened = computing(Experiment(problem=name, source=SOURCES[name], width=6, depth=1, steps=8, sizes=SIZES))
    records, certificate = opened.records, build.certify(opened.records, Settings())
    records.maps(certificate.posterior.untrained)
    records.spread(certificate.posterior, certificate.settings.sigma)
    for sigma in records.plotted_sigmas:
        records.probes(sigma)
    tasks.note(opened, certificate)
    return opened.run.id


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        folder = isolate(monkeypatch, tmp_path_factory.mktemp("kinds"))
        shorten_posteriors(monkeypatch)
        return folder, {name: train(name) for name in SOURCES}


@pytest.fixture
def runs(trained, cache, monkeypatch):
    """What a link calls the run of each kind."""
    isolate(monkeypatch, trained[0])
    return BUNDLED | trained[1]


def titled(app):
    return {figure["layout"]["meta"]["title"]: figure for figure in charts(app)}


def trace(figure, name):
    return next(each for each in figure["data"] if each["name"] == name)


def unpacked(heatmap):
    z = heatmap["z"]
    return np.frombuffer(base64.b64decode(z["bdata"]), "<f4").reshape(*map(int, z["shape"].split(",")))


def check(app):
    assert not re.search(r"\b(nan|inf|None)\b|needs training|dropped|does not apply", words(app))
    check_charts(app)


@pytest.mark.parametrize(
    ("kind", "pages"),
    [
        ("oscillator", ["overview", "gradients", "constants", "comparators"]),  # It has conditions at one point.
        ("lotka-volterra", ["overview", "bounds", "train", "problem"]),  # It has no labels.
        ("four", ["overview", "train"]),
        ("kovasznay", ["overview"]),
        ("jump", ["overview", "gradients", "constants", "bounds", "comparators"]),  # It has no gradient bounds.
    ],
)
def test_the_pages_and_exports_that_differ_for_a_kind_work(runs, kind, pages):
    for page in pages:
        app = visit(page, problem=runs[kind], view="bridge")
        if page in ("overview", "bounds"):
            ran(button(app, "Pin").click())
        check(app)
        assert 'class="answer"' in words(app)
        assert kind != "jump" or ("ic has a jump" in words(app) and "Poincaré" not in words(app))
    certificate = view(app).certificate
    assert "Where each loss is sampled" in exports.handout("Title", [], view(app).records, certificate)
    assert ("estimated constants" in latex.table(certificate)) == (kind != "jump")


EXACT = {  # of the last field
    "oscillator": lambda t: np.exp(-2 * t) * (np.cos(396**0.5 * t) + 2 / 396**0.5 * np.sin(396**0.5 * t)),
    "poisson-disk": lambda x, y: (1 - x**2 - y**2) * np.exp(x),
    "heat-plate": lambda x, y, t: (
        np.sin(np.pi * y)
        * (np.sin(np.pi * x) * np.exp(-0.1 * np.pi**2 * t) + np.sin(2 * np.pi * x) * np.exp(-0.25 * np.pi**2 * t) / 2)
    ),
    "kovasznay": lambda x, y: (1 - np.exp(2 * (20 - np.hypot(20, 2 * np.pi)) * x)) / 2,
    "four": lambda x, y, z, t: np.exp(-t) * (x + 2 * y**2 + z),
}


@pytest.mark.parametrize("kind", EXACT)
def test_the_worst_error_is_named_and_marked_where_it_is(runs, kind):
    problem = read_problem(SOURCES.get(kind) or gallery.examples()[kind].source)
    app = visit("solution", problem=runs[kind], field=problem.fields[-1])
    check(app)
    fields = view(app).fields(len(problem.fields) - 1)
    predicted = fields.predicted.T
    axes = (np.linspace(*ends, count) for ends, count in zip(problem.box, predicted.shape, strict=True))
    places = np.meshgrid(*axes, indexing="ij")
    errors = np.abs(fields.error.T)
    rounding = 1e-4 * np.nanmax(abs(predicted))  # of a bundled picture
    assert np.nanmax(abs(errors - abs(predicted - EXACT[kind](*places)))) < rounding
    place = [float(each.flat[np.nanargmax(errors)]) for each in places]
    where = ", ".join(f"{name} = {round(at, 3) + 0.0:g}" for name, at in zip(problem.coordinates, place, strict=True))
    assert f"worst error in {problem.fields[-1]} is {fmt.number(np.nanmax(errors), 2)}, at {where}." in words(app)
    ring = trace(next(figure for title, figure in titled(app).items() if title.startswith("Error")), "worst")
    assert (ring["x"] + ring["y"])[: len(place)] == pytest.approx(place[:2], abs=2e-4)


def test_with_no_solution_the_chosen_equations_worst_residual_is_shown(runs):
    app = visit("solution", problem=runs["lotka-volterra"], equation="predators")
    shown = view(app)
    residual = shown.records.maps(shown.certificate.posterior.untrained).residual[1]
    assert f"worst residual of predators is {fmt.number(abs(residual).max(), 2)}" in words(app)
    assert trace(titled(app)["Residual of predators"], "worst")["x"] == pytest.approx([abs(residual).argmax() * 6e-4])
    path, curves = trace(titled(app)["Phase plot"], "predicted"), titled(app)["The solution"]
    assert path["x"] == trace(curves, "u")["y"] and path["y"] == shown.fields(1).predicted[::10].tolist()


def test_a_lone_fields_phase_plot_is_against_its_rate(runs):
    path = trace(titled(visit("solution", problem=runs["oscillator"]))["Phase plot"], "exact")
    t = np.linspace(0, 1, len(path["y"]))
    assert path["y"] == pytest.approx(-400 / 396**0.5 * np.exp(-2 * t) * np.sin(396**0.5 * t), abs=0.01)


def test_a_disk_is_round_and_blank_outside(runs):
    for title, figure in titled(visit("solution", problem=runs["poisson-disk"], slice="25%")).items():
        if title != "At y = -0.5" and "Held-out" not in title:
            assert figure["layout"]["yaxis"]["scaleanchor"] == "x"
            assert np.isfinite(unpacked(figure["data"][0])).mean() == pytest.approx(np.pi / 4, abs=0.06)
    assert "scaleanchor" not in charts(visit("solution", problem="Wave"))[0]["layout"]["yaxis"]


def test_frames_follow_the_last_coordinate_on_the_chosen_slice(runs):
    app = visit("solution", problem=runs["four"], slice="75%", time="100%")
    exact = titled(app)["Exact u at z = 0.5"]
    centres = [unpacked(frame["data"][0])[8, 8] for frame in exact["frames"]]
    assert centres == pytest.approx(0.5 * np.exp(-np.linspace(0, 2, 11)))
    assert {len(figure["frames"]) for figure in charts(app)} == {11} and "<output>t = 2 " in words(app)
    rows = view(app).fields().observations(view(app).certificate.settings.m_d)
    near = rows[(abs(rows[:, 2] - 0.5) < 1 / 16) & (abs(rows[:, 3] - 1) < 0.5)]
    frames = titled(app)["Predicted u at z = 0.5"]["frames"][3:8]
    assert len(near) and sorted(x for frame in frames for x in frame["data"][1]["x"]) == sorted(near[:, 0])


def test_a_place_far_from_zero_keeps_its_digits():
    problem = read_problem('[domain]\nt = [1.7e9, 1700000010]\n[equations]\np = "u_t = 1"\na = "u(1.7e9) = 0"')
    assert place_text(problem, 0, 1_700_000_002.5) == "t = 1700000002.5"


def test_many_losses_can_be_told_apart_and_a_point_has_no_constants(runs):
    run = runs["kovasznay"]
    gradients, curves = charts(visit("gradients", problem=run))[0], charts(visit("train", problem=run))[0]
    looks = [{each["name"]: tuple(each["line"].values()) for each in chart["data"]} for chart in (gradients, curves)]
    assert len(set(looks[0].values())) == 12 and "gauge" not in looks[0]
    assert all(looks[1][name] == look for name, look in looks[0].items() if name != "d")
    app = visit("constants", problem=run, loss="v_top")
    assert "variance of v_top" in words(app) and "Left out: gauge" in words(app)
    assert "gauge" not in app.selectbox(key="loss").options


@pytest.mark.trains
@pytest.mark.parametrize(("kind", "reading"), [("lotka-volterra", "over the whole"), ("four", "at z = 0, t = 1")])
def test_the_preview_during_training(kind, reading):
    opened, reports = computing(TINY.replace(source=SOURCES[kind], steps=2)), []
    opened.executor.allow("cpu", reports.append)
    opened.records.prior  # noqa: B018
    values = np.array(next(each.preview for each in reports if each.preview))
    assert values.shape == ((48, 40) if kind == "four" else (2, 400))
    assert reading in solution.preview("So far", opened.setup.problem, values).reading


DISK_OF_TWO = (
    gallery.examples()["poisson-disk"].source.replace('solution = "', 'fields = ["u", "v"]\n# "') + 'q = "v = u"\n'
)
ROWS = "y,v,x\n" + "".join(f"{k / 20},{k},0.1\n" for k in range(12)) + "0.9,5,0.9\n"


def test_an_upload_of_one_field_with_a_row_outside_the_disk(monkeypatch):
    monkeypatch.setattr(jobs.Job, "run", lambda job: job.cancel())
    app = ran(visit("problem").text_area(key="source").set_value(DISK_OF_TWO))
    ran(app.file_uploader[0].set_value(("rows.csv", ROWS.encode(), "text/csv")))
    assert "1 of 13 observations has a place outside the domain x^2 + y^2 < 1 (line 14)" in words(app)
    ran(button(ran(app.checkbox[0].check()), "Show them, and give that up").click())
    check(app)
    assert sorted(charts(app)[0]["data"][0]["marker"]["color"]) == list(range(12))
    ran(button(app, "Train and bound").click())
    kept = view(app).setup.observations
    assert kept.fields == ("v",) and kept.rows.shape == (12, 3)


@pytest.mark.parametrize("kind", ["lotka-volterra", "four"])
def test_an_upload_in_other_coordinates(kind):
    problem, content = read_problem(SOURCES[kind]), io.BytesIO()
    names = [*problem.coordinates, *problem.fields]
    rows = np.random.default_rng(0).random((9, len(names))) / 2
    np.savetxt(content, rows, delimiter=",", header=",".join(names), comments="")
    app = ran(visit("problem").text_area(key="source").set_value(problem.source))
    ran(app.file_uploader[0].set_value(("rows.csv", content.getvalue(), "text/csv")))
    check(ran(button(app, "Show them, and give that up").click()))
    if kind == "lotka-volterra":
        ran(app.radio[0].set_value("v"))
    assert sorted(charts(app)[0]["data"][0]["y"]) == pytest.approx(sorted(rows[:, 1 if kind == "four" else 2]))


def test_the_observations_command_reads_for_a_problem(tmp_path):
    (tmp_path / "disk.toml").write_text(DISK_OF_TWO, encoding="utf-8")
    (tmp_path / "rows.csv").write_text(ROWS)
    arguments = ("observations", tmp_path / "rows.csv", "--problem", tmp_path / "disk.toml", "--json")
    assert "line 14" in " ".join(command(*arguments).err.split())
    found = command(*arguments, "--drop-bad-rows").json
    assert (found["rows"], list(found["columns"])) == (12, ["x", "y", "v"])


def test_the_gallery_has_every_example():
    files = {path.stem for path in (ROOT / "examples").glob("*.toml") if not path.stem.startswith("sweep")}
    assert set(gallery.examples()) == files | set(BUILT_IN)


def test_a_trained_example_opens_at_once_and_another_waits_to_be_trained():
    app = ran(visit("problem").selectbox(key="example").set_value("reaction"))
    assert app.session_state["problem"] == "Reaction" and "Every page now shows this run" in words(app)
    assert button(app, "Show its bounds") and jobs.active_jobs() == []
    ran(app.selectbox(key="example").set_value("allen-cahn"))
    assert button(app, "Train and bound") and "Every page" not in words(app)


@pytest.mark.parametrize("classroom", ["0", "1"])
def test_a_bundled_example_is_in_the_menu_by_its_title(runs, monkeypatch, classroom):
    monkeypatch.setenv("PACVIZ_CLASSROOM", classroom)
    app = visit("solution", problem="damped oscillator")
    assert "Phase plot" in titled(app)
    options = app.selectbox(key="problem").options
    assert "Damped oscillator" in options and any("#" in label for label in options) == (classroom == "0")
