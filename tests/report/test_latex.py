import os
import re
import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pacviz.certificate.build import certify
from pacviz.certificate.claims import coefficients
from pacviz.common import formatting as fmt
from pacviz.problems import typeset
from pacviz.problems.reader import problem_source, read_problem
from pacviz.report import latex, wording
from pacviz.runs.startup import open_workspace
from pacviz.settings import Settings
from tests.conftest import bundled
from tests.report.test_exports import certificate, records


def compiled(folder, body, alone=False):
    """pdflatex's log, for the body of an article or for a file that is compiled `alone`."""
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("PACVIZ_REQUIRE_LATEX") else pytest.skip)("pdflatex is not on the PATH")
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (folder / "paper.tex").write_text(body if alone else source, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-800:]
    return (folder / "paper.log").read_text(encoding="latin-1")


def test_the_table_has_every_bound_and_an_inert_title():
    table = latex.table(certificate())
    assert r"100\% \textbackslash{}input\{a\} \& \$\_\allowbreak{} $\nu$ (beta = 4)" in table
    rows = [line.replace(r"{\times}", r" \times ") for line in table.splitlines() if line.endswith(r"\\")][1:]
    assert [row.split(" & ")[1] for row in rows] == [
        f"${fmt.bound(r.value, 'latex')}$" for r in certificate().results.values()
    ]
    assert rows[-1].startswith("    Held-out") and "no weight noise" in table


def test_the_caption_carries_a_doubt_about_the_problem():
    table = latex.table(replace(certificate(), doubts=["Add u(1, t) = …"]))
    assert r"Warning: Add u(1, t) = \ldots{}" in table


def test_the_caption_counts_the_attempts():
    fresh = replace(certificate(), chosen=Settings(fresh=True), attempts=[SimpleNamespace(delta=0.05)] * 3)
    assert "3 attempts" in latex.table(fresh) and r"85\%" in latex.table(fresh)
    assert "attempt" not in latex.table(certificate())


def test_symbols_keep_their_meaning():
    assert latex.text("∂u₀² é µ 波") == (
        r"$\partial$u\textsubscript{0}\textsuperscript{2} \'{e} $\mu$ [U+6CE2]\allowbreak{}"
    )


def test_any_character_compiles(tmp_path):
    codes = [*range(0x500), *range(0x1D00, 0x2300), *range(0x1D400, 0x1D800, 7), 0x6CE2, 0xFB01, 0x1F30A]
    words = ["".join(map(chr, codes[start : start + 16])) for start in range(0, len(codes), 16)]
    body = "".join(rf"\begin{{table}}\caption{{{latex.text(word)}}}\end{{table}}\clearpage" + "\n" for word in words)
    assert re.findall("Missing character.*", compiled(tmp_path, body)) == []


def test_tables_fit_an_article(tmp_path):
    workspace, far = open_workspace(), {"sigma": 0.01, "delta": 1e-6, "threshold_factor": 1000, "cap": 0.03}
    shown = [certify(workspace.open(run.id).records, Settings.checked(far)) for run in workspace.library.everything()]
    shown += [certificate(), certify(records(), Settings.checked(far | {"m_d": 2}))]
    tables = [*map(latex.table, shown), *map(latex.weighted_table, shown[-3:])]
    assert re.findall("Overfull.*", compiled(tmp_path, r"\clearpage".join(tables))) == []


def test_a_document_compiles_alone_and_within_a_paper(tmp_path):
    document = latex.document(certificate())
    assert "Overfull" not in compiled(tmp_path, document, alone=True)
    (tmp_path / "result.tex").write_text(document, encoding="ascii")
    assert "and it goes on" in compiled(tmp_path, r"\input{result}\typeout{and it goes on}")


def test_a_document_gives_an_unknown_with_what_its_error_means():
    records = bundled("growth").records
    shown = certify(records, records.setup.default_settings)
    document = latex.document(shown)
    result, methods = (line for line in document.splitlines() if re.match(r"\\paragraph{(Result|Methods)", line))
    (claim,) = coefficients.claims(shown, "page")
    assert latex.text(claim.plain_sentence) in result and latex.text(claim.conditions[0]) in result
    assert r"$\kappa$ unknown in [2, 8]" in methods and "rate: bounds" in document
    assert not set(result.split(". ")) & set(methods.split(". "))
    assert r"$u_{t} = \kappa" in document


def test_any_equation_is_typeset_with_no_package(tmp_path):
    text = "ü_t = where(x < 0.5 and not t > 1, erf(x), 波)*ü_xx"
    source = f'fields = ["ü"]\n[domain]\nx = [0, 1]\nt = [0, 2]\n[parameters]\n"波" = 1\n[equations]\np = "{text}"'
    formula = latex.formula(typeset.latex(read_problem(source).equations[0]))
    assert "array" in formula and "Missing character" not in compiled(tmp_path, formula)


def test_powers_of_ten_are_set_as_mathematics():
    assert latex.text("1.5 × 10⁻¹², 10⁵, 3 × 24, m_d") == r"$1.5{\times}10^{-12}$, $10^{5}$, 3 $\times$ 24, $m_d$"


def test_exports_define_the_functions_that_equations_name(tmp_path):
    source = problem_source("wave").replace("[equations]", '[functions]\nlift_1 = "2*sin(x)"\n[equations]')
    shown = replace(certificate(), problem=read_problem(source.replace("= 4*u_xx", "= 4*u_xx + lift_1")))
    document = latex.document(shown)
    assert re.search(r"\\item\[where\] \$.*lift.* = 2.*sin", document) and compiled(tmp_path, document, alone=True)
    assert wording.settings_of(shown)["lift_1(x)"] == "2*sin(x)"
