"""The paper's tables. Nothing here depends on which seeds have been run, beyond the bundled seed 0."""

import json

import pytest

from benchmarks import paper_seeds
from pacviz.certificate.paper import BASELINE_STEPS
from pacviz.certificate.rechecks import Recheck
from pacviz.common.errors import MissingError
from pacviz.report import paper, ranking, seeds
from pacviz.report.seeds import Figures, where
from pacviz.runs.startup import open_workspace
from tests.conftest import ROOT, reading
from tests.helpers import close

ROWS = ("cells", "constants", "risks")


@pytest.fixture
def first():
    """What the bundle alone gives."""
    ours = seeds.ours()
    rows = {name: where(getattr(ours, name), seed=0) for name in ROWS}
    rows["risks"] = [each for each in rows["risks"] if each.baseline_steps != BASELINE_STEPS]
    return ours.replace(**rows)


def with_wave_seed(figures, seed, change):
    rows = {
        name: [each.replace(seed=seed) for each in where(getattr(figures, name), problem="wave", seed=0)]
        for name in ("cells", "constants")
    }
    rows["cells"] = [cell.replace(**change(cell)) for cell in rows["cells"]]
    return figures.replace(**{name: getattr(figures, name) + added for name, added in rows.items()})


def test_the_file_holds_the_bundles_figures_and_no_half_of_a_seed(first, monkeypatch):
    """If this fails, run benchmarks/paper_seeds.py --anew."""
    workspace, constants = open_workspace(), paper_seeds.paper.constants

    def unfinished(records, rule):
        if records.setup.experiment.problem == "convection" and rule == "gap":
            raise MissingError("Recheck")
        return constants(records, rule)

    def runs(experiment):
        return reading(experiment, workspace=workspace).records

    monkeypatch.setattr(paper_seeds, "SEEDS", range(2))
    nothing = seeds.ours().replace(cells=[], constants=[], risks=[])
    found = Figures.model_validate_json(paper_seeds.gather(runs, nothing).as_text())
    numbers = [[], []]
    skeletons = [
        json.loads(each.as_text(), parse_float=lambda text, kept=kept: kept.append(float(text)))
        for each, kept in zip((found, first), numbers, strict=True)
    ]
    assert skeletons[0] == skeletons[1] and numbers[0] == close(numbers[1], 1e-5)

    monkeypatch.setattr(paper_seeds.paper, "constants", unfinished)
    found = paper_seeds.gather(runs, nothing)
    assert not any(where(rows, problem="convection") for rows in (found.cells, found.constants))


def test_the_docs_hold_the_files_figures():
    """If this fails, run benchmarks/paper_tables.py."""
    assert (ROOT / "docs" / "paper.md").read_text(encoding="utf-8").endswith(paper.as_document(seeds.ours()))


def test_the_readme_repeats_table_3():
    readme, rows = (ROOT / "README.md").read_text(encoding="utf-8"), paper.table(seeds.ours(), 3).rows
    for theirs, ours in zip(rows[::8], rows[1::8], strict=True):
        assert f"| {theirs[2]} | {ours[2]} |" in readme


def test_one_seed_has_plain_figures_and_signs(first):
    rows = paper.table(first, 3).rows
    assert [row[2] for row in rows[1::8]] == ["0.562", "1.8 × 10⁻³", "0.0394 ⚠"]
    assert rows[0][:5] == ["Sobolev, wave", "published", "0.676 ± 22%", "1.61×", "0.422"]
    assert rows[1][:5] == ["", "ours", "0.562", "1.24×", "0.453"]
    assert paper.main_caveats(first) == "Ours on convection: a constant was exceeded."
    assert "d reaches 119% of its C_P and C_S at the posterior (seed 0). At m_d" in paper.footnote(first, 3)
    assert "10,000 more labels" in paper.footnote(first, 3) and "labels" not in paper.footnote(first, 4)
    assert paper.caption(first, 2) == "Published figures are one example. Ours are seed 0."


def test_table_2_gives_each_rule_its_column(first):
    threshold, sobolev, _ = paper.table(first, 2).rows[30:33]
    assert threshold == ["convection, d", "L", "400", "92", "0.43"]
    assert sobolev == ["", "C_S", "7 × 10⁻⁴", "1.1 × 10⁻⁵ ⚠", "6.1 × 10⁻⁴"]


def test_several_seeds_give_a_mean_a_deviation_and_the_count_of_each_sign(first):
    exceeded = Recheck(1.5, "p", "C_S", "on fresh probes")
    three = with_wave_seed(first, 1, lambda cell: {"value": 2 * cell.value, "says_nothing": True})
    three = with_wave_seed(three, 4, lambda cell: {"value": 6 * cell.value, "says_nothing": True, "exceeded": exceeded})
    assert paper.table(three, 1).rows[1][2] == "1.69 ± 88% ∅ 2/3 ⚠ 1/3"
    assert "wave: says nothing in 2 of 3 seeds; a constant was exceeded in 1 of 3" in paper.main_caveats(three)
    assert "from 0.562 to 3.37 on wave (median 1.13)" in paper.differences(three)[1]
    assert "gives 0.562, 1.8 × 10⁻³ and 0.0394 (a constant was exceeded)." in paper.differences(three)[1]
    assert "p reaches 150% of its C_S on fresh probes (seed 4)" in paper.footnote(three, 1)
    assert "A fraction" in paper.footnote(three, 3)
    assert "A fraction" not in paper.footnote(with_wave_seed(first, 1, lambda cell: {}), 3)
    assert paper.caption(three, 1).endswith("over 3 seeds.") and paper.caption(three, 6).endswith("are seed 0.")
    assert paper.caption(three, 3).endswith("over 3 seeds on wave, and seed 0 alone on reaction and convection.")


def test_only_a_baseline_of_the_papers_length_enters_table_6(first):
    assert {row[3] for row in paper.table(first, 6).rows[1::2]} == {paper.NOT_RUN}
    posterior = where(first.risks, problem="wave", preset="paper")[0]
    baseline = posterior.replace(baseline_steps=60_000, by_loss=dict.fromkeys(posterior.by_loss, 0.25))
    totals = paper.table(first.replace(risks=[*first.risks, baseline]), 6).rows[12:14]
    assert [row[:4] for row in totals] == [
        ["wave, total", "posterior", "0.422", "0.453"],
        ["", "baseline", "0.408", "1.5"],
    ]


def test_each_reversed_pair_is_given_its_cause(first):
    rows = {cause: pairs.rows for cause, pairs in ranking.by_cause(first).items()}
    assert ranking.count(first) == "The tables order 63 pairs of bounds, and our means reverse 9 of them."
    assert list(rows) == [ranking.SPLIT, ranking.ONE_ROOT, ranking.NOT_IN_THE_FORMULAS]
    assert ["convection, m_d = 300", "Weighted Poincaré", "Union Poincaré, by 25%"] in rows[ranking.SPLIT]
    assert ["wave, m_d = 2", "Sobolev", "Poincaré, by 1.9%"] in rows[ranking.ONE_ROOT]
    assert rows[ranking.NOT_IN_THE_FORMULAS] == [["wave, m_d = 2", "Union Poincaré", "Weighted Poincaré, by 3.5%"]]


def test_the_ranking_follows_the_means_and_counts_the_seeds(first):
    theirs = {(r["problem"], int(r["m_d"]), r["bound"]): r["bound_at_posterior"] for r in seeds.published("bounds")}
    cells = [cell.replace(value=theirs[cell.problem, cell.m_d, cell.bound], as_printed=None) for cell in first.cells]
    same = first.replace(cells=cells)
    assert "reverse none" in ranking.count(same) and not ranking.by_cause(same)
    two = with_wave_seed(
        same, 1, lambda cell: {"value": 0.716} if (cell.bound, cell.m_d) == ("sobolev", 30_000) else {}
    )
    assert {cause: pairs.rows for cause, pairs in ranking.by_cause(two).items()} == {
        ranking.CONSTANTS: [["wave, m_d = 30,000", "Sobolev", "Union Sobolev, by 2.3% (tighter in 1 of 2 seeds)"]]
    }


def test_seeds_and_baselines_that_are_in_the_file_need_no_cache():
    workspace = open_workspace()
    again = paper_seeds.gather(lambda experiment: reading(experiment, workspace=workspace).records, seeds.ours())
    for name in ("cells", "constants", "risks"):
        found, kept = ([(row.problem, row.seed) for row in getattr(each, name)] for each in (again, seeds.ours()))
        assert found == kept
