import re
from dataclasses import replace

from pacviz.certificate.build import certify
from pacviz.common import formatting as fmt
from pacviz.experiments.setup import Setup
from pacviz.problems.reader import problem_source
from pacviz.report import exports
from pacviz.runs.migration import open_workspace
from pacviz.settings import Experiment, Settings

TITLE = r"</script><img src=x> 100% \input{a} & $_ ν"


def records():
    experiment = Experiment(source=problem_source("wave").replace('"1D-Wave"', f"'{TITLE}'"))
    return open_workspace().find(Setup.of(experiment), Settings()).records


def certificate():
    return certify(records(), Settings())


def test_the_latex_table_has_every_bound_and_an_inert_title():
    table = exports.latex_table(certificate())
    assert r"100\% \textbackslash{}input\{a\} \& \$\_ $\nu$" in table
    rows = [line for line in table.splitlines() if line.endswith(r"\\")][1:]
    assert [row.split(" & ")[1] for row in rows] == [
        f"${fmt.bound(r.value, 'latex')}$" for r in certificate().results.values()
    ]
    assert rows[-1].startswith("    Held-out") and "no weight noise" in table
    assert table.isascii() and table.count("{") == table.count("}")


def test_the_handout_has_an_inert_title_and_loads_nothing():
    page = exports.handout("Overview", [], records(), certificate())
    markup = re.sub(r"<script>.*?</script>", "", page, flags=re.DOTALL)
    assert "&lt;/script&gt;&lt;img" in markup and not re.search(r"<(img|link|script)", markup)
    assert markup.count('class="chart"') == 4 and "capped risk" in markup


def test_the_latex_table_carries_a_doubt_about_the_problem():
    table = exports.latex_table(replace(certificate(), doubts=["Add u(1, t) = …"]))
    assert r"Warning: Add u(1, t) = \ldots{}" in table and table.isascii()
