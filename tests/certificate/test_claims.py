"""What is said of a bound: whether it says anything, what stands beside it, and that every surface agrees."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import pacviz
from pacviz import data
from pacviz.bounds.capped import CAPPED
from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import best_posterior, choices, claims
from pacviz.certificate.build import certify
from pacviz.certificate.caveats import caveats
from pacviz.certificate.claims import Claim, all_claims, risk
from pacviz.certificate.what_if import what_if
from pacviz.cli.report import print_report
from pacviz.common import formatting as fmt
from pacviz.records.weights import Posterior
from pacviz.report import exports, latex, runs, tables, wording
from pacviz.report.figures import bounds
from pacviz.runs.sweeps import run_sweep
from pacviz.settings import Experiment, Settings
from tests.conftest import SMALL, bundled, reading


def shown(problem, preset="fast", **settings):
    records = bundled(problem, preset).records
    return certify(records, records.setup.default_settings.replace(**settings))


def printed(capsys, report, details=False):
    print_report(report, details)
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("problem", "settings", "reason"),
    [
        ("growth", {"m_d": 2}, "any network meets it"),
        ("growth", {"m_d": 5}, "these same 5 observations"),
        ("growth", {"m_d": 100}, None),
        ("reaction", {}, None),
        ("wave", {"m_d": 300, "cap": "paper"}, "the constant u = 0"),
        ("wave", {"cap": "paper"}, None),
        ("wave", {"delta": 1e-299, "bound": "poincare", "sigma": 1e-2, "cap": "paper"}, "any network meets it"),
    ],
)
def test_a_bound_says_nothing_for_the_right_reason(problem, settings, reason):
    found = shown(problem, **settings).headline.why_nothing
    assert reason in found if reason else found is None


@pytest.mark.parametrize("name", [path.stem for path in sorted((data.FOLDER / "runs").iterdir())])
def test_every_bundled_run_has_one_cap_and_an_informative_headline(name):
    report = pacviz.certify(run=name)
    assert report["bounds"][report["bound"]]["says_nothing"] == (name == "influenza")  # whose 14 rows are too few
    assert all(len(set(bound["caps"].values())) == 1 for bound in report["bounds"].values())


@pytest.mark.parametrize(("problem", "times"), [("wave", 95), ("convection", 110), ("reaction", 1_300)])
def test_a_constant_network_scores_far_above_the_bound(problem, times):
    result = shown(problem).headline
    assert float(f"{result.constant_risk / result.value:.1e}") == times


def test_a_bound_that_overflows_says_nothing():
    result = shown("reaction").headline
    assert "too large" in result.constant_network.why_no_better(np.inf, result.caps)


def test_the_constant_network_is_capped_as_the_bound_is():
    """On wave, u = 0 meets all but ic and d, and misses those by far more than their caps nearly everywhere."""
    low, high = shown("wave"), shown("wave", cap="paper")
    caps = dict(zip(low.losses, low.headline.caps, strict=True))
    assert low.headline.constant_risk == pytest.approx(caps["ic"] + caps["d"], rel=1e-2, abs=0)
    assert high.headline.constant_risk == pytest.approx(high.constant_risk, rel=1e-6)


@pytest.mark.parametrize(("m_d", "silent"), [(3, True), (3_000, False)])
def test_every_surface_says_when_a_bound_says_nothing(m_d, silent, capsys):
    certificate, report = shown("growth", m_d=m_d), pacviz.certify("growth", m_d=m_d)
    value = fmt.bound(certificate.headline.value)
    assert report["bounds"]["gibbs"]["says_nothing"] is silent
    assert ("That says nothing" in printed(capsys, report)) is silent
    for sentence in (risk.sentence(certificate), wording.split_of_bound(certificate), runs.headline(report)):
        assert ("says nothing" in sentence) is silent
    assert (tables.bounds_table(certificate).rows[-1][1] == f"{value} ∅") is silent
    assert (r"Gibbs$^\emptyset$" in latex.table(certificate)) is silent
    assert ("∅" in bounds.overview(certificate)["layout"]["yaxis2"]["ticktext"][len(certificate.results) - 1]) is silent


def test_a_curve_marks_the_steps_at_which_the_certificate_says_nothing():
    records, gibbs = bundled("growth").records, BOUNDS["gibbs"]
    found = what_if(records, Settings(), "m_d", [gibbs])
    steps = found.curves[gibbs].steps
    silent = [m for m in steps if certify(records, Settings(m_d=m)).results["gibbs"].why_nothing]
    assert 0 < len(silent) < len(steps)
    assert next(trace["x"] for trace in bounds.what_if(found)["data"] if trace["name"] == "says nothing") == silent


def test_a_sweep_carries_the_flags_and_the_labels(tmp_path):
    (tmp_path / "grid.toml").write_text('problem = "growth"\nm_d = [3, 3000]\n')
    result = run_sweep(tmp_path / "grid.toml", tmp_path / "out", None, "auto", lambda _: None)
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text(encoding="utf-8").splitlines()))
    assert [row["says_nothing"] for row in rows if row["bound"] == "gibbs"] == ["True", "False"]
    assert [row["labels_spent"] for row in rows if row["bound"] == "sobolev"] == ["10003", "13000"]
    assert [row["says_nothing_runs"] for row in result["summary"] if row["bound"] == "gibbs"] == [1, 0]


@pytest.mark.trains
def test_caps_that_hide_a_marker_for_missing_values_name_it(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.uniform(0.1, 0.9, (1_200, 2)), rng.uniform(0, 1, 1_200)])
    rows[::10, 2] = -9999
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="x,t,u", comments="")
    tiny = {"width": 6, "depth": 1, "steps": 10, "sizes": SMALL.model_dump()}
    borrowing = {"bound": "sobolev", "constants": "borrowed"}
    report = pacviz.certify("reaction", observations=tmp_path / "rows.csv", settings=tiny | borrowing)
    assert "The cap hides 100% of the risk on separate test points, mostly in the misfit" in report["warnings"][0]
    assert "u = -9999" in report["warnings"][0]
    assert report["standing"] == "exploratory"


def test_no_warning_stands_beside_a_sound_headline():
    assert pacviz.certify("growth")["warnings"] == []
    assert "The cap hides" in pacviz.certify("growth", m_d=5)["warnings"][0]


def test_the_baseline_says_where_it_wins_and_where_it_does_not():
    wins, loses = (pacviz.certify(problem)["baseline"] for problem in ("reaction", "growth"))
    assert (wins["bound"], wins["beaten_by"], loses["beaten_by"]) == ("held_out", [], ["gibbs"])
    assert "beats every PAC-Bayes bound" in wins["sentence"]
    assert "beats it" in loses["sentence"] and "every" not in loses["sentence"]


@pytest.mark.parametrize(
    ("problem", "options", "verdict"),
    [
        ("growth", {"m_d": 2}, "not compared"),
        ("drift", {"m_d": 30_000}, "ties"),
    ],
)
def test_no_win_is_claimed_for_a_tie_or_for_a_bound_that_says_nothing(problem, options, verdict):
    assert verdict in pacviz.certify(problem, **options)["baseline"]["sentence"]


@pytest.mark.parametrize("problem", ["growth", "reaction"])
def test_a_new_kind_of_claim_reaches_every_output_with_its_conditions(problem, monkeypatch, capsys):
    new = Claim("mass", "mass", 7.0, "estimated", "The mass is **seven**.", ("The scales were level.",))
    monkeypatch.setattr(claims, "_KINDS", (*claims._KINDS, lambda *_: [new]))
    certificate, report = shown(problem), pacviz.certify(problem)
    assert [each["value"] for each in report["claims"]] == [each.value for each in all_claims(certificate)]
    assert [each["kind"] for each in report["claims"]][:3] == ["solution_error", "solution_error", "risk"]
    page = exports.handout("Title", [], bundled(problem).records, certificate)
    for text in (str(report["claims"]), printed(capsys, report), latex.document(certificate), page):
        assert "The mass is " in text and "The scales were level." in text


def test_only_the_benchmarks_that_were_drawn_after_tuning_are_fixed_in_advance():
    records = bundled("growth").records
    assert shown("growth").headline.standing == "fixed in advance"
    assert {shown("growth", m_d=300).headline.standing, shown("wave").headline.standing} == {"exploratory"}
    other = reading(Experiment(problem="growth", schedule="paper")).records  # the same records, as none is trained
    assert certify(other, records.setup.default_settings).headline.standing == "exploratory"


def test_a_failed_recheck_is_flagged_wherever_the_number_appears(capsys):
    certificate = shown("convection", "paper", bound="sobolev")
    report = pacviz.certify("convection", preset="paper", settings={"bound": "sobolev"})
    assert certificate.headline.exceeded.share == pytest.approx(1.304, abs=0.005)
    assert [report["bounds"][name]["constant_exceeded"] for name in ("sobolev", "capped")] == [True, False]
    assert "Warning: Checked again" in printed(capsys, report)
    assert r"Sobolev$^\ddagger$" in latex.table(certificate)
    assert "0.0394 ⚠" in exports._about(certificate).replace("\N{NO-BREAK SPACE}", " ")

    curve = what_if(bundled("convection", "paper").records, Settings(), "delta", [SOBOLEV])
    marked = next(trace["x"] for trace in bounds.what_if(curve)["data"] if "exceeded" in trace["name"])
    assert 0.05 in marked


def test_kl_is_that_of_the_weights_as_rounded():
    prior = bundled("reaction", "paper").records.prior
    prior = prior.model_copy(update={"weights": np.ones(2, np.float32)})
    posterior, spacing = Posterior(offset=np.array([0.25, 0.75], np.float16), skipped_steps=0), 2.0**-23
    assert posterior.kl(prior, spacing) == 0.5  # the first step is lost, and the second becomes a whole one
    assert posterior.kl(prior, 2.0**-4) == (0.25**2 + 0.75**2) / 2


@pytest.mark.parametrize("bound", [CAPPED, SOBOLEV], ids=lambda bound: bound.name)
@pytest.mark.parametrize("sigma", [1e-3, 1e-5])
def test_a_later_posterior_never_raises_a_bound(bound, sigma):
    records = bundled("reaction", "paper").records
    at = choices.resolve(records, Settings(sigma=sigma))
    found = [
        best_posterior.shown_for(records, bound, at, choices.default_posterior(records, m_d)).evidence
        for m_d in choices.DEFAULT_POSTERIORS
    ]
    assert bound.value(found[0]) >= bound.value(found[1]) >= bound.value(found[2])
    curve = what_if(records, Settings(sigma=sigma), "m_d", [bound]).curves[bound]
    assert curve.values[-1] == pytest.approx(bound.value(found[2])) and curve.values[-1] < curve.values[-2]


def test_capped_divides_delta_among_the_posteriors_that_it_chooses_from():
    records = bundled("reaction", "paper").records
    best = certify(records, Settings()).headline
    alone = choices.observe(records, choices.resolve(records, Settings(delta=0.05 / 3)), best.weights).evidence
    assert best.value == pytest.approx(CAPPED.value(alone), rel=1e-12)


def test_an_error_names_its_network_and_a_figure_its_labels(capsys):
    text = printed(capsys, pacviz.certify("reaction", m_d=300), details=True)
    assert "m_d = 300 with 10,300 labels spent" in text and "of its variation, for the posterior's centre" in text
    assert shown("reaction", bound="held_out").error_network == "the network as trained"
    assert shown("growth").error_network == "the network as trained, at the grid's best κ"


def test_a_network_of_very_few_weights_is_told_what_the_ball_may_leave_out():
    def premise(certificate):
        return " ".join(each.text for each in caveats(certificate, certificate.results["sobolev"]))

    usual = certify(bundled().records, Settings())
    prior = usual.prior.model_copy(update={"network": usual.prior.network.replace(width=4, depth=1)})
    tiny = replace(usual, prior=prior, evidence=replace(usual.evidence, kl=10.0))
    assert "all but a negligible share" in premise(usual)
    assert "at most 8.1 × 10⁻⁴" in premise(tiny)  # exp(−(2√17 − √20)²/2)
