"""What a visitor can take home: the current view as one HTML file that opens offline."""

import contextlib
import html
import importlib.util
import json
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

from pacviz.bounds.capped import CAPPED
from pacviz.bounds.gradient import POINCARE, SOBOLEV
from pacviz.certificate.caveats import attempts_sentence, caveats
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims import Claim, other_claims, risk
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import Knob, steps_of, what_if
from pacviz.common.errors import MissingError
from pacviz.report import mathml, tables, wording
from pacviz.report.figures import bounds
from pacviz.report.figures.style import Chart
from pacviz.report.lessons import Lesson

_FIGURES = Path(bounds.__file__).parent
CHART_SCRIPT = "\n".join(path.read_text(encoding="utf-8") for path in sorted(_FIGURES.glob("scripts/*.js")))
CHART_STYLE = (_FIGURES / "chart.css").read_text(encoding="utf-8")
_PAGE_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #22262e; background: white }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
.chart, .figures { margin: 1.5rem 0; break-inside: avoid }
.figures:has(.continued) table { font-size: 0.8rem }
body > .player { position: sticky; top: 0; z-index: 1; padding: 0.5rem 0; background: white }
body > p.answer, body > p.note, body > p.text, body > p.warning { margin: 0.8rem 0 }
.formula { display: grid; grid-template-columns: auto auto; justify-content: safe center; align-items: baseline }
.formula { gap: 0.5rem 0; margin: 1rem 0; padding: 0.4rem 0; overflow-x: auto; break-inside: avoid }
.formula math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; font-size: 1.1rem }
.formula math { justify-self: start }
.formula math:nth-child(odd) { justify-self: end }
"""


def plotly_folder() -> Path:
    """Where the plotly package keeps plotly.min.js. The package itself is slow to import, and not needed."""
    spec = importlib.util.find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data"


def emphasised(sentence: str) -> str:
    """One of our sentences as HTML, with the text between ** in bold."""
    pieces = tables.html_text(sentence).split("**")
    return "".join(f"<b>{piece}</b>" if index % 2 else piece for index, piece in enumerate(pieces))


def claim_as_html(claim: Claim) -> str:
    """A claim's sentence, with its conditions in a note below it."""
    conditions = tables.html_text(" ".join(claim.conditions))
    return f'<p class="text">{emphasised(claim.sentence)}</p><p class="note">{conditions}</p>'


def _what_if_charts(records: Records, certificate: Certificate) -> list[Chart]:
    wanted = dict.fromkeys([certificate.headline.bound, CAPPED, SOBOLEV, POINCARE])
    shown = [bound for bound in wanted if bound.name not in certificate.not_offered]
    charts = []
    for knob in get_args(Knob):
        if knob == "threshold_factor" and SOBOLEV not in shown:
            continue
        with contextlib.suppress(MissingError):  # a run that is still being measured
            if steps_of(records.setup, knob):
                figure = bounds.what_if(what_if(records, certificate.chosen, knob, shown))
                charts.append(Chart(figure, "Point at a curve to read every bound there. Drag to zoom."))
    return charts


def _pairs(heading: str, pairs: Mapping[str, str]) -> str:
    return tables.as_html(tables.Table([heading, "Value"], [list(pair) for pair in pairs.items()], words={0, 1}))


def _about(certificate: Certificate) -> str:
    items = [caveat.text for caveat in caveats(certificate, certificate.headline)] + certificate.warnings
    items += filter(None, [wording.no_gradient_bounds(certificate)])
    others = "".join(claim_as_html(claim) for claim in other_claims(certificate))
    return (
        f"<h2>The bounds</h2><p>{emphasised(risk.sentence(certificate))} "
        f"{wording.standing(certificate)}</p>"
        f"{tables.as_html(tables.bounds_table(certificate))}"
        f"<p>{wording.key(certificate)} {tables.html_text(wording.against_baseline(certificate))}</p>"
        f"<h2>What the {certificate.headline.bound.label} bound rests on</h2><ul>"
        f"{''.join(f'<li>{tables.html_text(item)}</li>' for item in items)}</ul>"
        f"{others and '<h2>What else is claimed</h2>'}{others}"
        f"<h2>Where each loss is sampled</h2>{tables.as_html(tables.regions_table(certificate))}"
        f"<h2>Settings</h2>{_pairs('Setting', wording.settings_of(certificate))}"
        f"<p>{tables.html_text(wording.provenance(certificate))}</p>"
    )


def _with_formula(certificate: Certificate, shown: list[Chart | str]) -> list[Chart | str]:
    """The page, followed by the headline's formula unless the page has that already."""
    formula = mathml.block(wording.formula(certificate))
    symbols = tables.html_text(wording.symbols(certificate))
    explained = f'{formula}<p class="note">{symbols}</p>'
    if formula in shown:
        return [explained if item == formula else item for item in shown]
    return [*shown, f"<h2>The {certificate.headline.bound.label} bound's formula</h2>{explained}"]


def _certified_elsewhere(certified: Certificate) -> str:
    words = (
        f"This handout shows the usual split. On a fresh split, the same settings gave a {certified.headline.standing} "
        f"{certified.headline.bound.label} bound of {wording.quoted(certified.headline)}. "
        f"{attempts_sentence(certified.attempts)}"
    )
    return f'<p class="warning">{tables.html_text(words)}</p>'


def _with_question(lesson: Lesson, shown: list[Chart | str]) -> list[Chart | str]:
    """The page with the lesson's question first, since its card drops that once the answer is revealed."""
    question = tables.html_text(lesson.question)
    card = f'">{question}'.replace("\xa0", " ")  # the page's text has no-break spaces in its numbers
    rest = [item for item in shown if isinstance(item, Chart) or card not in item.replace("\xa0", " ")]
    return [f'<p class="text"><b>Question.</b> {question}</p>', *rest]


def handout(
    title: str,
    shown: list[Chart | str],
    records: Records,
    certificate: Certificate | None,
    *,
    inputs: Mapping[str, str] | None = None,
    lesson: Lesson | None = None,
    certified: Certificate | None = None,
) -> str:
    """One HTML file that holds a page, and for a run its bounds, their conditions and its settings.

    Args:
        shown: The page as it was drawn: its charts, and its sentences and tables as HTML.
        certificate: What the page is about, if it is about a run.
        inputs: The values of the page's own controls, by label.
        lesson: The lesson in progress.
        certified: The same settings' result on a fresh split, if they have been certified.
    """
    if lesson:
        title = lesson.title
        shown = _with_question(lesson, shown)
    if inputs:
        shown = [*shown, f"<h2>Inputs</h2>{_pairs('Control', inputs)}"]
    if certificate:
        title = f"{title} ({certificate.problem.title})" if lesson else f"{title}: {certificate.problem.title}"
        if certified and not certificate.chosen.fresh:
            shown = [_certified_elsewhere(certified), *shown]
        shown = _with_formula(certificate, shown)
        shown = [*shown, "<h2>What if</h2>", *_what_if_charts(records, certificate), _about(certificate)]
    body = "\n".join('<div class="chart"></div>' if isinstance(item, Chart) else item for item in shown)
    charts = json.dumps([item for item in shown if isinstance(item, Chart)]).replace("<", r"\u003c")
    plotly = (plotly_folder() / "plotly.min.js").read_text(encoding="utf-8")
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{html.escape(title)}</title><style>{CHART_STYLE}{_PAGE_STYLE}</style>"
        f"<h1>{html.escape(title)}</h1>{body}<script>{plotly}</script><script>{CHART_SCRIPT}\nconst charts = "
        f"{charts};\n"
        'document.querySelectorAll(".chart").forEach((host, k) => drawChart(host, ...charts[k]));</script></html>'
    )
