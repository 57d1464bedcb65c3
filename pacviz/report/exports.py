"""What a visitor can take home: the bounds as LaTeX, and the current view as one HTML file that opens offline."""

import contextlib
import html
import importlib.util
import json
from pathlib import Path
from typing import NamedTuple, get_args

from pacviz.common import escaping
from pacviz.common import formatting as fmt
from pacviz.pipeline.caveats import caveats, run_warnings
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.run import MissingError
from pacviz.pipeline.whatif import Knob, steps_of, what_if
from pacviz.report.figures import bounds, tables, wording
from pacviz.report.figures.style import Figure
from pacviz.settings import BOUNDS

CHART_SCRIPT, CHART_STYLE = (
    (Path(bounds.__file__).parent / name).read_text(encoding="utf-8") for name in ("chart.js", "chart.css")
)
_PAGE_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #22262e; background: white }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
.chart, .figures { margin: 1.5rem 0; break-inside: avoid }
body > p.answer, body > p.note, body > p.text, body > p.warning { margin: 0.8rem 0 }
"""


class Chart(NamedTuple):
    figure: Figure
    reading: str


def plotly_folder() -> Path:
    """Where the plotly package keeps plotly.min.js. The package itself is slow to import, and not needed."""
    spec = importlib.util.find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data"


def emphasised(sentence: str) -> str:
    """One of our sentences as HTML."""
    pieces = tables.html_text(sentence).split("**")
    return "".join(f"<b>{piece}</b>" if index % 2 else piece for index, piece in enumerate(pieces))


def latex_table(certificate: Certificate) -> str:
    point, experiment = certificate.point, certificate.run.experiment

    def row(name: str) -> str:
        result = certificate.results[name]
        numbers = [
            fmt.bound(result.value, "latex"),
            fmt.bound(result.value_at_prior, "latex"),
            fmt.number(result.test_risk, style="latex"),
            fmt.bound(result.tightness, "latex"),
            escaping.latex(fmt.percent(result.risk_above_caps)).replace(r"\textless{}", "<"),
        ]
        label = BOUNDS[name].label.replace("é", r"\'e")
        return (
            "    "
            + " & ".join([label, *(f"${number}$" for number in numbers)]).replace(r"\text{", r"\mathrm{")
            + r" \\"
        )

    ours, papers = (
        [row(name) for name in certificate.results if bool(BOUNDS[name].in_paper) == flag] for flag in (False, True)
    )
    labels = f", $m_d = {fmt.number(point.m_d, 7, style='latex')}$" if point.m_d else ", physics losses only"
    pairs, settings = (
        zip(certificate.run.losses, certificate.headline.caps, strict=True),
        wording.settings_of(certificate),
    )
    caps = ", ".join(f"{escaping.latex(loss)} ${fmt.number(cap, 2, style='latex')}$" for loss, cap in pairs)
    choices = f"Thresholds: {settings['thresholds']}; constants: {settings['constants']}"
    caption = (
        f"{escaping.latex(certificate.run.problem.title)}: "
        f"bounds on the capped risk ({experiment.preset} network, seed {experiment.seed}, "
        rf"$\delta = {fmt.number(point.delta, style='latex')}$, $\sigma = "
        rf"{fmt.number(point.sigma, style='latex')}${labels}). "
        f"The Capped bound is {certificate.results['capped'].standing}; "
        f"the others are also conditional on estimated constants. Caps: {caps}. {escaping.latex(choices)}."
    )
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{caption}}}",
            r"  \begin{tabular}{lrrrrr}",
            r"    \toprule",
            r"    Bound & Value & At the prior & Test risk & Ratio & Above caps \\",
            r"    \midrule",
            *ours,
            r"    \midrule",
            *papers,
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
            "",
        ]
    )


def _what_if_charts(certificate: Certificate) -> list[Chart]:
    charts, shown = [], list(dict.fromkeys([certificate.headline.name, "capped", "sobolev", "poincare"]))
    for knob in get_args(Knob):
        with contextlib.suppress(MissingError):  # a run that is still being measured
            if steps_of(certificate.run, knob):
                charts.append(
                    Chart(
                        bounds.what_if(what_if(certificate, knob, shown)),
                        "Point at a curve to read every bound there. Drag to zoom.",
                    )
                )
    return charts


def _about(certificate: Certificate) -> str:
    items = [caveat.text for caveat in caveats(certificate, certificate.headline.name)] + run_warnings(certificate.run)
    settings = tables.Table(
        ["Setting", "Value"], [list(pair) for pair in wording.settings_of(certificate).items()], words={1}
    )
    return (
        f"<h2>The bounds</h2><p>{emphasised(wording.verdict(certificate))} "
        f"{wording.STANDINGS[certificate.headline.standing]}</p>"
        f"{tables.as_html(tables.bounds_table(certificate))}"
        f"<h2>What the {BOUNDS[certificate.headline.name].label} bound rests on</h2><ul>"
        f"{''.join(f'<li>{tables.html_text(item)}</li>' for item in items)}</ul>"
        f"<h2>Settings</h2>{tables.as_html(settings)}<p>{tables.html_text(wording.provenance(certificate))}</p>"
    )


def handout(title: str, shown: list[Chart | str], certificate: Certificate | None) -> str:
    """`shown` is the page as drawn: its charts, and its sentences and tables as HTML."""
    if certificate:
        title = f"{title}: {certificate.run.problem.title}"
        shown = [*shown, "<h2>What if</h2>", *_what_if_charts(certificate), _about(certificate)]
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
