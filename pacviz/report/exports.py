"""What a visitor can take home: the bounds as LaTeX, and the current view as one HTML file that opens offline."""

import contextlib
import html
import importlib.util
import json
from itertools import groupby
from pathlib import Path
from typing import get_args

from pacviz.bounds.capped import CAPPED
from pacviz.bounds.gradient import POINCARE, SOBOLEV
from pacviz.certificate.caveats import caveats
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.certificate.result import Result
from pacviz.certificate.whatif import Knob, steps_of, what_if
from pacviz.common import escaping
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.report import tables, wording
from pacviz.report.figures import bounds
from pacviz.report.figures.style import Chart

CHART_SCRIPT, CHART_STYLE = (
    (Path(bounds.__file__).parent / name).read_text(encoding="utf-8") for name in ("chart.js", "chart.css")
)
_PAGE_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #22262e; background: white }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
.chart, .figures { margin: 1.5rem 0; break-inside: avoid }
body > .player { position: sticky; top: 0; z-index: 1; padding: 0.5rem 0; background: white }
body > p.answer, body > p.note, body > p.text, body > p.warning { margin: 0.8rem 0 }
"""


def plotly_folder() -> Path:
    """Where the plotly package keeps plotly.min.js. The package itself is slow to import, and not needed."""
    spec = importlib.util.find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data"


def emphasised(sentence: str) -> str:
    """One of our sentences as HTML."""
    pieces = tables.html_text(sentence).split("**")
    return "".join(f"<b>{piece}</b>" if index % 2 else piece for index, piece in enumerate(pieces))


def _latex_row(result: Result) -> str:
    numbers = [
        fmt.bound(result.value, "latex"),
        fmt.bound(result.value_at_prior, "latex"),
        fmt.number(result.test_risk, style="latex"),
        fmt.bound(result.tightness, "latex"),
        escaping.latex(fmt.percent(result.risk_above_caps)).replace(r"\textless{}", "<"),
    ]
    cells = [result.bound.label.replace("é", r"\'e"), *(f"${number}$" for number in numbers)]
    return "    " + " & ".join(cells).replace(r"\text{", r"\mathrm{") + r" \\"


def _caps(certificate: Certificate, result: Result) -> str:
    pairs = zip(certificate.losses, result.caps, strict=True)
    return ", ".join(f"{escaping.latex(loss)} ${fmt.number(cap, 2, style='latex')}$" for loss, cap in pairs)


def _caption(certificate: Certificate) -> str:
    at, experiment, settings = certificate.settings, certificate.experiment, wording.settings_of(certificate)
    labels = f", $m_d = {fmt.number(at.m_d, 7, style='latex')}$" if at.m_d else ", physics losses only"
    free = [result for result in certificate.results.values() if not result.bound.constant]
    noiseless = [result for result in free if not result.noisy]
    withheld = wording.no_gradient_bounds(certificate)
    sentences = [
        f"{escaping.latex(certificate.problem.title)}: bounds on the capped risk ({experiment.preset} network, seed "
        rf"{experiment.seed}, $\delta = {fmt.number(at.delta, style='latex')}$, "
        rf"$\sigma = {fmt.number(at.sigma, style='latex')}${labels}).",
        f"{' and '.join(result.bound.label for result in free)}: {free[0].standing}.",
        "A residual jumps, so no gradient bound applies."
        if withheld
        else "The others are also conditional on estimated constants.",
        f"Caps: {_caps(certificate, certificate.noisy_headline)}.",
        *(f"{each.bound.label} has no weight noise, and the caps {_caps(certificate, each)}." for each in noiseless),
    ]
    if not withheld:
        sentences.append(escaping.latex(f"Thresholds: {settings['thresholds']}; constants: {settings['constants']}."))
    sentences += [escaping.latex(f"Warning: {doubt}") for doubt in certificate.doubts]
    return " ".join(sentences)


def latex_table(certificate: Certificate) -> str:
    rows = []
    for _, members in groupby(certificate.results.values(), lambda result: result.bound.group):
        rows += [r"    \midrule", *map(_latex_row, members)]
    head = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{_caption(certificate)}}}",
    ]
    columns = r"    Bound & Value & At the prior & Test risk & Ratio & Above caps \\"
    table = [r"  \begin{tabular}{lrrrrr}", r"    \toprule", columns, *rows, r"    \bottomrule", r"  \end{tabular}"]
    return "\n".join([*head, *table, r"\end{table}", ""])


def _what_if_charts(records: Records, certificate: Certificate) -> list[Chart]:
    wanted = dict.fromkeys([certificate.headline.bound, CAPPED, SOBOLEV, POINCARE])
    charts, shown = [], [bound for bound in wanted if bound.name not in certificate.not_offered]
    for knob in get_args(Knob):
        if knob == "threshold_factor" and SOBOLEV not in shown:
            continue
        with contextlib.suppress(MissingError):  # a run that is still being measured
            if steps_of(records.setup, knob):
                figure = bounds.what_if(what_if(records, certificate.chosen, knob, shown))
                charts.append(Chart(figure, "Point at a curve to read every bound there. Drag to zoom."))
    return charts


def _about(certificate: Certificate) -> str:
    items = [caveat.text for caveat in caveats(certificate, certificate.headline)] + certificate.warnings
    items += filter(None, [wording.no_gradient_bounds(certificate)])
    settings = tables.Table(
        ["Setting", "Value"], [list(pair) for pair in wording.settings_of(certificate).items()], words={1}
    )
    return (
        f"<h2>The bounds</h2><p>{emphasised(wording.verdict(certificate))} "
        f"{wording.standing(certificate)}</p>"
        f"{tables.as_html(tables.bounds_table(certificate))}"
        f"<h2>What the {certificate.headline.bound.label} bound rests on</h2><ul>"
        f"{''.join(f'<li>{tables.html_text(item)}</li>' for item in items)}</ul>"
        f"<h2>Where each loss is sampled</h2>{tables.as_html(tables.regions_table(certificate))}"
        f"<h2>Settings</h2>{tables.as_html(settings)}<p>{tables.html_text(wording.provenance(certificate))}</p>"
    )


def handout(title: str, shown: list[Chart | str], records: Records, certificate: Certificate | None) -> str:
    """`shown` is the page as drawn: its charts, and its sentences and tables as HTML."""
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
