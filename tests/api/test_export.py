"""`pacviz.export` and `certify --export`."""

import html
import json
import re

import pytest

import pacviz
from pacviz.common import formatting as fmt
from pacviz.report.latex_text import text
from tests.conftest import SMALL
from tests.helpers import TINY_SETTINGS, command, computed
from tests.own_networks import Applied

SCALED = '[domain]\nt = [0, 1]\n[equations]\np = "u_t = -u"\nic = "u(0) = 1000"\n'


def words(path):
    """What a reader of the HTML file sees, but for the charts."""
    markup = re.sub(r"<(script|style|title)>.*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"</?(b|sub|span)\b[^>]*>", "", markup).replace("<", " <")).split())


def test_both_files_lead_with_the_verdict_and_hold_every_condition(tmp_path):
    report = command("certify", "wave", "--delta", 0.01, "--export", tmp_path / "a.tex", "--json").json
    pacviz.export(json.loads(json.dumps(report)), str(tmp_path / "a.HTML"))
    source = (tmp_path / "a.tex").read_text(encoding="ascii")
    page = words(tmp_path / "a.HTML")
    assert source.partition(r"\paragraph")[2].startswith("{Result.} The solution is accurate")
    assert page.partition("</h1>")[2].startswith(' <p class="verdict">The solution is accurate')
    value = fmt.bound(report["bounds"]["capped"]["value"])
    stated = [f"With probability 99%, the network's capped risk is at most {value}.", "is not certified"]
    for sentence in [*stated, *report["bounds"]["capped"]["caveats"]]:
        assert text(sentence) in source and sentence in page


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.pdf", "End its name in .tex"),
        ("absent/a.tex", "No such file or directory"),
        ("folder.tex", "which is a folder"),
        ("mine.tex", "is not an unedited export"),
    ],
)
def test_a_bad_path_is_refused_before_anything_is_trained(tmp_path, name, message):
    (tmp_path / "folder.tex").mkdir()
    (tmp_path / "mine.tex").write_text("My thesis")
    with computed() as names:
        done = command("certify", "wave", "--seed", 7, "--export", tmp_path / name)
    assert (done.code, done.out, names) == (2, "", []) and message in done.err
    assert (tmp_path / "mine.tex").read_text() == "My thesis" and command("runs", "--json").json["runs"] == []


def test_only_an_unedited_export_of_the_same_run_is_replaced_unasked(tmp_path):
    path = tmp_path / "a.tex"
    pacviz.export(pacviz.certify("wave"), path)
    assert "Wrote" in command("certify", "wave", "--delta", 0.01, "--export", path).out
    assert r"probability 99\%" in path.read_text()
    assert command("certify", "reaction", "--export", path).code == 2
    path.write_text(path.read_text().replace("A physics", "Our physics"))
    with pytest.raises(pacviz.InputError, match="overwrite=True"):
        pacviz.export(pacviz.certify("wave"), path)
    assert "Our physics" in path.read_text()
    assert command("certify", "wave", "--export", path, "--overwrite").code == 0
    assert "Our physics" not in path.read_text()


@pytest.mark.slow
@pytest.mark.trains
def test_a_certificate_says_that_it_is_one_and_that_its_solution_is_inaccurate(tmp_path):
    pacviz.certify("reaction", settings=TINY_SETTINGS, fresh=True, export=tmp_path / "a.tex")
    (lead,) = (line for line in (tmp_path / "a.tex").read_text().splitlines() if "{Result.}" in line)
    assert "The solution is inaccurate" in lead and "bound on the risk is certified" in lead


@pytest.mark.slow
@pytest.mark.parametrize("quick", [False, True])
def test_a_users_network_is_given_as_it_is_and_in_its_own_units(tmp_path, quick):
    """For u = 1000 (1 − t), the residual is −1000 t: its mean square is 10⁶/3, which the bounds scale."""
    module = Applied(lambda t: 1000 * (1 - t))
    report = pacviz.certify(SCALED, network=module, quick=quick, settings={"sizes": SMALL.model_dump()})
    for suffix in ("tex", "html"):
        pacviz.export(report, tmp_path / f"a.{suffix}")
    source = (tmp_path / "a.tex").read_text()
    assert "Held-out" in source and not re.search(r"Sobolev|Capped &|\\sigma =|\$ = .*noise|osterior:", source)
    assert not re.search("Sobolev|σ =|Posterior|under the posterior", words(tmp_path / "a.html"))
    assert "Posterior spread" not in (tmp_path / "a.html").read_text(encoding="utf-8")
    (row,) = (line for line in source.splitlines() if line.startswith("    {}p &"))
    tested = float(re.search(r"& \$([\d.]+){\\times}10\^\{5\}", row)[1])
    assert report["losses"]["p"]["scale"] > 100 and tested == pytest.approx(10 / 3, rel=0.15)
    if not quick:
        low, high = report["residuals"]["p"]["risk"]
        assert low <= 1e6 / 3 <= high and text(f"{fmt.lower_bound(low)}") in row and text(fmt.bound(high)) in row
