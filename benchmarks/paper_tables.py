"""Rewrites the generated part of docs/paper.md from paper_seeds.json: python benchmarks/paper_tables.py"""

import textwrap
from pathlib import Path

from pacviz.bounds.registry import BOUNDS
from pacviz.common import formatting as fmt
from pacviz.report import paper, seeds
from pacviz.report.tables import Table, as_markdown

PAGE = Path(__file__).parents[1] / "docs" / "paper.md"
START = "<!-- Written by benchmarks/paper_tables.py -->\n"
END = "<!-- End of the written part -->\n"


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 120) + "\n"


def _short_table(ours: seeds.Figures, published_rows: list[seeds.PublishedRow]) -> str:
    """The main columns of the app's table, with a line for each bound."""
    rows = []
    for row in sorted(published_rows, key=lambda row: row["problem"], reverse=True):
        cells = ours.beside(row)
        their_bound = float(row["bound_at_posterior"])
        our_bound = seeds.mean(cells, "value")
        bounds = [fmt.bound(each, "plain") for each in (their_bound, our_bound)]
        ratios = [
            fmt.ratio(their_bound / float(row["test_risk"])),
            fmt.ratio(our_bound / seeds.mean(cells, "test_risk")),
        ]
        rows.append([row["problem"], BOUNDS[row["bound"]].label, *bounds, *ratios, *paper.caveat_counts(cells)])
    headings = ["Problem", "Bound", "Published", "Ours", "Published ratio", "Our ratio", *paper.CAVEAT_HEADINGS]
    return as_markdown(Table(headings, rows))


def generated(ours: seeds.Figures) -> str:
    """The page from `START` to `END`."""
    blocks = [
        START,
        "## 30,000 observations: Table 3\n",
        _short_table(ours, paper.published_bounds(3)),
        _paragraph(f"A ratio is the mean bound over the mean test risk. {paper.about_caveats(ours.cells)}"),
        "## 300 observations: Tables 4 and 5\n",
        _short_table(ours, paper.published_bounds(5) + paper.published_bounds(4)),
        END,
    ]
    return "\n".join(blocks)


def rewrite(ours: seeds.Figures) -> None:
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(page.partition(START)[0] + generated(ours) + page.partition(END)[2], encoding="utf-8")


if __name__ == "__main__":
    rewrite(seeds.ours())
