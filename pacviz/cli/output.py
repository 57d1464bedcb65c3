"""What the commands print. Markup is off throughout, so that users' text stays text."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table

from pacviz.common import formatting
from pacviz.common.formatting import VACUOUS, json_safe
from pacviz.pipeline.progress import Progress
from pacviz.settings import BOUNDS


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def _say(*items: str | Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for item in items:
        console.print(printable(item) if isinstance(item, str) else item)


def _table(headings: Iterable[str], rows: Iterable[Iterable[str] | None]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row or []))
    return table


def _plain(value: float | str, digits: int = 3, up: bool = False) -> str:
    return value if isinstance(value, str) else formatting.number(value, digits, style="plain", up=up)


@contextlib.contextmanager
def progress_bars() -> Iterator[Callable[[Progress], None]]:
    """One bar per stage on standard error, or one line per stage where that is not a terminal."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bars: dict[str, TaskID] = {}
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as display:

        def listen(progress: Progress) -> None:
            if progress.stage not in bars:
                for earlier in display.tasks:
                    display.update(earlier.id, completed=earlier.total)
                bars[progress.stage] = display.add_task(progress.stage)
                if not console.is_terminal:
                    console.print(f"{progress.stage}…")
            display.update(bars[progress.stage], completed=progress.done, total=progress.total)

        yield listen


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(json_safe(content), indent=2, allow_nan=False))


def print_values(report: dict[str, Any]) -> None:
    _say(_table(["Bound", "Value"], ([name, _plain(b["value"], up=True)] for name, b in report["bounds"].items())))


def _bound_row(name: str, bound: dict[str, Any]) -> list[str]:
    value, test = bound["value"], bound["test_risk"]
    return [
        name,
        _plain(value, up=True),
        _plain(bound["standard_error"], 2),
        _plain(bound["value_at_prior"], up=True),
        _plain(test),
        VACUOUS if value == VACUOUS else _plain(formatting.divide(value, test), up=True),
        _plain(bound["kl"], 2),
    ]


def print_report(report: dict[str, Any]) -> None:
    bounds, headline = report["bounds"], report["bounds"][report["bound"]]
    labels = f"m_d = {report['m_d']:,}" if report["m_d"] else "physics only"
    ours, papers = (
        [_bound_row(n, b) for n, b in bounds.items() if bool(BOUNDS[n].in_paper) == flag] for flag in (0, 1)
    )
    losses = (
        [
            name,
            _plain(loss["scale"]),
            _plain(loss["test_risk"]),
            _plain(loss["test_risk_in_own_units"]),
            _plain(headline["caps"][name]),
        ]
        for name, loss in report["losses"].items()
    )
    _say(
        f"{report['title']}: preset {report['preset']}, seed {report['seed']}, δ = {_plain(report['delta'])}, "
        f"σ = {_plain(report['sigma'])}, {labels}\n",
        f"With probability {formatting.confidence(report['delta'])}, the capped risk is at most "
        f"{_plain(headline['value'], up=True)} ({report['bound']}, {headline['standing']}).",
        _table(["Bound", "Value", "± s.e.", "At prior", "Test risk", "Ratio", "KL"], [*ours, None, *papers]),
        _table(["Loss", "Scale", "Test risk", "In own units", "Cap"], losses),
    )
    trained = report["posterior"]
    _say(
        f"The posterior was trained on {trained['objective']} at σ = {_plain(trained['sigma'])}, "
        f"δ = {_plain(trained['delta'])}, m_d = {trained['m_d']:,}. Labels spent in all: {report['labels_spent']:,}."
    )
    if report["relative_l2_error"] is not None:
        _say(f"Relative L2 error: {_plain(report['relative_l2_error'])}")
    if solution := report["solution_error"]:
        _say(f"Root-mean-square error, bounded without labels: {_plain(solution['bound'], up=True)}")
    _say(
        f"\nWhat {report['bound']} rests on (--json lists this for every bound):",
        *(f"- {c}" for c in headline["caveats"]),
    )
    if report["bound"] == "capped":
        _say("The other bounds are conditional on estimated constants.")
    _say(*(f"Warning: {warning}" for warning in report["warnings"]))


def print_reading(summary: dict[str, Any]) -> None:
    rows = (
        [name, summary["columns"][name], *(f"{summary[name][k]:.12g}" for k in ("min", "max", "mean"))]
        for name in "xtu"
    )
    _say(
        f"{summary['rows']:,} observations, read as {summary['layout']}.",
        _table(["", "From", "Min", "Max", "Mean"], rows),
        *(f"Warning: {warning}" for warning in summary["warnings"]),
    )


def print_sweep(result: dict[str, Any]) -> None:
    varying = result["varying"]

    def spread(row: dict[str, Any], name: str) -> str:
        return _plain(row[f"{name}_mean"]) + ("" if row[f"{name}_sd"] is None else f" ± {_plain(row[f'{name}_sd'], 2)}")

    rows = (
        [
            *(str(row[name]) for name in varying),
            row["bound"],
            str(row["runs"]),
            spread(row, "value"),
            spread(row, "test_risk"),
        ]
        for row in result["summary"]
    )
    _say(
        _table([*varying, "Bound", "Runs", "Value ± s.d.", "Test risk ± s.d."], rows),
        *(f"Failed: {failure}" for failure in result["failed"]),
        f"{result['finished']} runs finished and {len(result['failed'])} failed. The tables are in {result['folder']}.",
    )
