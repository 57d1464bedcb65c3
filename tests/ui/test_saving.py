"""What the Save menu's files say."""

import pytest

from tests.ui.conftest import saved_files, visit


@pytest.mark.slow
def test_saved_files_lead_with_the_verdict(monkeypatch):
    files = saved_files(visit("gradients", problem="Wave"), monkeypatch)
    body = files["pacviz-handout.html"]().partition("</h1>")[2]
    assert body.startswith('<p class="verdict">The solution is <b>accurate</b>')
    assert "is not certified" in body.partition("</p>")[0]
    assert r"\paragraph{Result.} The solution is accurate" in files["pacviz-bounds.tex"]()


@pytest.mark.slow
@pytest.mark.parametrize("revealed", [False, True])
def test_a_lessons_handout_has_its_answer_only_after_reveal(monkeypatch, revealed):
    app = visit(lesson="promise", **({"revealed": "true"} if revealed else {}))
    page = saved_files(app, monkeypatch)["pacviz-handout.html"]().partition("<script>")[0].partition("</h1>")[2]
    assert page.count('class="question"') == 1
    assert [part in page for part in ('class="revealed"', 'class="chart"', "With probability")] == [revealed] * 3
