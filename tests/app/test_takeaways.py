import csv
import io
import re

from pacviz import takeaways
from pacviz.common import escaping
from pacviz.common import formatting as fmt
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.run import Run
from pacviz.problems.reader import problem_source
from pacviz.settings import Experiment, Settings
from pacviz.store import Store

TITLE = r"</script><img src=x> 100% \input{a} & $_ ν"


def certificate():
    return Certificate(
        Run(Experiment(source=problem_source("wave").replace('"1D-Wave"', f"'{TITLE}'")), Store()), Settings()
    )


def test_the_latex_table_has_every_bound_and_an_inert_title():
    table = takeaways.latex_table(certificate())
    assert r"100\% \textbackslash{}input\{a\} \& \$\_ $\nu$" in table
    rows = [line for line in table.splitlines() if line.endswith(r"\\")][1:]
    assert [row.split(" & ")[1] for row in rows] == [
        f"${fmt.bound(r.value, 'latex')}$" for r in certificate().results.values()
    ]
    assert table.isascii() and table.count("{") == table.count("}")


def test_the_handout_has_an_inert_title_and_loads_nothing():
    page = takeaways.handout("Overview", [], certificate())
    markup = re.sub(r"<script>.*?</script>", "", page, flags=re.DOTALL)
    assert "&lt;/script&gt;&lt;img" in markup and not re.search(r"<(img|link|script)", markup)
    assert markup.count('class="chart"') == 4 and "capped risk" in markup


def test_a_spreadsheet_runs_no_text():
    text = escaping.csv_text([{"=name": "=1+1", "number": -1.5, "plain": 'a,"b"'}])
    assert list(csv.reader(io.StringIO(text))) == [["'=name", "number", "plain"], ["'=1+1", "-1.5", 'a,"b"']]
