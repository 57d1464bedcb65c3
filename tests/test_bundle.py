"""The bundled runs are what the current code asks for, and they support what the docs and lessons say of them."""

import pytest

from pacviz import bundle
from pacviz.report.paper import as_document
from pacviz.pipeline import paper
from pacviz.pipeline.caveats import caveats
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.run import Run
from pacviz.problems.reader import BENCHMARKS
from pacviz.settings import Settings
from pacviz.store import BUNDLED, Store
from tests.conftest import ROOT, bundled

problems = pytest.mark.parametrize("problem", BENCHMARKS)


def test_the_bundle_is_complete_and_holds_nothing_else():
    """If this fails after a change to a stage or a preset, run `make bundle`."""
    used = set()
    for _, experiment, work in bundle.parts():
        work(run := Run(experiment, Store()))
        used |= run.keys_used
    assert used == {path.stem for path in BUNDLED.iterdir()}
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= bundle.SIZE_LIMIT


@problems
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_every_bound_lies_above_its_test_risk_and_the_solution_bound_above_the_error(problem, preset):
    run = bundled(problem, preset)
    for sigma in run.recipe.ladder[::2]:
        for m_d, constants in [(2, "calibrated"), (300, "calibrated"), (30_000, "calibrated")]:
            certificate = Certificate(run, Settings(sigma=sigma, m_d=m_d, constants=constants))
            assert all(result.value > result.test_risk for result in certificate.results.values())
        assert certificate.solution_bound.value > certificate.solution_bound.measured


def test_where_borrowed_constants_fail_it_is_said_and_capped_still_holds():
    certificate = Certificate(bundled("reaction", "paper"), Settings(sigma=1e-5, m_d=2, constants="borrowed"))
    assert certificate.results["sobolev"].tightness < 1 < certificate.results["capped"].tightness
    assert "below the test risk" in [caveat.tag for caveat in caveats(certificate, "sobolev") if caveat.warning]


@problems
def test_the_papers_result_is_reproduced(problem):
    run = bundled(problem, "paper")
    ours = {
        name: paper.cell(run, name, 30_000).value for name in ("sobolev", "union_sobolev", "poincare", "union_poincare")
    }
    row = next(
        r for r in paper.published("bounds") if (r["table"], r["problem"], r["bound"]) == ("3", problem, "sobolev")
    )
    assert ours["sobolev"] <= 2 * float(row["bound_at_posterior"])
    assert ours["sobolev"] < ours["union_sobolev"] and ours["poincare"] < ours["union_poincare"]


def test_the_short_schedule_reaches_the_papers_within_two_percent():
    short = bundled("reaction", "paper")
    full = Run(short.experiment.replace(schedule="paper"), Store())
    assert paper.cell(short, "sobolev", 30_000).value == pytest.approx(
        paper.cell(full, "sobolev", 30_000).value, rel=0.02
    )


def test_the_docs_hold_the_bundles_figures():
    """If this fails, run benchmarks/paper_tables.py."""
    document = as_document(lambda experiment: Run(experiment, Store()))
    assert (ROOT / "docs" / "paper.md").read_text(encoding="utf-8").endswith(document)
