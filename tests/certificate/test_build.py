import numpy as np
import pytest

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import build, choices
from pacviz.certificate.caveats import caveats
from pacviz.common.errors import InputError, MissingError, NotFiniteError
from pacviz.experiments.splits import Split
from pacviz.problems.reader import problem_source
from pacviz.settings import Settings
from tests.conftest import TINY, bundled, computing
from tests.helpers import BASE, FRESH, REACTION, certify, observed, workspace_in

pytestmark = pytest.mark.trains


@pytest.mark.parametrize("problem", ["reaction", "growth"])
def test_no_test_point_reaches_a_bound(problem, tmp_path, monkeypatch):
    before, places = certify(TINY.replace(problem=problem)), Split.places
    monkeypatch.setattr(Split, "places", lambda self, loss: places(self, loss) / (1 + (self.name == "test")))
    after = certify(TINY.replace(problem=problem), workspace=workspace_in(tmp_path / "other"))
    assert before["bounds"].keys() | {"gibbs"} == BOUNDS.keys()
    for name, bound in before["bounds"].items():
        assert after["bounds"][name]["value"] == bound["value"]
        assert after["bounds"][name]["caps"] == bound["caps"]
        assert after["bounds"][name]["test_risk"] != bound["test_risk"]


def test_no_posterior_has_seen_more_labels_than_m_d():
    records = computing(TINY).records
    for m_d, seen in [(2, 2), (299, 2), (300, 300)]:
        settings = BASE.replace(m_d=m_d, optimised=Settings(m_d=300))
        assert choices.posterior_for(records, settings).trained_at.m_d == seen
    assert build.certify(records, BASE.replace(m_d=10, constants="borrowed")).labels_spent == 10
    assert build.certify(records, BASE.replace(m_d=10)).labels_spent == 210


def test_a_residual_that_turns_nan_names_its_equation():
    source = problem_source("convection").replace("beta*u_x = 0", "beta*u_x = u**1.5")
    with pytest.raises(NotFiniteError, match="equation p is not a finite"):
        certify(TINY.replace(source=source))


def test_physics_alone_is_certified_and_says_so():
    result = certify(TINY.replace(source="\n".join(line for line in REACTION.splitlines() if "solution" not in line)))
    assert (list(result["losses"]), result["m_d"], result["relative_l2_error"]) == (["p", "ic", "b"], None, None)
    for name in ("capped", "held_out"):
        assert "physics losses alone" in " ".join(result["bounds"][name]["caveats"])
    assert "pooled_sobolev" not in result["bounds"]


def test_borrowing_constants_needs_no_initial_condition():
    source = "\n".join(line for line in REACTION.split("# Optional")[0].splitlines() if not line.startswith("ic"))
    result = certify(TINY.replace(source=source), BASE.replace(constants="borrowed"), rows=observed(1_200))
    assert "borrows the constants of b" in " ".join(result["bounds"]["sobolev"]["caveats"])
    assert result["losses"]["d"]["c_sobolev"] == result["losses"]["b"]["c_sobolev"]


def test_a_small_upload_gets_only_bounds_that_cover_its_data_risk_and_limits_m_d():
    result = certify(rows=observed(40))
    assert (result["m_d"], result["labels_spent"]) == (30, 30)
    assert list(result["bounds"]) == ["capped", "held_out"]
    assert "too few" in result["not_offered"]["sobolev"]
    assert all(bound["share_of_risk_above_caps"] < 0.01 for bound in result["bounds"].values())
    for settings, message in [(BASE.replace(m_d=31), "from 2 to 30"), (FRESH, "have been looked at")]:
        with pytest.raises(InputError, match=message):
            certify(settings=settings, rows=observed(40))


def test_a_constant_that_is_exceeded_raises_a_warning(monkeypatch):
    records = computing(TINY).records
    recheck = records.recheck
    monkeypatch.setattr(records, "recheck", lambda *at: recheck(*at).replace(variance=3 * recheck(*at).variance))
    certificate = build.certify(records, BASE)
    for name, expected in {"sobolev": ["a constant was exceeded"], "capped": [], "held_out": []}.items():
        assert [caveat.tag for caveat in caveats(certificate, certificate.results[name]) if caveat.warning] == expected


def test_a_fresh_split_that_is_not_in_the_ledger_is_no_certificate():
    with pytest.raises(InputError, match="not in the ledger"):
        build.certify(bundled().records, FRESH)


def test_only_a_partial_certificate_leaves_out_what_is_not_measured(monkeypatch):
    def missing(*_):
        raise MissingError

    monkeypatch.setattr(records := bundled().records, "noiseless", missing)
    certificate = build.certify(records, Settings(), partial=True)
    assert certificate.unmeasured == ["held_out"] and np.isfinite(certificate.headline.value)
    for settings, partial in [(Settings(), False), (Settings(bound="held_out"), True)]:
        with pytest.raises(MissingError):
            build.certify(records, settings, partial=partial)
