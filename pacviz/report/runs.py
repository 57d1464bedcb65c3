"""Stored runs in words, and side by side. It all comes from the results that they hold, so no run is opened."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.as_json import Report
from pacviz.certificate.claims.coefficients import estimate_in_words
from pacviz.certificate.unknowns import Coefficient
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.experiments.network_kinds import network_kind
from pacviz.problems.typeset import greek
from pacviz.report import wording
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, axis, dots, figure
from pacviz.report.solution_wording import is_misfit
from pacviz.report.tables import Table, html_text
from pacviz.runs.listing import standing_of_result, verdict, verdict_in_words
from pacviz.runs.runfile import Run
from pacviz.settings import EVEN_SHARE

_MARKS = [(style.BLUE, "circle"), (style.RED, "square"), (style.GREEN, "diamond"), (style.VIOLET, "triangle-up")]
MOST_COMPARED = len(_MARKS)


def date(moment: datetime) -> str:
    """A moment in local time, to the minute."""
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _value(report: Report, bound: str) -> str:
    found = report["bounds"].get(bound)
    return Flags.of(found).worded(fmt.bound(fmt.from_json(found["value"]))) if found else "–"


def headline(report: Report) -> str:
    """A report's headline bound, with its value, flags and settings."""
    label = BOUNDS[report["bound"]].label if report["bound"] in BOUNDS else report["bound"]
    where = fmt.setting(report["delta"], report["sigma"], report["m_d"], spent=report["labels_spent"])
    return f"{label} bound {_value(report, report['bound'])} at {where}"


def caution(report: Report) -> str:
    """The sentence that must follow a bound on the risk, unless the solution is known to be accurate."""
    return "" if verdict(report) == "accurate" else "This bound does not show that the solution is right."


def _estimates(report: Report) -> dict[str, str]:
    """Each unknown's estimate in words, by the unknown's name."""
    return {
        name: estimate_in_words(Coefficient(*(found.get(field) for field in Coefficient._fields)))
        for name, found in report.get("coefficients", {}).items()
    }


def solution(report: Report) -> str:
    """The verdict on a report's solution, and then the estimates of any unknowns."""
    estimates = [f"{greek(name)} = {estimate}" for name, estimate in _estimates(report).items()]
    learnt = f" The observations give {fmt.listed(estimates)}." if estimates else ""
    return fmt.exponents_for_page(verdict_in_words(report)) + learnt


def _parameters(run: Run) -> str:
    """An unknown's value only makes labels, so it is called true, and is left out beside a data file."""
    unknowns = (run.result or {}).get("coefficients", {})
    given = {greek(name): value for name, value in run.parameters.items() if name not in unknowns}
    true = {f"true {greek(name)}": value for name, value in run.parameters.items() if name in unknowns}
    return wording.parameters(given if run.data_file else given | true)


def _network(run: Run) -> str:
    return f"{network_kind(run.experiment).label()}, seed {run.experiment.seed}"


def about(run: Run) -> str:
    """One line with a run's problem, parameters, data file, network and seed."""
    return " · ".join(filter(None, [run.title, _parameters(run), run.data_file, _network(run)]))


def matches(run: Run, summary: dict[str, Any], wanted: str) -> bool:
    """Whether each wanted word starts a word that describes the run. `summary` is the run's from `listing.summary`.

    A word's middle does not count, or "accurate" would find the inaccurate runs.
    """
    results = [each["standing"] for each in (summary["result"], *summary["certificates"]) if each]
    reports = [each for each in (run.result, *(issued.report for issued in run.certificates)) if each]
    symbols = [*run.parameters, *(run.result or {}).get("coefficients", {})]
    facts = [run.name, about(run), date(run.created), summary["status"], summary["verdict"] or "", *results]
    text = " ".join([*facts, *map(headline, reports), *symbols, *map(greek, symbols)]).casefold()
    return all(re.search(rf"(?<![^\W_]){re.escape(word)}", text) for word in wanted.casefold().split())


def _error(run: Run, report: Report) -> str:
    if report["relative_l2_error"] is None or is_misfit(run.experiment):
        return "unknown"
    noisy = report["bounds"][report["bound"]].get("weight_noise", True)  # an older result may lack these two
    network = report.get("error_network", "the posterior's centre" if noisy else "the network as trained")
    return f"{fmt.number(report['relative_l2_error'], 2)} ({network})"


def _cap(report: Report) -> str:
    cap = report["cap"]
    return cap if isinstance(cap, str) else f"{cap:g}"


def _estimated_error(report: Report) -> str:
    relative = (report.get("solution_error") or {}).get("relative")
    return "–" if relative is None else fmt.number(fmt.from_json(relative), 2)


def _proved_error(report: Report) -> str:
    found = report.get("solution_error") or {}
    # A report with no verdict is an earlier release's. Its bound assumed that no residual passes its cap.
    bound = found.get("bound") if "verdict" in found else None
    return "–" if bound is None else f"under {fmt.bound(fmt.from_json(bound))}"


def solutions(runs: Sequence[Run]) -> Table:
    """A table of how wrong each finished run's solution is, and of what it estimates for each unknown."""
    reports = [run.result or {} for run in runs]
    estimates = [_estimates(report) for report in reports]
    rows = [
        ["The solution is", *map(_verdict_in_a_cell, reports)],
        ["Estimated relative error", *map(_estimated_error, reports)],
        ["Proved root-mean-square error", *map(_proved_error, reports)],
    ]
    for name in dict.fromkeys(name for each in estimates for name in each):
        rows.append([f"Estimate of {greek(name)}", *(each.get(name, "–") for each in estimates)])
    return Table(["", *(run.name for run in runs)], rows, words=set(range(len(runs) + 1)))


def _verdict_in_a_cell(report: Report) -> str:
    return "of unknown accuracy" if verdict(report) == "unknown" else verdict(report)


def _with_doubt(name: str, report: Report) -> str:
    """A name that stands over a run's bounds says so if its solution is not known to be accurate."""
    return name if verdict(report) == "accurate" else f"{name} ({_verdict_in_a_cell(report)})"


def comparison(runs: Sequence[Run]) -> Table:
    """A table of finished runs' bounds and settings. Rows on which all agree are muted, so differences stand out."""
    facts: dict[str, Callable[[Run, Report], str]] = {
        "Problem": lambda run, _: run.title,
        "Parameters": lambda run, _: _parameters(run) or "none",
        "Data": lambda run, report: run.data_file or ("made from the solution" if report["m_d"] else "none"),
        "Network": lambda run, _: _network(run),
        "Training": lambda _, report: report["prior_status"],
        "δ, σ": lambda _, report: f"{fmt.number(report['delta'])}, {fmt.number(report['sigma'] or 0, 2)}",
        "m_d": lambda _, report: f"{report['m_d'] or 0:,}",
        "Cap, thresholds ×": lambda _, report: f"{_cap(report)}, {report['threshold_factor']:g}",
        "Physics' share of δ": lambda _, report: f"{report.get('physics_share', EVEN_SHARE):g}",
        "Labels spent": lambda _, report: f"{report['labels_spent']:,}",
        "Standing": lambda _, report: standing_of_result(report),
        "Certificates": lambda run, _: str(len(run.certificates)),
        "Relative L2 error": _error,
    }
    rows = [[bound.label, *(_value(run.result or {}, name) for run in runs)] for name, bound in BOUNDS.items()]
    rows += [[name, *(fact(run, run.result or {}) for run in runs)] for name, fact in facts.items()]
    same = {index for index, row in enumerate(rows) if len(set(row[1:])) == 1}
    headings = ["", *(_with_doubt(run.name, run.result or {}) for run in runs)]
    return Table(headings, rows, words=set(range(len(headings))), muted=same)


def _short(name: str) -> str:
    return name if len(name) <= 30 else f"{name[:18]}…{name[-11:]}"


def bounds_side_by_side(runs: Sequence[Run]) -> Figure:
    """A chart with a row for each bound and a mark for each finished run. A mark that is no good news is hollow."""
    labels = [bound.label for bound in BOUNDS.values()]
    traces = []
    for run, (colour, symbol) in zip(runs, _MARKS, strict=False):
        report = run.result or {}
        found = report["bounds"]
        values = [fmt.from_json(found[name]["value"]) if name in found else math.nan for name in BOUNDS]
        flags = [Flags.of(found.get(name, {})) for name in BOUNDS]
        marks = dots(html_text(_with_doubt(_short(run.name), report)), values, range(len(labels)), colour, opacity=0.8)
        marks["marker"]["symbol"] = [f"{symbol}-open" if any(each) or caution(report) else symbol for each in flags]
        notes = {"text": [each.worded("") for each in flags], "hovertemplate": "%{x:.3g}%{text}"}
        traces.append(marks | notes | {"meta": {"rows": labels}})
    y = axis("", tickvals=list(range(len(labels))), ticktext=labels, autorange="reversed", fixedrange=True)
    return figure("Their bounds", traces, axis("risk", log=True, nticks=6), y, height=300)
