"""Rewrites the generated part of docs/paper.md from the bundled runs: python benchmarks/paper_tables.py"""

from common import ROOT, bundled

from pacviz.report import paper

if __name__ == "__main__":
    page = ROOT / "docs" / "paper.md"
    head = page.read_text(encoding="utf-8").partition(paper.GENERATED_FROM_HERE)[0]
    page.write_text(head + paper.as_document(bundled), encoding="utf-8")
