"""Rewrites the generated part of docs/paper.md from paper_seeds.json: python benchmarks/paper_tables.py"""

from common import ROOT

from pacviz.report import paper, seeds

if __name__ == "__main__":
    page = ROOT / "docs" / "paper.md"
    head = page.read_text(encoding="utf-8").partition(paper.GENERATED_FROM_HERE)[0]
    page.write_text(head + paper.as_document(seeds.ours()), encoding="utf-8")
