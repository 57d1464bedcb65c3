"""Stored runs, side by side. All is read from the results in their files, so no run need be opened."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.as_json import Report
from pacviz.common import formatting as fmt
from pacviz.report import wording
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, axis, dots, figure
from pacviz.report.tables import Table, html_text
from pacviz.runs.runfile import Run

_MARKS = [(style.BLUE, "circle"), (style.RED, "square"), (style.GREEN, "diamond"), (style.VIOLET, "triangle-up")]
MOST_COMPARED = len(_MARKS)


def date(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _value(report: Report, bound: str) -> str:
    return fmt.bound(fmt.from_json(report["bounds"][bound]["value"])) if bound in report["bounds"] else "–"


def claim(report: Report) -> str:
    label = BOUNDS[report["bound"]].label if report["bound"] in BOUNDS else report["bound"]
    where = fmt.setting(report["delta"], report["sigma"], report["m_d"])
    return (
        f"{label} bound {_value(report, report['bound'])} at {where}{', on a fresh split' if report['fresh'] else ''}"
    )


def _network(run: Run) -> str:
    network = run.recipe.network
    return f"{run.experiment.preset}, {network.depth} × {network.width}, seed {run.experiment.seed}"


def about(run: Run) -> str:
    return " · ".join(filter(None, [run.title, wording.parameters(run.parameters), run.data_file, _network(run)]))


def _error(report: Report) -> str:
    return "unknown" if report["relative_l2_error"] is None else fmt.number(report["relative_l2_error"], 2)


def comparison(runs: Sequence[Run]) -> Table:
    """Rows on which all agree are muted, so that the differences stand out."""
    facts: dict[str, Callable[[Run, Report], str]] = {
        "Problem": lambda run, _: run.title,
        "Parameters": lambda run, _: wording.parameters(run.parameters) or "none",
        "Data": lambda run, report: run.data_file or ("exact" if report["m_d"] else "none"),
        "Network": lambda run, _: f"{_network(run)}, {run.recipe.optimiser.steps:,} steps",
        "Training": lambda _, report: report["prior_status"],
        "δ, σ": lambda _, report: f"{fmt.number(report['delta'])}, {fmt.number(report['sigma'], 2)}",
        "m_d": lambda _, report: f"{report['m_d'] or 0:,}",
        "Cap, thresholds ×": lambda _, report: f"{report['cap']}, {report['threshold_factor']:g}".replace(".0,", ","),
        "Labels spent": lambda _, report: f"{report['labels_spent']:,}",
        "Posterior, split": lambda _, r: f"{r['posterior']['objective']}, {'fresh' if r['fresh'] else 'usual'}",
        "Relative L2 error": lambda _, report: _error(report),
    }
    rows = [[name, *(fact(run, run.result or {}) for run in runs)] for name, fact in facts.items()]
    rows += [[bound.label, *(_value(run.result or {}, name) for run in runs)] for name, bound in BOUNDS.items()]
    same = {index for index, row in enumerate(rows) if len(set(row[1:])) == 1}
    return Table(["", *(run.name for run in runs)], rows, words=set(range(len(runs) + 1)), muted=same)


def bounds_side_by_side(runs: Sequence[Run]) -> Figure:
    traces, labels = [], [bound.label for bound in BOUNDS.values()]
    for run, (colour, symbol) in zip(runs, _MARKS, strict=False):
        found = (run.result or {})["bounds"]
        values = [fmt.from_json(found[name]["value"]) if name in found else math.nan for name in BOUNDS]
        marks = dots(html_text(run.name), values, range(len(labels)), colour, symbol=symbol, opacity=0.8)
        traces.append(marks | {"meta": {"rows": labels}, "hovertemplate": "%{x:.3g}"})
    y = axis("", tickvals=list(range(len(labels))), ticktext=labels, autorange="reversed", fixedrange=True)
    return figure("Their bounds", traces, axis("risk", log=True, nticks=6), y, height=380)
