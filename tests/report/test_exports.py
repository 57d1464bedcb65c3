import re
import unicodedata
from xml.etree import ElementTree

import pytest

from pacviz.certificate.build import certify
from pacviz.certificate.choices import bounds_on_offer
from pacviz.experiments.setup import Setup
from pacviz.problems.reader import problem_source
from pacviz.report import exports, mathml, wording
from pacviz.report.figures import solution
from pacviz.report.figures.fields import fields_of
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment, Settings
from tests.conftest import bundled

TITLE = r"</script><img src=x> 100% \input{a} & $_ ν"


def records():
    experiment = Experiment(source=problem_source("wave").replace('"1D-Wave"', f"'{TITLE}'"))
    return open_workspace().find(Setup.of(experiment), Settings()).records


def certificate():
    return certify(records(), Settings())


def test_the_handout_has_an_inert_title_and_loads_nothing():
    page = exports.handout("Overview", [], records(), certificate())
    markup = re.sub(r"<script>.*?</script>", "", page, flags=re.DOTALL)
    assert "&lt;/script&gt;&lt;img" in markup and not re.search(r"<(img|link|script)", markup)
    assert markup.count('class="chart"') == 4 and "capped risk" in markup
    assert mathml.block(wording.formula(certificate())) in markup


@pytest.mark.parametrize("settings", [{}, {"m_d": 2, "sigma": 0.01}])
@pytest.mark.parametrize("problem", ["wave", "growth"])
def test_every_formula_becomes_mathml_with_all_its_digits(problem, settings):
    run = bundled(problem).records
    for name in bounds_on_offer(run.setup):
        formula = wording.formula(certify(run, Settings.checked({"bound": name, **settings})))
        text = unicodedata.normalize("NFKC", "".join(ElementTree.fromstring(mathml.block(formula)).itertext()))
        assert re.findall(r"\d", text) == re.findall(r"\d", formula.replace("[4pt]", "")) and "\\" not in text


def test_an_export_leaves_the_apps_charts_as_they_were():
    run = bundled("wave").records
    shown = certify(run, Settings())
    exports.for_a_paper(run, shown)
    assert solution.charts(fields_of(run, shown), shown.settings)["predicted"].figure["layout"]["shapes"]
