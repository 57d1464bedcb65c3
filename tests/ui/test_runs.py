"""The Runs page and certifying, on the runs of a converted format 1 cache."""

import html
import json
import re
import shutil
import zipfile
from datetime import UTC, datetime
from urllib.parse import parse_qsl

import pytest

import pacviz
from pacviz.common import formatting as fmt
from pacviz.report.tables import html_text
from pacviz.runs import jobs, listing, tasks, transfer
from pacviz.runs.runfile import RunFile
from pacviz.runs.startup import open_workspace, workspace_at
from pacviz.settings import Settings
from pacviz.ui import view
from tests.conftest import ROOT, TINY
from tests.ui.conftest import button, charts, markup, ran, saved_files, visit, words

FORMAT1 = ROOT / "tests" / "compatibility" / "format1"
ROD_FRESH = json.loads((FORMAT1 / "results" / "rod-fresh.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def _converted_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    with zipfile.ZipFile(FORMAT1 / "cache.zip") as archive:
        archive.extractall(folder)
    workspace_at(folder / "data", folder)
    return folder


@pytest.fixture
def rod(_converted_once, cache):
    shutil.copytree(_converted_once, cache)
    return open_workspace().library.named("heat-in-a-rod")


@pytest.fixture
def at_once(monkeypatch):
    """Jobs run here and now, in place of a worker."""

    def submit(task, workspace):
        tasks.certify(workspace.open(task.run_id), task.settings, "cpu", lambda _: None, lambda _: True)

    monkeypatch.setattr(jobs, "submit", submit)


def cards(app):
    return " ".join(each.proto.body for each in app.get("html") if "standing run-" in each.proto.body)


def follow(label, page="overview"):
    """The pages that the Runs page's links of that name lead to, newest run first."""
    links = re.findall(rf'href="\./\?([^"]*)">{label}<', " ".join(markup(visit("runs"))))
    return [visit(page, **dict(parse_qsl(html.unescape(link)))) for link in links]


def with_menu_open(run):
    app = visit("runs")
    app.session_state[f"more-{run.id}-{run.name}"] = True
    return ran(app)


def store(run, name, **changes):
    """A copy of a run under that name and id. The `changes` to its result make it differ without training."""
    library = open_workspace().library
    copy = run.replace(id=name, name=name, created=datetime.now(UTC), result=run.result | changes)
    with library.locked():
        library.write(RunFile(copy, library.require_file(run.id).members))
    return copy


def judged(verdict):
    claim = {"kind": "solution_error", "value": 0.5, "sentence": f"The solution is {verdict}."}
    return {"solution_error": {"verdict": verdict, "relative": 0.5, "bound": None}, "claims": [claim]}


def listed(app):
    return re.findall(r'<p class="text"><b>(.*?)</b>', cards(app))


def compare(*names):
    app = visit("runs")
    app.session_state["details-compare"] = True
    ran(app).multiselect[0].set_value(list(names))
    app.session_state["details-compare"] = True
    return ran(app)


@pytest.mark.parametrize("verdict", ["accurate", "inaccurate", "unknown"])
def test_a_run_leads_with_its_verdict_and_only_an_accurate_ones_bound_is_good_news(rod, verdict):
    pacviz.certify(settings=ROD_FRESH)
    rod = open_workspace().library.named(rod.name)
    issued = [each.replace(report=each.report | judged(verdict)) for each in rod.certificates]
    store(rod.replace(certificates=issued), "judged", **judged(verdict))
    app = compare("judged", rod.name)
    card, certificate = [body for body in markup(app) if "standing" in body and "<style" not in body][:2]
    assert card.index(f"The solution is {verdict}.") < card.index("Capped bound")
    is_good_news = [
        "does not show that the solution is right" not in card,
        "does not show that the solution is right" not in certificate,
        'class="standing certified"' in certificate,
        charts(app)[0]["data"][0]["marker"]["symbol"][0] == "circle",
        "judged (" not in words(app),
    ]
    assert is_good_news == [verdict == "accurate"] * 5 and ">certified<" in certificate
    assert re.search(f"The solution is[^A-Z]*{verdict}.*relative error[^A-Z]*>0.5 .*Capped", words(app))


def test_runs_with_unknowns_show_and_compare_their_estimates():
    growth = view.benchmark("growth", "fast").run
    for name, estimate in (("one", 4.5), ("other", 5.25)):
        found = {"mean": 5, "sd": 1, "estimate": estimate, "standard_error": 0.012}
        store(growth, name, coefficients={"kappa": found})
    app = compare("one", "other")
    assert re.search(r"κ = 5.250 ± 0.012.*true κ = 5 .*κ = 4.500 ± 0.012", re.sub("<.*?>", "", cards(app)))
    assert re.search(r"Estimate of κ[^A-Z]*4.500 ± 0.012[^A-Z]*5.250 ± 0.012", words(app))


def test_a_new_certificate_brings_its_run_to_the_top(rod):
    store(rod, "later")
    assert listed(visit("runs"))[0] == "later"
    pacviz.certify(settings=ROD_FRESH)
    assert listed(visit("runs"))[:2] == [rod.name, "later"]


@pytest.mark.slow
def test_every_one_of_many_runs_can_be_paged_to_and_found(rod):
    pacviz.certify(settings=ROD_FRESH)
    for number in range(10):
        store(rod, f"copy-{number}", **judged("inaccurate"))
    store(rod.replace(parameters={"beta": 30}), "steep", **judged("accurate"))
    app = visit("runs")
    first_page = listed(app)
    app.session_state["runs-page-"] = 2
    assert sorted(first_page + listed(ran(app))) == sorted(run.name for run in open_workspace().library.own())
    assert len(first_page) == 12 and "runs 13 to 14 of 14" in words(app)
    certified = {run.name for run in open_workspace().library.own() if run.certificates}
    accurate = {run.name for run in open_workspace().library.own() if listing.verdict(run.result) == "accurate"}
    expected = {"β": {"steep"}, "BETA 30": {"steep"}, "accurate": accurate, "certified": certified, "(": set()}
    assert {wanted: set(listed(ran(app.text_input[0].set_value(wanted)))) for wanted in expected} == expected
    assert rod.name in certified and "No run matches" in words(ran(app.text_input[0].set_value("nowhere")))


def test_a_refused_name_is_reported_in_the_runs_own_menu(rod):
    app = with_menu_open(rod)
    app.text_input(key=f"name-{rod.id}").set_value("wave-fast")
    app.session_state[f"more-{rod.id}-{rod.name}"] = True
    ran(button(app, "Rename").click())
    assert any("already called" in body for menu in app.get("popover") for body in markup(menu))


@pytest.mark.parametrize(("page", "label"), [("problem", "Download the TOML"), ("train", "Train a new prior")])
def test_new_runs_can_be_made_after_the_open_one_is_deleted(rod, page, label):
    app = visit(page, problem=rod.id)
    view.workspace().delete(rod)
    assert label in [each.label for each in (*ran(app).button, *app.get("download_button"))]
    assert any(rod.name in body and "Growth is now the open run" in body for body in markup(app))


def test_a_card_says_what_the_run_is(rod):
    text = cards(visit("runs"))
    value = rod.result["bounds"]["capped"]["value"]
    assert all(each in text for each in (rod.name, rod.title, rod.data_file, fmt.bound(value), "seed 0"))
    assert len({run.name for run in open_workspace().library.own()}) == 3


@pytest.mark.trains
def test_a_failed_run_from_python_says_why_and_cannot_be_opened():
    source = '[domain]\nx = [0, 1]\nt = [0, 1]\n[equations]\np = "u_t = sqrt(-1 - u^2)"'
    with pytest.raises(pacviz.InputError):
        pacviz.certify(settings=TINY.replace(source=source).model_dump())
    app = visit("runs")
    assert ">failed<" in cards(app) and "not a finite number" in words(app)
    assert button(app, "Try again") and not follow("Open")


def test_a_certificate_is_found_without_recalling_its_sliders(rod):
    pacviz.certify(settings=ROD_FRESH)
    app = follow("Show")[0]
    assert f"at most {fmt.bound(ROD_FRESH['bounds']['capped']['value'])}" in words(app)
    assert "Capped bound: certified" in words(app) and "were spent on these settings" in words(app)


@pytest.mark.parametrize("page", ["overview", "bounds"])
def test_save_gives_the_certificate_on_every_page(rod, monkeypatch, page):
    pacviz.certify(settings=ROD_FRESH)
    files = saved_files(follow("Show", page)[0], monkeypatch)
    value, handout = ROD_FRESH["bounds"]["capped"]["value"], "certificate" if page == "overview" else "handout"
    names = (f"{handout}.html", "certificate.tex", "certificate.json", "network.safetensors")
    assert set(files) == {f"pacviz-{name}" for name in names}
    assert json.loads(files["pacviz-certificate.json"]())["bounds"]["capped"]["value"] == pytest.approx(value)
    table = files["pacviz-certificate.tex"]().replace(r"{\times}", r" \times ")
    assert f"Capped & ${fmt.bound(value, 'latex')}$" in table and "attempt" in table and "rod.csv" in table
    warning = html_text(f"certified Capped bound of {fmt.bound(value)}")
    assert (warning in files[f"pacviz-{handout}.html"]()) == (page == "bounds")


def test_nothing_is_called_certified_while_the_ledger_is_damaged(rod, cache):
    pacviz.certify(settings=ROD_FRESH)
    app = follow("Show")[0]
    next((cache / "data" / "ledger").glob("*.json")).write_text("{")
    assert "certified<" not in str(ran(app).session_state["shown"]) and "is damaged" in words(app)
    assert button(app, "Certify these settings").disabled
    listing = " ".join(each.proto.body for each in visit("runs").get("html"))
    assert "not in the ledger" in listing and ">certified<" not in listing


def test_a_spent_reserve_says_on_what(rod):
    pacviz.certify(settings=ROD_FRESH)
    app = visit(problem=rod.id)
    assert (
        f"Capped bound of run {rod.name} at δ = 0.01" in words(app) and button(app, "Certify these settings").disabled
    )


@pytest.mark.trains
def test_the_app_asks_before_it_spends_a_reserve(at_once):
    name = pacviz.certify(FORMAT1 / "rod.toml", observations=FORMAT1 / "rod.csv", settings=TINY.model_dump())["run"]
    app = visit(problem=open_workspace().library.named(name).id)
    assert "Certify these settings" not in [each.label for each in app.button]  # it only opens the question
    assert any("reserved from rod.csv on the Capped bound at δ = 0.05" in each.proto.body for each in app.get("html"))
    assert open_workspace().ledger.read() == []
    assert "Capped bound: certified" in words(ran(button(app, "Spend the reserve and certify").click()))


def test_a_converted_run_opens_at_once_and_gains_held_out_on_request(rod, at_once):
    app = visit(problem=rod.id)
    assert "before the Held-out bound existed" in " ".join(markup(app))
    ran(button(app, "Measure the rest").click())
    assert "existed" not in " ".join(markup(app))
    assert "Held-out" in charts(visit("bounds", problem=rod.id))[0]["layout"]["yaxis"]["ticktext"]


def test_renaming_keeps_the_link_and_the_choice_in_the_menu(rod):
    watching, app = visit(problem=f"{rod.name} #{rod.id}"), with_menu_open(rod)
    before = charts(watching)
    app.text_input(key=f"name-{rod.id}").set_value("<i>mine</i> #2")
    app.session_state[f"more-{rod.id}-{rod.name}"] = True
    assert "&lt;i&gt;mine&lt;/i&gt; #2" in cards(ran(button(app, "Rename").click()))
    assert before and charts(ran(watching)) == before
    assert charts(visit(problem=f"{rod.name} #{rod.id}")) == before


def test_deleting_asks_first_and_importing_brings_it_back(rod):
    app, exported = with_menu_open(rod), transfer.export(view.workspace(), rod)
    assert button(app, "Delete").disabled
    for widget in (lambda: app.checkbox(key=f"sure-{rod.id}").check(), lambda: button(app, "Delete").click()):
        app.session_state[f"more-{rod.id}-{rod.name}"] = True
        ran(widget())
    assert "2 runs" in words(app)
    assert "damaged" in words(ran(app.file_uploader[0].set_value(("a.pacviz", exported[:-99], "application/zip"))))
    ran(app.file_uploader[0].set_value(("a.pacviz", exported, "application/zip")))
    assert f"Imported as {rod.name}" in words(app) and "3 runs" in words(app)


def test_runs_are_compared_side_by_side(rod):
    app = compare(rod.name, "wave-fast")
    ours, waves = (trace["x"][0] for trace in charts(app)[0]["data"])
    expected = [report["bounds"]["capped"]["value"] for report in (rod.result, pacviz.certify("wave"))]
    assert [ours, waves] == pytest.approx(expected, rel=1e-12, abs=0)
    assert fmt.bound(waves) in words(app)


def test_every_run_opens_from_its_card_and_by_its_name_with_no_complaint(rod):
    for run, app in zip(open_workspace().library.own()[::-1], follow("Open"), strict=True):
        assert f"at most {fmt.bound(run.result['bounds']['capped']['value'])}" in words(app)
        assert "could not be used" not in words(app)
    assert visit(problem=rod.name).session_state["problem"] == f"{rod.name} #{rod.id}"


def test_measuring_an_old_certificate_shows_one_job(rod, monkeypatch):
    monkeypatch.setattr(jobs.Job, "run", lambda job: None)  # so it stays waiting
    monkeypatch.setattr(jobs, "_JOBS", {})
    app = visit(problem=rod.id, **{name: str(ROD_FRESH[name]) for name in ("delta", "sigma", "m_d", "cap")})
    ran(button(app, "Measure the rest").click())
    assert [each.label for each in app.button].count("Cancel") == 1


def test_cancel_is_heard_while_a_view_waits_for_a_job_that_moves_on(cache, monkeypatch):
    monkeypatch.setattr(jobs.Job, "run", lambda job: None)
    monkeypatch.setattr(jobs, "_JOBS", {})
    workspace = open_workspace()
    app = visit(problem=workspace.find(workspace.setup(TINY), Settings()).save().run.id)
    ran(button(app, "Resume").click())
    (job,) = jobs.active_jobs()
    job.progress = job.progress.replace(usable=True)
    assert "is ready" not in ran(app).get("progress")[0].proto.text
    job.progress = job.progress.replace(done=1)
    ran(button(app, "Cancel").click())
    assert job.state == "cancelled"


def test_a_damaged_run_says_how_to_repair_it_and_an_import_does(rod):
    backup, path = transfer.export(view.workspace(), rod), view.workspace().library.path(rod.id)
    path.write_bytes(path.read_bytes().replace(b"observations.safetensors", b"observations.safetensorz"))
    app = visit("runs")
    assert ">damaged<" in cards(app) and "repairs it" in words(app)
    ran(app.file_uploader[0].set_value(("a.pacviz", backup, "application/zip")))
    assert f"Repaired {rod.name}" in words(app) and ">damaged<" not in cards(app)


def test_a_class_sees_none_of_the_owners_runs(rod, monkeypatch):
    assert visit(pin=f"problem={rod.id}").session_state["pinned"].name == rod.name
    monkeypatch.setenv("PACVIZ_CLASSROOM", "1")
    app = visit(problem=rod.id, pin=f"problem={rod.id}")
    assert not app.session_state["pinned"]
    shipped = {"Wave", "Reaction", "Convection", "Damped oscillator", "Poisson on a disk", "Heat in a plate"}
    shipped |= {"Growth, at an unknown rate", "Drift, with two unknowns", "An epidemic", "Influenza in a school"}
    assert "is not here" in words(app) and set(app.selectbox(key="problem").options) == shipped


def test_a_trained_example_opens_at_its_own_default_sigma():
    app = ran(visit("problem").selectbox(key="example").set_value("poisson-disk"))
    assert app.session_state["problem"] == "Poisson on a disk"
    view = app.session_state["shell"]["view"]
    assert view.certificate.settings.sigma == view.records.default_sigma
