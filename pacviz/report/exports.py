"""What a visitor can take home: the current view as one HTML file that opens offline."""

import contextlib
import html
import importlib.util
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import get_args

from pacviz.bounds.capped import CAPPED
from pacviz.bounds.gradient import POINCARE, SOBOLEV
from pacviz.certificate.caveats import attempts_sentence, headline_caveats
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims import Claim, other_claims, risk
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import Knob, steps_of, what_if
from pacviz.common.errors import MissingError
from pacviz.report import mathml, tables, wording
from pacviz.report.figures import bounds
from pacviz.report.figures.style import Chart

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


def claims_as_html(stated: Iterable[Claim]) -> str:
    """Each claim's sentence, with its conditions in a note below it."""
    return "".join(
        f'<p class="text">{emphasised(claim.sentence)}</p>'
        f'<p class="note">{tables.html_text(" ".join(claim.conditions))}</p>'
        for claim in stated
    )


def grounds(certificate: Certificate) -> str:
    """As HTML: what the headline bound rests on, every bound and loss, and the other claims."""
    bullets = "".join(f"<li>{tables.html_text(caveat.text)}</li>" for caveat in headline_caveats(certificate))
    every_bound = f'{tables.as_html(tables.bounds_table(certificate))}<p class="note">{wording.key(certificate)}</p>'
    every_loss = tables.as_html(tables.losses_table(certificate))
    return f"<ul>{bullets}</ul>{every_bound}{every_loss}{claims_as_html(other_claims(certificate))}"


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


def pairs(heading: str, values: Mapping[str, str]) -> str:
    """A section of a handout that lists named values."""
    table = tables.Table(["", "Value"], [list(pair) for pair in values.items()], words={0, 1})
    return f"<h2>{heading}</h2>{tables.as_html(table)}"


def _about(certificate: Certificate) -> str:
    remarks = [
        *certificate.warnings,
        wording.no_gradient_bounds(certificate),
        wording.against_baseline(certificate),
        wording.provenance(certificate),
    ]
    return (
        f"<h2>The {certificate.headline.bound.label} bound, and what it rests on</h2>"
        f"<p>{emphasised(risk.sentence(certificate))} {wording.standing(certificate)}</p>"
        f'{mathml.block(wording.formula(certificate))}<p class="note">{wording.symbols(certificate)}</p>'
        f"{grounds(certificate)}{''.join(f'<p>{tables.html_text(remark)}</p>' for remark in remarks if remark)}"
        f"<h2>Where each loss is sampled</h2>{tables.as_html(tables.regions_table(certificate))}"
        f"{pairs('Settings', wording.settings_of(certificate))}"
    )


def certified_elsewhere(certified: Certificate) -> str:
    """The warning that opens a handout of the usual split, once the same settings have been certified."""
    words = (
        f"This handout shows the usual split. On a fresh split, the same settings gave a {certified.headline.standing} "
        f"{certified.headline.bound.label} bound of {wording.quoted(certified.headline)}. "
        f"{attempts_sentence(certified.attempts)}"
    )
    return f'<p class="warning">{tables.html_text(words)}</p>'


def handout(title: str, shown: list[Chart | str], records: Records, certificate: Certificate | None) -> str:
    """One HTML file that holds a page, and for a run its bounds, their conditions and its settings.

    Args:
        shown: The page as it was drawn: its charts, and its sentences and tables as HTML.
        certificate: What the page is about, if it is about a run.
    """
    if certificate:
        title = f"{title}: {certificate.problem.title}"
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
