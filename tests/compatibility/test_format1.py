"""What release b8abf57 computed, stored and linked to still works, through public interfaces only.

Later releases may add bounds and fields, and reword sentences, so only recorded fields and numbers are compared.
These claims of that release were wrong, and are corrected:

- No run of its own is "fixed in advance", since its seed was watched while the method was tuned.
- The solution's error has no bound where a residual passes its cap.
- With the `paper` preset, KL is that of the centre as rounded to float32. Its stored certificates keep theirs.
- With the `paper` preset, a bound that pays KL takes the best default posterior, and `capped` divides δ by 3 for that.
  A certificate has one posterior, so this leaves it alone.
"""

import csv
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import pacviz
from pacviz.certificate import best_posterior
from pacviz.records.weights import Posterior
from tests.ui.conftest import main_module, visit, words  # noqa: F401  # main_module is an autouse fixture

pytestmark = pytest.mark.slow

FORMAT1 = Path(__file__).with_name("format1")
RESULTS = ["rod", "rod-fresh", "rod-optimised", "drift", "drift-fresh", "convection-fresh", "reaction-50"]
# Prose, a version and a storage key.
FREE_TO_CHANGE = {"caveats", "warnings", "conditions", "sentence", "why_it_says_nothing", "format", "observations"}
NUMBER = re.compile(r"\d+(?:[.,]\d+)*(?: × 10)?[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]*%?")


def recorded(name):
    return json.loads((FORMAT1 / f"{name}.json").read_text(encoding="utf-8"))


GRID, LINKS = recorded("bounds"), recorded("links")["links"]


def assert_same(now, then, where="report"):
    if isinstance(then, dict):
        for name, value in then.items():
            assert name in now, f"{where}.{name} is gone"
            if name.startswith("standard_error") and value:  # a difference of two bounds, so it has their rounding
                slack = 1e-14 * then.get("value", 0)
                assert now[name] == pytest.approx(value, rel=1e-9, abs=slack), f"{where}.{name}"
            elif name not in FREE_TO_CHANGE:
                assert_same(now[name], value, f"{where}.{name}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-9, abs=0), where  # the default abs would hide values near 1e-13
    else:
        assert now == then, where


def no_training(progress):
    """Only a network to compare a user's with may be trained, since no earlier release stored one."""
    assert "training" not in progress.stage.lower() or "to compare yours with" in progress.stage


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "pacviz", *arguments], capture_output=True, encoding="utf-8", cwd=FORMAT1.parents[2]
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def old_cache(cache):
    with zipfile.ZipFile(FORMAT1 / "cache.zip") as archive:
        archive.extractall(cache)


@pytest.fixture
def paper_preset_as_released(monkeypatch):
    """With its two corrections undone, every number must be the same. tests/certificate/test_claims.py tests those."""
    monkeypatch.setattr(Posterior, "kl", lambda self, *_: self.unrounded_kl)
    monkeypatch.setattr(best_posterior, "_defaults", lambda _: [])


def exploratory(then):
    return json.loads(json.dumps(then).replace('"fixed in advance"', '"exploratory"'))


def still_offered(then, now):
    """Without the gradient bounds and their constants, if the observations are too few to calibrate on."""
    if "too few" not in now.get("not_offered", {}).get("sobolev", ""):
        return then
    kept = {name: value for name, value in then.items() if name not in ("baseline", "sample_weighted", "not_offered")}
    bounds = {name: bound for name, bound in then["bounds"].items() if name not in now["not_offered"]}
    losses = {name: {"test_risk": loss["test_risk"]} for name, loss in then["losses"].items()}
    return kept | {"bounds": bounds, "losses": losses}


def as_corrected(then, now):
    """The old bound on the solution's error could be false, and is no longer given."""
    return exploratory({name: value for name, value in still_offered(then, now).items() if name != "solution_error"})


@pytest.mark.usefixtures("separate_caps")
@pytest.mark.parametrize("name", ["wave-paper", "reaction-paper", "convection-paper", "reaction-fast"])
def test_the_bundled_runs_give_the_same_bounds(name, cache, request):
    """The fast networks that were bundled are now only in users' copies, as one is in the store of format 2."""
    problem, preset = name.split("-")
    if preset == "paper":
        request.getfixturevalue("paper_preset_as_released")
    else:
        with zipfile.ZipFile(FORMAT1.with_name("format2") / "store.zip") as archive:
            archive.extractall(cache)
    cases = [case for case in GRID["cases"] if case["settings"].items() >= {("problem", problem), ("preset", preset)}]
    assert len(cases) >= 25
    for case in cases:
        expected = {
            "standing": case["standing"],
            "labels_spent": case["labels_spent"],
            "bounds": {name: dict(zip(GRID["columns"], row, strict=True)) for name, row in case["bounds"].items()},
        }
        now = pacviz.certify(run=name, settings=case["settings"], progress=no_training)
        assert_same(now, as_corrected(expected, now), str(case["settings"]))


@pytest.mark.parametrize(
    ("problem", "capped_then", "capped_now"),
    [("wave", 0.4776, 0.4844), ("reaction", 0.04735, 0.0293), ("convection", 0.06188, 0.0609)],
)
def test_how_far_the_corrections_move_the_paper_preset(problem, capped_then, capped_now):
    then = next(case for case in GRID["cases"] if case["settings"] == {"problem": problem, "preset": "paper"})["bounds"]
    now = pacviz.certify(problem, preset="paper", progress=no_training)["bounds"]
    assert (then["capped"][0], now["capped"]["value"]) == pytest.approx((capped_then, capped_now), rel=2e-3)
    for name in then.keys() - {"capped"}:
        assert now[name]["value"] == pytest.approx(then[name][0], rel=3e-4)


@pytest.mark.usefixtures("paper_preset_as_released")
def test_a_settings_file_written_by_hand_gives_every_field_of_the_report(request):
    now = pacviz.certify(settings=FORMAT1 / "by-hand.json")
    printed = json.loads(command("certify", "--settings", FORMAT1 / "by-hand.json", "--json"))
    assert printed.keys() == now.keys() and printed["losses"] == now["losses"]
    request.getfixturevalue("separate_caps")
    now = pacviz.certify(settings=FORMAT1 / "by-hand.json")
    assert_same(now, as_corrected(recorded("report"), now))


def test_a_sweep_file_gives_the_same_columns_and_bounds(tmp_path):
    command("sweep", FORMAT1 / "sweep.toml", "--out", tmp_path / "out")
    tables = {}
    for name, columns in recorded("sweep-columns").items():
        tables[name] = list(csv.DictReader((tmp_path / "out" / name).read_text(encoding="utf-8").splitlines()))
        assert set(columns) <= tables[name][0].keys()
    rows = [row for row in tables["results.csv"] if row["bound"] == "capped"]
    assert len(rows) == 6
    for row in rows:
        report = pacviz.certify(row["problem"], preset=row["preset_used"], delta=float(row["delta_used"]), m_d=300)
        assert_same(float(row["value"]), report["bounds"]["capped"]["value"])


@pytest.mark.usefixtures("old_cache")
@pytest.mark.parametrize("name", RESULTS)
def test_an_old_result_is_reproduced_without_training(name, request):
    if not name.endswith("-fresh"):
        request.getfixturevalue("separate_caps")
    report = pacviz.certify(settings=FORMAT1 / "results" / f"{name}.json", progress=no_training)
    assert_same(report, as_corrected(recorded(f"results/{name}"), report))


@pytest.mark.usefixtures("old_cache")
@pytest.mark.parametrize("files_again", [False, True], ids=["stored rows", "files again"])
@pytest.mark.parametrize("name", ["rod", "drift"])
def test_a_spent_reserve_stays_spent(name, files_again):
    spent_on = recorded(f"results/{name}-fresh")
    files = {"problem": FORMAT1 / f"{name}.toml", "observations": FORMAT1 / f"{name}.csv"} if files_again else {}
    # Refusals come first, since repeating the certificate would spend a forgotten reserve anew.
    for change in ({"delta": 0.2}, {"m_d": 100}, {"seed": 7}):
        with pytest.raises(pacviz.InputError, match=r"(?i)reserve|spent"):
            pacviz.certify(settings=spent_on, **files, **change)
    assert_same(pacviz.certify(settings=spent_on, **files, progress=no_training)["bounds"], spent_on["bounds"])


@pytest.mark.usefixtures("old_cache")
def test_the_count_of_attempts_carries_on():
    """Attempts are counted across networks, so a tiny one makes the second."""
    tiny = {name: recorded("results/rod")[name] for name in ("width", "depth", "steps", "sizes")}
    assert pacviz.certify("convection", settings=tiny, fresh=True)["attempts"] == 2
    assert pacviz.certify(settings=recorded("results/convection-fresh"), progress=no_training)["attempts"] == 2


@pytest.mark.usefixtures("old_cache")
def test_a_certificate_is_reproduced_from_its_attempt_alone(cache):
    """This pins the seeding of the fresh split. The tolerance is for training, which rounds otherwise elsewhere."""
    for path in set(cache.iterdir()) - set(cache.glob("attempt-*")):
        path.unlink()
    then = recorded("results/convection-fresh")
    now = pacviz.certify(settings=then, device="cpu")
    for name in ("empirical_risk", "value"):
        assert now["bounds"]["capped"][name] == pytest.approx(then["bounds"]["capped"][name], rel=1e-3, abs=0)


def is_on_a_fast_benchmark(link):
    """Such a link asks for a problem and names no stored run, so it shows the network of today's trainer."""
    query = link["query"]
    shows_a_run = (
        link["page"] not in ("basics", "comparators", "lessons", "paper") or query.get("view") == "On the network"
    )
    return (
        shows_a_run and "lesson" not in query and query.get("preset") != "Paper" and "#" not in query.get("problem", "")
    )


@pytest.mark.usefixtures("old_cache", "separate_caps")
@pytest.mark.parametrize("link", LINKS, ids=[f"{k}-{link['page']}" for k, link in enumerate(LINKS)])
def test_an_old_link_opens_on_the_same_numbers(link):
    text = words(visit(link["page"], **link["query"] or {"problem": "Wave"}))  # a bare address opens on Growth
    assert text and "dropped" not in text
    if "Residuals alone" in link["answer"]:  # that bound could be false, and a proved one stands in its place
        assert "provably under" in text
        return
    if is_on_a_fast_benchmark(link):
        assert "needs training" not in text and NUMBER.search(text)
        return
    corrected = {"1.6 × 10⁸": "1.7 × 10⁸"}  # the largest squared gradient is rounded upward, like its limit
    corrected["507"] = "537"  # on Basics γ followed δ, and so a larger δ could loosen the bound
    assert {corrected.get(number, number) for number in link["numbers"]} <= set(NUMBER.findall(text)), (
        f"It said: {link['answer']}"
    )
