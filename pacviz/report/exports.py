"""What a visitor can take home: the current view, or a run's result, as one HTML file that opens offline."""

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
from pacviz.certificate.claims import other_claims
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import Knob, steps_of, what_if
from pacviz.common.errors import MissingError
from pacviz.report import mathml, methods, player, tables, wording
from pacviz.report.figures import bounds, coefficients, solution
from pacviz.report.figures.fields import fields_of
from pacviz.report.figures.style import Chart

_FIGURES = Path(bounds.__file__).parent
CHART_SCRIPT = "\n".join(path.read_text(encoding="utf-8") for path in sorted(_FIGURES.glob("scripts/*.js")))
CHART_STYLE = (_FIGURES / "chart.css").read_text(encoding="utf-8")
_OF_NOISY_BOUNDS = ("σ", "thresholds", "constants", "posterior")  # settings that no other bound has
_AGAINST_TRUE_VALUES = (
    "The exact solution has the unknowns' true values, so the pictured error includes that of their estimates. "
    "The error above is against the solution at the fitted values."
)
_PAGE_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #22262e; background: white }
/* As wide as a printed page, since charts are not drawn again for print. */
body { max-width: 42rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; line-height: 1.2 }
h2, h3 { break-after: avoid }
h3 { font-size: 1rem; margin-bottom: 0 }
p.verdict { font-size: 1.15rem }
.pictures { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: 0 1.5rem }
.pictures > .chart { min-width: 0; margin: 0.6rem 0 }
.figures table { font-size: 0.85rem }
@page { margin: 15mm }
@media print {
  body { font-size: 14px; margin: 0 auto; padding: 0 }
  body > .player { position: static }
  .chart-head span, .chart-action, .player button, .player input { display: none }
}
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


def _bullets(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{tables.html_text(item)}</li>' for item in items)}</ul>"


def grounds(certificate: Certificate) -> str:
    """As HTML: what the headline bound rests on, every bound and loss, and the other claims."""
    bullets = _bullets(caveat.text for caveat in headline_caveats(certificate))
    every_bound = f'{tables.as_html(tables.bounds_table(certificate))}<p class="note">{wording.key(certificate)}</p>'
    every_loss = tables.as_html(tables.losses_table(certificate))
    others = "".join(
        f'<p class="text">{emphasised(claim.sentence)}</p>{_paragraph(" ".join(claim.conditions), "note")}'
        for claim in other_claims(certificate)
    )
    return f"{bullets}{every_bound}{every_loss}{others}"


def _what_if_charts(records: Records, certificate: Certificate) -> list[Chart]:
    wanted = dict.fromkeys([certificate.headline.bound, CAPPED, SOBOLEV, POINCARE])
    shown = [bound for bound in wanted if bound.name in certificate.results]
    is_noisy = any(certificate.results[bound.name].noisy for bound in shown)
    charts = []
    for knob in get_args(Knob):
        if (knob == "threshold_factor" and SOBOLEV not in shown) or (knob == "sigma" and not is_noisy):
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


def _paragraph(words: str, kind: str = "text") -> str:
    return f'<p class="{kind}">{tables.html_text(words)}</p>' if words else ""


def _verdict(certificate: Certificate) -> str:
    return f'<p class="verdict">{emphasised(methods.verdict(certificate))}</p>'


def _methods(certificate: Certificate) -> str:
    """The methods paragraph, every claim, and the equations' figures."""
    return (
        f"<h2>Methods</h2>{_paragraph(methods.paragraph(certificate))}"
        f"<h2>Results</h2>{_paragraph(methods.results(certificate))}"
        f"<h2>Where each loss is sampled</h2>{tables.as_html(tables.regions_table(certificate))}"
        f"<h2>Residuals</h2>{tables.as_html(tables.residuals_table(certificate))}{_paragraph(tables.RESIDUALS, 'note')}"
    )


def _every_bound(certificate: Certificate) -> str:
    """The table of bounds. Its last column, on what each rests on, would not fit a printed page and goes below it."""
    table = tables.bounds_table(certificate)
    figures = tables.Table(table.headings[:-1], [row[:-1] for row in table.rows])
    terms = tables.Table([table.headings[0], table.headings[-1]], [[row[0], row[-1]] for row in table.rows], words={1})
    return tables.as_html(figures) + tables.as_html(terms)


def _about(certificate: Certificate) -> str:
    """The bounds on the risk, what each claim rests on, and the settings."""
    remarks = [wording.key(certificate), wording.no_gradient_bounds(certificate), wording.against_baseline(certificate)]
    settings = wording.settings_of(certificate)
    if any(result.noisy for result in certificate.results.values()):
        remarks.append(wording.provenance(certificate))
    else:
        settings = {name: value for name, value in settings.items() if name not in _OF_NOISY_BOUNDS}
    conditions = "".join(
        f"<h3>{tables.html_text(heading)}</h3>{_bullets(items)}"
        for heading, items in methods.conditions(certificate).items()
    )
    return (
        f"<h2>The {certificate.headline.bound.label} bound on the risk</h2>"
        f'{mathml.block(wording.formula(certificate))}<p class="note">{wording.symbols(certificate)}</p>'
        f"{_every_bound(certificate)}{_paragraph(' '.join(filter(None, remarks)), 'note')}"
        f"<h2>What each claim rests on</h2>{conditions}{pairs('Settings', settings)}"
    )


def certified_elsewhere(certified: Certificate) -> str:
    """The warning that opens a handout of the usual split, once the same settings have been certified."""
    words = (
        f"This handout shows the usual split. On a fresh split, the same settings gave a {certified.headline.standing} "
        f"{certified.headline.bound.label} bound of {wording.quoted(certified.headline)}. "
        f"{attempts_sentence(certified.attempts)}"
    )
    return f'<p class="warning">{tables.html_text(words)}</p>'


def _warnings(certificate: Certificate) -> str:
    return "".join(_paragraph(warning, "warning") for warning in methods.warnings(certificate))


def handout(title: str, shown: list[Chart | str], records: Records, certificate: Certificate | None) -> str:
    """One HTML file that holds a page, and for a run its verdict, its claims, their conditions and its settings.

    Args:
        shown: The page as it was drawn: its charts, and its sentences and tables as HTML.
        certificate: What the page is about, if it is about a run.
    """
    if not certificate:
        return _page(title, shown)
    certificate = methods.without_noisy_copies(certificate)
    what_if_charts: list[Chart | str] = ["<h2>What if</h2>", *_what_if_charts(records, certificate)]
    ending = [_methods(certificate), _warnings(certificate), _about(certificate)]
    return _page(f"{title}: {certificate.problem.title}", [_verdict(certificate), *shown, *what_if_charts, *ending])


def _pictures(records: Records, certificate: Certificate) -> list[Chart | str]:
    """Each field with its error, each equation's residual and any unknowns, for the network without noise."""
    problem = certificate.problem

    def charts(field: int, equation: int, *wanted: str) -> list[Chart]:
        fields = fields_of(records, certificate, field, equation)
        drawn = solution.charts(fields, certificate.settings.model_copy(update={"sigma": 0.0}))  # so with no spread
        figure, reading = drawn["predicted"]  # Its only shape is the line of a slice, which is not shown here.
        drawn["predicted"] = Chart(figure | {"layout": figure["layout"] | {"shapes": []}}, reading)
        return [drawn[key] for key in wanted if key in drawn]

    found: list[Chart | str] = [*coefficients.fits(certificate)]
    for field in range(len(problem.fields)):
        found += [chart for chart in charts(field, 0, "predicted", "error", "estimated_error") if chart not in found]
    for equation in range(sum(each.interior for each in problem.equations)):
        found += charts(0, equation, "residual")
    if certificate.evidence.fit:
        found += [coefficients.Posterior(certificate).close(k) for k in range(len(problem.unknowns))]
    has_slices = len(problem.coordinates) > 2
    bar = player.markup(fields_of(records, certificate), 0.5, {"": 0.5}) if has_slices else ""
    note = _paragraph(_AGAINST_TRUE_VALUES if problem.unknowns and problem.solution else "", "note")
    return ["<h2>The network, without weight noise</h2>", note, bar, '<div class="pictures">', *found, "</div>"]


def for_a_paper(records: Records, certificate: Certificate) -> str:
    """One HTML file with a run's verdict, pictures, methods paragraph and tables, laid out for print."""
    certificate = methods.without_noisy_copies(certificate)
    shown = [_verdict(certificate), _warnings(certificate), *_pictures(records, certificate), _methods(certificate)]
    if len(certificate.results) > 1:
        shown.append(Chart(bounds.overview(certificate), wording.key(certificate, dagger=True)))
    return _page(certificate.problem.title, [*shown, _about(certificate)])


def _page(title: str, shown: list[Chart | str]) -> str:
    body = "\n".join('<div class="chart"></div>' if isinstance(item, Chart) else item for item in shown)
    charts = json.dumps([item for item in shown if isinstance(item, Chart)]).replace("<", r"\u003c")
    plotly = (plotly_folder() / "plotly.min.js").read_text(encoding="utf-8")
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{html.escape(title)}</title><style>{CHART_STYLE}{_PAGE_STYLE}</style>"
        f"<h1>{html.escape(title)}</h1>{body}<script>{plotly}</script><script>{CHART_SCRIPT}\nconst charts = "
        f"{charts};\n"
        'document.querySelectorAll(".chart").forEach((host, k) => drawChart(host, ...charts[k]));</script></html>\n'
    )
