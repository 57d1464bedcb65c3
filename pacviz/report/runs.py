"""Stored runs in words, and side by side. It all comes from the results that they hold, so no run is opened."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.as_json import Report
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.experiments.network_kinds import network_kind
from pacviz.report import wording
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, axis, dots, figure
from pacviz.report.tables import Table, html_text
from pacviz.runs.listing import standing_of_result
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


def _network(run: Run) -> str:
    return f"{network_kind(run.experiment).label()}, seed {run.experiment.seed}"


def about(run: Run) -> str:
    """One line with a run's problem, parameters, data file, network and seed."""
    return " · ".join(filter(None, [run.title, wording.parameters(run.parameters), run.data_file, _network(run)]))


def _error(report: Report) -> str:
    if report["relative_l2_error"] is None:
        return "unknown"
    noisy = report["bounds"][report["bound"]].get("weight_noise", True)  # an older result may lack these two
    network = report.get("error_network", "the posterior's centre" if noisy else "the network as trained")
    return f"{fmt.number(report['relative_l2_error'], 2)} ({network})"


def _cap(report: Report) -> str:
    cap = report["cap"]
    return cap if isinstance(cap, str) else f"{cap:g}"


def comparison(runs: Sequence[Run]) -> Table:
    """A table of finished runs' bounds and settings. Rows on which all agree are muted, so differences stand out."""
    facts: dict[str, Callable[[Run, Report], str]] = {
        "Problem": lambda run, _: run.title,
        "Parameters": lambda run, _: wording.parameters(run.parameters) or "none",
        "Data": lambda run, report: run.data_file or ("exact" if report["m_d"] else "none"),
        "Network": lambda run, _: _network(run),
        "Training": lambda _, report: report["prior_status"],
        "δ, σ": lambda _, report: f"{fmt.number(report['delta'])}, {fmt.number(report['sigma'] or 0, 2)}",
        "m_d": lambda _, report: f"{report['m_d'] or 0:,}",
        "Cap, thresholds ×": lambda _, report: f"{_cap(report)}, {report['threshold_factor']:g}",
        "Physics' share of δ": lambda _, report: f"{report.get('physics_share', EVEN_SHARE):g}",
        "Labels spent": lambda _, report: f"{report['labels_spent']:,}",
        "Standing": lambda _, report: standing_of_result(report),
        "Certificates": lambda run, _: str(len(run.certificates)),
        "Relative L2 error": lambda _, report: _error(report),
    }
    rows = [[bound.label, *(_value(run.result or {}, name) for run in runs)] for name, bound in BOUNDS.items()]
    rows += [[name, *(fact(run, run.result or {}) for run in runs)] for name, fact in facts.items()]
    same = {index for index, row in enumerate(rows) if len(set(row[1:])) == 1}
    return Table(["", *(run.name for run in runs)], rows, words=set(range(len(runs) + 1)), muted=same)


def _short(name: str) -> str:
    return name if len(name) <= 30 else f"{name[:18]}…{name[-11:]}"


def bounds_side_by_side(runs: Sequence[Run]) -> Figure:
    """A chart with a row for each bound and a mark for each finished run. A flagged bound's mark is hollow."""
    labels = [bound.label for bound in BOUNDS.values()]
    traces = []
    for run, (colour, symbol) in zip(runs, _MARKS, strict=False):
        found = (run.result or {})["bounds"]
        values = [fmt.from_json(found[name]["value"]) if name in found else math.nan for name in BOUNDS]
        flags = [Flags.of(found.get(name, {})) for name in BOUNDS]
        marks = dots(html_text(_short(run.name)), values, range(len(labels)), colour, opacity=0.8)
        marks["marker"]["symbol"] = [f"{symbol}-open" if any(each) else symbol for each in flags]
        notes = {"text": [each.worded("") for each in flags], "hovertemplate": "%{x:.3g}%{text}"}
        traces.append(marks | notes | {"meta": {"rows": labels}})
    y = axis("", tickvals=list(range(len(labels))), ticktext=labels, autorange="reversed", fixedrange=True)
    return figure("Their bounds", traces, axis("risk", log=True, nticks=6), y, height=300)
