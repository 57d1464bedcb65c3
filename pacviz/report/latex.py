"""A run's result as LaTeX. It is ASCII, needs only booktabs, and fits the text width of an `article`."""

from collections.abc import Callable
from itertools import compress, groupby

from pacviz.certificate import weighted
from pacviz.certificate.caveats import alerts, attempts_sentence
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.result import Result
from pacviz.common import flags
from pacviz.common import formatting as fmt
from pacviz.problems import typeset
from pacviz.report import methods, tables, wording
from pacviz.report.latex_text import formula, text

# LaTeX empties \@nodocument once a document has begun, so the file can tell whether it is part of a paper.
_OPENING = r"""% Compile this file as it is, or \input it in a paper that has \usepackage{booktabs}.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\pacvizend{}
\else
  \documentclass{article}\usepackage{booktabs}\def\pacvizend{\end{document}}\begin{document}
\fi
\begin{sloppypar}"""
_CLOSING = r"\end{sloppypar}\pacvizend"
_SIGNS = (r"$^\emptyset$", r"$^\ddagger$")


def _line(label: str, signs: flags.Flags, numbers: list[str]) -> str:
    cells = [text(label) + "".join(compress(_SIGNS, signs)), *(f"${number}$" for number in numbers)]
    return "    " + " & ".join(cells).replace(r"\text{", r"\mathrm{").replace(r" \times ", r"{\times}") + r" \\"


def _weighted_row(result: Result) -> str:
    row = weighted.weighted(result)
    risks = (fmt.number(risk, style="latex") for risk in (row.empirical_risk, row.test_risk))
    ratio = fmt.bound(fmt.divide(row.value, row.test_risk), "latex")
    return _line(row.bound.label, row.flags, [fmt.bound(row.value, "latex"), *risks, ratio])


def _row(result: Result) -> str:
    numbers = [
        fmt.bound(result.value, "latex"),
        fmt.bound(result.value_at_prior, "latex"),
        fmt.number(result.test_risk, style="latex"),
        fmt.bound(result.tightness, "latex"),
        fmt.percent(result.risk_above_caps).replace("%", r"\%").replace("<", "{<}"),
    ]
    return _line(result.bound.label, result.flags, numbers)


def _what_was_run(certificate: Certificate, target: str) -> list[str]:
    at = certificate.settings
    problem = certificate.problem
    settings = wording.settings_of(certificate)
    parameters = f" ({settings['parameters']})" if problem.parameters.keys() - problem.unknowns.keys() else ""
    labels = "physics losses only"
    if at.m_d:
        source = f"rows of {certificate.data_file}" if certificate.data_file else "labels"
        labels = f"$m_d = {fmt.number(at.m_d, 7, style='latex')}$ {text(source)}"
        if spent := [result.labels_spent for result in certificate.results.values() if result.labels_spent > at.m_d]:
            labels += f" (with calibration and the prior, a bound spends up to {max(spent):,})"
    is_noisy = any(result.noisy for result in certificate.results.values())
    sigma = rf" $\sigma = {fmt.number(at.sigma, style='latex')}$," if is_noisy else ""
    posterior = f" Posterior: {settings['posterior']}." if is_noisy else ""
    return [
        text(f"{problem.title}{parameters}: bounds on the {target}, at"),
        rf"$\delta = {fmt.number(at.delta, style='latex')}$,{sigma}",
        f"{labels}.",
        text(f"Network: {settings['network']}, seed {settings['seed']}.{posterior}"),
    ]


def _what_is_claimed(certificate: Certificate, signs: list[flags.Flags], of: str = "") -> list[str]:
    """`of` says what the headline's warnings are about, where that is not the table's own target."""
    settings = wording.settings_of(certificate)
    withheld = wording.no_gradient_bounds(certificate)
    free = [result for result in certificate.results.values() if not result.bound.constant]
    has_constants = len(free) < len(certificate.results)
    sentences = [text(f"{fmt.listed(result.bound.label for result in free)}: {free[0].standing}.")]
    if has_constants:
        sentences.append("The others are also conditional on estimated constants.")
    elif withheld:
        sentences.append(text(f"No gradient bound is offered. {withheld}"))
    if certificate.chosen.fresh:
        sentences.append(text(f"The split is fresh. {attempts_sentence(certificate.attempts)}"))
    if any(result.noisy for result in certificate.results.values()):
        sentences.append(text(f"The cap is {certificate.noisy_headline.cap_in_words()}."))
    for result in (result for result in free if not result.noisy):
        sentences.append(text(f"{result.bound.label} has no weight noise, and its cap is {result.cap_in_words()}."))
    if has_constants:
        sentences.append(text(f"Thresholds: {settings['thresholds']}; constants: {settings['constants']}."))
    sentences += filter(None, [text(wording.uneven_split(certificate))])
    sentences += filter(None, [flags.key(signs, _SIGNS)])
    warnings = [f"{certificate.headline.bound.label}{of}: {alert}" for alert in alerts(certificate)]
    warnings += certificate.doubts
    return sentences + [text(f"Warning: {warning}") for warning in warnings]


def table(certificate: Certificate) -> str:
    """Every bound on the plain sum of the risks, with a caption that says what they rest on."""
    signs = [result.flags for result in certificate.results.values()]
    caption = [
        *_what_was_run(certificate, "capped risk, summed over the losses"),
        *_what_is_claimed(certificate, signs),
    ]
    return _table(certificate, caption, ["Value", "At the prior", "Test risk", "Ratio", "Above cap"], _row)


def weighted_table(certificate: Certificate) -> str:
    """The same on the sample-weighted risk."""
    caption = [
        *_what_was_run(certificate, "sample-weighted risk"),
        text(weighted.meaning(certificate)),
        *_what_is_claimed(certificate, [row.flags for row in weighted.all_weighted(certificate)], ", on the plain sum"),
    ]
    return _table(certificate, caption, ["Value", "Empirical risk", "Test risk", "Ratio"], _weighted_row)


def _table(certificate: Certificate, sentences: list[str], headings: list[str], row: Callable[[Result], str]) -> str:
    rows = []
    for _, members in groupby(certificate.results.values(), lambda result: result.bound.group):
        rows += [r"    \midrule", *map(row, members)]
    return _float("\n    ".join(sentences), ["Bound", *headings], rows)


def _float(caption: str, headings: list[str], rows: list[str]) -> str:
    lines = [
        r"\begin{table}[!htbp]",
        r"  \centering\sloppy",
        rf"  \caption{{{caption}}}",
        r"  \smallskip\footnotesize\setlength{\tabcolsep}{3pt}",
        r"  \begin{tabular*}{\linewidth}{@{\extracolsep{\fill}}l" + "r" * (len(headings) - 1) + "@{}}",
        r"    \toprule",
        rf"    {' & '.join(headings)} \\",
        *rows,
        r"    \bottomrule",
        r"  \end{tabular*}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _losses(certificate: Certificate) -> str:
    """A list of each loss's equation and where it is sampled, and then of any functions that those name."""
    items = []
    for name in certificate.losses:
        loss = certificate.problem.losses[name]
        equation = "network = observation" if loss.labels else formula(typeset.latex(loss))
        is_from_file = loss.labels and certificate.data_file
        region = f"on {text(certificate.region(name))}" if is_from_file else f"for {formula(typeset.region(loss))}"
        items.append(rf"  \item[{{{text(loss.label)}}}] {equation},\quad {region}.")
    for function in certificate.problem.functions.values():
        meaning = formula(typeset.definition(function)) if function.typed else text(f"{function.call}: {function.text}")
        items.append(rf"  \item[where] {meaning}.")
    return "\n".join(["The losses are:", r"\begin{description}\raggedright", *items, r"\end{description}"])


def _residuals(certificate: Certificate) -> str:
    content = tables.residuals_table(certificate)
    # The braces keep a cell that starts with [ or * from being read as an option of the line's end before it.
    rows = [rf"    {{}}{' & '.join(map(text, row))} \\" for row in content.rows]
    return _float(text(tables.RESIDUALS), content.headings, [r"    \midrule", *rows])


def document(certificate: Certificate, on_weighted_risk: bool = False) -> str:
    """The results, the methods, the equations, tables of the residuals and bounds, and what each claim rests on."""
    certificate = methods.without_noisy_copies(certificate)
    conditions = methods.conditions(certificate)
    parts = [
        _OPENING,
        rf"\paragraph{{Result.}} {text(methods.results(certificate))}",
        *(rf"\paragraph{{Warning.}} {text(warning)}" for warning in methods.warnings(certificate)),
        rf"\paragraph{{Methods.}} {text(methods.paragraph(certificate))}",
        _losses(certificate),
        _residuals(certificate),
        weighted_table(certificate) if on_weighted_risk else table(certificate),
        r"\subsubsection*{What each claim rests on}",
        *(rf"\paragraph{{{text(heading)}.}} {text(' '.join(items))}" for heading, items in conditions.items()),
        _CLOSING,
    ]
    return "\n\n".join(parts) + "\n"
