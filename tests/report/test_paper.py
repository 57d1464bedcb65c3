"""The paper's tables, and the file of figures behind them."""

import json
from itertools import permutations

import pytest

from benchmarks import paper_seeds, paper_tables
from pacviz.report import paper, seeds
from pacviz.report.seeds import where
from pacviz.runs.startup import open_workspace
from tests.conftest import reading
from tests.helpers import close


@pytest.fixture
def as_published():
    """Five seeds that each have the published bound, and no caveat."""
    cells = [
        cell.replace(value=float(row["bound_at_posterior"]), as_printed=None, says_nothing=False, exceeded=None)
        for row in seeds.published("bounds")
        for cell in seeds.ours().beside(row)
    ]
    return seeds.ours().replace(cells=cells)


def with_wave_sobolev(figures, m_d, **by_seed):
    """With these fields of wave's Sobolev cells changed, each to a list of a value for every seed."""
    chosen = where(figures.cells, problem="wave", bound="sobolev", m_d=m_d)
    changed = [cell.replace(**{name: values[cell.seed] for name, values in by_seed.items()}) for cell in chosen]
    return figures.replace(cells=[cell for cell in figures.cells if cell not in chosen] + changed)


def floats_and_the_rest(figures):
    floats = []
    rest = json.loads(paper_seeds.as_text(figures), parse_float=lambda text: floats.append(float(text)))
    return floats, rest


def test_the_file_holds_the_bundles_figures():
    """If this fails, run benchmarks/paper_seeds.py."""
    workspace = open_workspace()
    gathered = paper_seeds.gather(lambda experiment: reading(experiment, workspace=workspace).records, seeds.ours())
    floats, rest = floats_and_the_rest(gathered)
    expected_floats, expected_rest = floats_and_the_rest(seeds.ours())
    assert rest == expected_rest
    assert floats == close(expected_floats, 1e-5)


def test_every_published_bound_has_the_five_seeds_that_the_text_speaks_of():
    for row in seeds.published("bounds"):
        assert [cell.seed for cell in seeds.ours().beside(row)] == [0, 1, 2, 3, 4]


def test_the_docs_hold_the_files_figures():
    """If this fails, run benchmarks/paper_tables.py."""
    assert paper_tables.generated(seeds.ours()) in paper_tables.PAGE.read_text(encoding="utf-8")


def test_each_entry_of_a_table_is_one_figure_under_its_own_heading(as_published):
    figures = with_wave_sobolev(
        as_published,
        30_000,
        value=[1, 2, 3, 4, 5],
        test_risk=[2, 2, 2, 2, 2],
        at_prior=[4, 4, 4, 4, 9],
        kl=[0, 0, 0, 0, 35],
        says_nothing=[False, False, False, True, True],
        exceeded=[None, 1.5, None, None, None],
    )
    table = paper.table(figures, 3)
    columns = {heading: (theirs, ours) for heading, theirs, ours in zip(table.headings, *table.rows[:2], strict=True)}
    assert columns == {
        "": ("published", "ours"),
        "U(ρ)": ("0.676", "3"),
        "Spread": ("22%", "53%"),
        "÷ test risk": ("1.61×", "1.5×"),
        "Test risk": ("0.422", "2"),
        "U(π)": ("0.706", "5"),
        "KL": ("3.2", "7"),
        "Spending 2δ": ("–", "–"),
        "Says nothing": ("", "2 of 5"),
        "Constant exceeded": ("", "1 of 5"),
    }
    assert "**3** on wave (published 0.676)" in paper.main_result(figures)
    assert paper.main_caveats(figures).endswith(
        "constants. On wave, ours says nothing in 2 of 5 seeds. On wave, a constant was exceeded in 1 of 5 seeds."
    )
    assert "reached 150% of its constant" in paper.footnote(figures, 3)
    assert "With 30,000 observations, ours spend 10,000 more labels" in paper.footnote(figures, 3)
    assert "labels" not in paper.footnote(figures, 4)


def test_table_2_gives_each_rule_its_row():
    constants = [
        row.replace(threshold=1 + row.seed, c_sobolev=5, c_poincare=4, exceeded=row.seed == 2)
        if row.rule == "gap"
        else row.replace(threshold=9, c_sobolev=8, c_poincare=7, exceeded=False)
        for row in seeds.ours().constants
    ]
    assert paper.table(seeds.ours().replace(constants=constants), 2).rows[3:6] == [
        ["wave, p", "published", "4,400", "0.02", "0.2", ""],
        ["", "ours", "3", "5", "4", "1 of 5"],
        ["", "ours, by the paper's rule", "9", "8", "7", ""],
    ]


def test_table_6_sums_each_network_and_takes_the_baseline_of_the_papers_length():
    def risk(network):
        if network.preset == "fast":
            return 5 if network.baseline_steps else 4
        return {None: 1, 60_000: 2, 20_000: 3}[network.baseline_steps]

    risks = [each.replace(by_loss=dict.fromkeys(each.by_loss, risk(each))) for each in seeds.ours().risks]
    assert paper.table(seeds.ours().replace(risks=risks), 6).rows[22:24] == [
        ["reaction, total", "posterior", "4.06 × 10⁻³", "4", "16"],
        ["", "baseline", "1.63 × 10⁻³", "8", "20"],
    ]


def test_the_pairs_that_our_means_reverse_are_those_that_the_docs_name():
    reversed_pairs = {
        (first["problem"], first["m_d"], first["bound"], second["bound"])
        for first, second in permutations(seeds.published("bounds"), 2)
        if (first["problem"], first["m_d"]) == (second["problem"], second["m_d"])
        and float(first["bound_at_posterior"]) < float(second["bound_at_posterior"])
        and seeds.mean(seeds.ours().beside(first), "value") > seeds.mean(seeds.ours().beside(second), "value")
    }
    assert reversed_pairs == {
        *((problem, "300", "sobolev", "union_sobolev") for problem in ("wave", "reaction", "convection")),
        ("wave", "2", "sobolev", "union_sobolev"),
        *((problem, "300", "poincare_weighted", "union_poincare") for problem in ("reaction", "convection")),
        ("wave", "2", "union_poincare", "poincare_weighted"),
    }
