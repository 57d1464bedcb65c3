"""Tables as data, and as HTML or Markdown. Cells are plain text until they are written out."""

import html
import re
from dataclasses import dataclass, field
from functools import lru_cache

from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.caveats import caveats
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.weighted import all_weighted
from pacviz.common import formatting as fmt

MEANINGS = {
    "m": "The number of points in the posterior split",
    "B": "The cap: a larger loss counts as this much",
    "L": "The threshold at which the squared input gradient is clipped",
    "C_P": "The Poincaré constant: the largest ratio of variance to clipped gradient",
    "C_S": "The Sobolev constant: the same for the whole lower tail of the loss",
    "KL": "The Kullback-Leibler divergence of the posterior from the prior",
    "± s.e.": "The Monte Carlo standard error, from drawing weights",
    "Labels": "All that it spends: m_d, and any on calibration or on the prior",
    "U(π)": "The bound at the prior",
    "U(ρ)": "The bound at the posterior",
    "Rechecked": "The largest ratio on new probes and at the posterior, as a share of its constant",
}
RESIDUALS = (
    "Each equation's residual in its own units, for the network without weight noise and with no cap: its mean square "
    "on the test sample, proved limits on its true mean square, and a proved limit on its size anywhere. A dash is not "
    "proved. The bounds on the risk divide each squared residual by its scale."
)
_NONE = "–"
_SPACED_NUMBER = re.compile(r"\d[\d.]* (?:× 10[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+|± \d+(?:\.\d+)?(?: × 10[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)?)")


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]
    words: set[int] = field(default_factory=set)  # columns of prose
    muted: set[int] = field(default_factory=set)  # rows that do not apply
    span: int = 1  # so many rows share a first cell, which the later ones leave empty


@lru_cache(maxsize=1024)
def html_text(text: str) -> str:
    """Text as HTML, with the few symbols that have subscripts set properly, and no line's end inside a number."""
    markup = _SPACED_NUMBER.sub(r'<span class="number">\g<0></span>', html.escape(text))
    return re.sub(r"\b(m_d|C_P|C_S)\b", lambda match: f"{match[0][0]}<sub>{match[0][2]}</sub>", markup)


def _unbroken(cell: str) -> str:
    return html_text(cell.replace(" ", "\N{NO-BREAK SPACE}"))


def as_html(table: Table) -> str:
    """The table as HTML. A heading in `MEANINGS` gets a tooltip."""

    def cell(tag: str, column: int, text: str) -> str:
        return (
            f"<{tag}"
            + (' class="words"' if column in table.words else "")
            + (f' title="{MEANINGS[text]}"' if tag == "th" and text in MEANINGS else "")
            + (f' rowspan="{table.span}"' if tag == "td" and column == 0 and table.span > 1 else "")
            + f">{html_text(text) if tag == 'th' or column in table.words else _unbroken(text)}</{tag}>"
        )

    def line(index: int, row: list[str]) -> str:
        continued = index % table.span > 0
        kind = ' class="muted"' if index in table.muted else ' class="continued"' if continued else ""
        cells = [cell("td", column, text) for column, text in enumerate(row) if column or not continued]
        return f"<tr{kind}>{''.join(cells)}</tr>"

    head = "".join(cell("th", column, text) for column, text in enumerate(table.headings))
    body = "".join(line(index, row) for index, row in enumerate(table.rows))
    return f'<div class="figures"><table><tr>{head}</tr>{body}</table></div>'


def as_markdown(table: Table) -> str:
    """The table as Markdown. Its cells must be our own text."""
    return "".join(f"| {' | '.join(row)} |\n" for row in [table.headings, ["---"] * len(table.headings), *table.rows])


def bounds_table(certificate: Certificate) -> Table:
    """Every bound, with its test risk and what it rests on."""
    rows = [
        [
            result.bound.label,
            result.flags.signed(fmt.bound(result.value)),
            fmt.number(result.standard_error, 2),
            fmt.bound(result.value_at_prior),
            fmt.number(result.test_risk),
            fmt.number(result.kl, 2),
            f"{result.labels_spent:,}",
            ", ".join(caveat.tag for caveat in caveats(certificate, result)),
        ]
        for result in certificate.results.values()
    ]
    return Table(["Bound", "Value", "± s.e.", "U(π)", "Test risk", "KL", "Labels", "Rests on"], rows, words={7})


def weighted_table(certificate: Certificate) -> Table:
    rows = [
        [
            row.bound.label,
            row.flags.signed(fmt.bound(row.value)),
            fmt.number(row.test_risk),
            row.bound.weighted_by.replace(" ", "\N{NO-BREAK SPACE}"),  # or a phone gives each word a line
        ]
        for row in all_weighted(certificate)
    ]
    return Table(["Bound", "On the weighted risk", "Weighted test risk", "From"], rows, words={3})


def _rechecked(certificate: Certificate, loss: str) -> str:
    shares = [check.share for check in certificate.rechecked if check.loss == loss]
    if not shares:
        return "borrowed"
    if (worst := max(shares)) >= 100:
        return "far above ⚠"
    return f"{fmt.percent(worst)} ⚠" if worst > 1 else fmt.percent(worst)


def constants_table(certificate: Certificate) -> Table:
    """Each loss's threshold and constants. A condition at one point has none, and so no row."""
    chosen = certificate.constants
    rows = [
        [
            certificate.problem.losses[name].label,
            *(fmt.number(column[i], 2) for column in (certificate.evidence.caps, chosen.threshold)),
            *(fmt.number(column[i], 2, up=True) for column in (chosen.c_poincare, chosen.c_sobolev)),
            _rechecked(certificate, name),
        ]
        for i, name in enumerate(certificate.losses)
        if certificate.has_constants(name)
    ]
    return Table(["Loss", "B", "L", "C_P", "C_S", "Rechecked"], rows)


def regions_table(certificate: Certificate) -> Table:
    losses = certificate.problem.losses
    rows = [
        [losses[name].label, losses[name].text or "network = observation", certificate.region(name)]
        for name in certificate.losses
    ]
    return Table(["Loss", "Equation", "Region"], rows, words={0, 1, 2})


def residuals_table(certificate: Certificate) -> Table:
    """Each equation's figures in its own units, for the network without noise. `RESIDUALS` is its caption."""
    held_out = certificate.results.get(HELD_OUT.name)  # a converted run may not have measured it
    residuals = certificate.accuracy.residuals
    rows = []
    for equation in certificate.problem.equations:
        scale = certificate.prior.scaling.losses[equation.name]
        tested = fmt.number(held_out.measurement.test[equation.name].histogram.mean() * scale) if held_out else _NONE
        found = residuals.equations[equation.name] if residuals else None
        ends = [fmt.lower_bound(found.risk[0]), fmt.bound(found.risk[1])] if found and found.risk else [_NONE] * 2
        worst = _NONE if not found or found.worst is None else fmt.bound(found.worst)
        rows.append([equation.name, tested, *ends, worst, fmt.number(scale)])
    return Table(["Equation", "Test sample", "True, at least", "True, at most", "Size, at most", "Scale"], rows)


def losses_table(certificate: Certificate) -> Table:
    """Each loss's uncapped risks under the posterior."""
    caps = certificate.noisy_headline.caps
    rows = [
        [
            certificate.problem.losses[name].label,
            f"{certificate.evidence.sample.m[i]:,.0f}",
            fmt.number(caps[i], 2),
            *(fmt.number(row[key]) for key in ("empirical_risk", "test_risk", "scale", "test_risk_in_own_units")),
        ]
        for i, (name, row) in enumerate(certificate.risks_by_loss().items())
    ]
    headings = ["Loss, under the posterior", "m", "B", "Empirical risk", "Test risk", "Divided by", "In its own units"]
    return Table(headings, rows)
