"""What the commands print. Markup is off throughout, so that users' text stays text."""

import itertools
import json
import re
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from pacviz.common import flags, formatting
from pacviz.common.flags import Flags
from pacviz.common.formatting import VACUOUS, counted, json_safe


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def say(*items: str | Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for item in items:
        console.print(printable(item) if isinstance(item, str) else item)


def _table(headings: Iterable[str], rows: Iterable[Iterable[str] | None], words: int = 1) -> Table:
    """The first `words` columns are text, and the rest figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < words else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row or []))
    return table


def _plain(value: float | str, digits: int = 3, up: bool = False) -> str:
    return value if isinstance(value, str) else formatting.number(value, digits, style="plain", up=up)


def agreed(notice: str, question: str, yes: bool) -> bool:
    """A script has nobody to ask, and its command is the answer."""
    print(printable(notice), file=sys.stderr)
    return yes or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()) or typer.confirm(question, err=True)


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(json_safe(content), indent=2, allow_nan=False))


def print_values(columns: dict[str, dict[str, Any]]) -> None:
    found = [each["bounds"] for each in columns.values()]
    rows = ([name, *(_plain(bounds[name]["value"], up=True) for bounds in found)] for name in found[0])
    say(_table(["Bound", *columns], rows))


def print_weighted(report: dict[str, Any]) -> None:
    found = report["sample_weighted"]
    rows = (
        [name, Flags.of(bound).signed(_plain(bound["value"], up=True)), _plain(bound["test_risk"])]
        for name, bound in found["bounds"].items()
    )
    say(
        f"\nAll above is on the plain sum of the risks. {found['meaning']}",
        _table(["Bound", "On the weighted risk", "Weighted test risk"], rows),
        *filter(None, [flags.key(map(Flags.of, found["bounds"].values()))]),
    )


def _bound_row(name: str, bound: dict[str, Any]) -> list[str]:
    value, test = bound["value"], bound["test_risk"]
    return [
        name,
        Flags.of(bound).signed(_plain(value, up=True)),
        _plain(bound["standard_error"], 2),
        _plain(bound["value_at_prior"], up=True),
        _plain(test),
        VACUOUS if value == VACUOUS else _plain(formatting.divide(value, test), up=True),
        _plain(bound["kl"], 2),
    ]


def _measured_error(report: dict[str, Any]) -> Iterator[str]:
    if report["relative_l2_error"] is not None:
        share = report["error_over_variation"]
        beside = "" if share is None else f" of the solution's size, and {_plain(share)} of its variation"
        yield f"Relative L2 error: {_plain(report['relative_l2_error'])}{beside}, for {report['error_network']}."


def print_report(report: dict[str, Any]) -> None:
    from pacviz.bounds.gradient import POOLED
    from pacviz.bounds.registry import BOUNDS
    from pacviz.settings import EVEN_SHARE

    bounds, headline = report["bounds"], report["bounds"][report["bound"]]
    noisy = next(bound for bound in (headline, *bounds.values()) if bound["weight_noise"])
    risk_claim, *other_claims = report["claims"]
    labels = f"m_d = {report['m_d']:,}" if report["m_d"] else "physics only"
    if report["labels_spent"] > (report["m_d"] or 0):
        labels += f" with {report['labels_spent']:,} labels spent in all"
    effort = f", effort {report['effort']:g}" if report.get("effort", 1) != 1 else ""
    rows: list[list[str] | None] = []
    for _, names in itertools.groupby(bounds, lambda name: BOUNDS[name].group):
        rows += [None, *(_bound_row(name, bounds[name]) for name in names)]
    losses = (
        [
            name,
            _plain(loss["scale"]),
            _plain(loss["test_risk"]),
            _plain(loss["test_risk_in_own_units"]),
            _plain(noisy["caps"][name]),
        ]
        for name, loss in report["losses"].items()
    )
    say(
        f"{report['title']}: preset {report['preset']}, seed {report['seed']}{effort}, "
        f"δ = {_plain(report['delta'])}, σ = {_plain(report['sigma'])}, {labels}\n",
        f"{risk_claim['sentence']} ({report['bound']}, {risk_claim['standing']})",
        *(f"Warning: {warning}" for warning in report["warnings"]),
        _table(["Bound", "Value", "± s.e.", "At prior", "Test risk", "Ratio", "KL"], rows[1:]),
        *filter(None, [flags.key(map(Flags.of, bounds.values())), (report["baseline"] or {}).get("sentence")]),
        _table(["Posterior's loss", "Scale", "Test risk", "In own units", "Cap"], losses),
        _table(["Loss", "Region"], ([name, loss["region"]] for name, loss in report["losses"].items()), words=2),
    )
    if POOLED.name in bounds and report["physics_share"] != EVEN_SHARE:
        say(f"{POOLED.name} gives {formatting.split_of_delta(report['physics_share'])}.")
    for reason in dict.fromkeys(report["not_offered"].values()):
        refused = ", ".join(name for name, why in report["not_offered"].items() if why == reason)
        say(f"Not offered: {refused}. {reason}")
    if (trained := report["posterior"])["objective"]:
        where = formatting.setting(trained["delta"], trained["sigma"], trained["m_d"], "plain")
        say(f"The posterior's weights were trained on {trained['objective']} at {where}.")
    say(f"Labels spent in all, for {report['bound']}: {report['labels_spent']:,}.")
    say(*_measured_error(report))
    say(
        f"\nWhat {report['bound']} rests on (--json lists this for every bound):",
        *(f"- {c}" for c in risk_claim["conditions"] if c not in report["warnings"]),
    )
    if len(free := [name for name in bounds if not BOUNDS[name].constant]) < len(bounds):
        say(f"These need no estimated constant: {', '.join(free)}. The others are conditional on theirs.")
    for claim in other_claims:
        say(f"\n{claim['sentence']} ({claim['standing']})", *(f"- {condition}" for condition in claim["conditions"]))
    say(f"\nThis is the run {report['run']}.")


def _claim(figures: dict[str, Any]) -> str:
    where = formatting.setting(figures["delta"], figures["sigma"], figures["m_d"], "plain", figures["labels_spent"])
    value = Flags.of(figures).worded(_plain(figures["value"], up=True))
    return f"{figures['bound']} {value} at {where} ({figures['standing']})"


def print_runs(content: dict[str, Any]) -> None:
    """Not a table, which would break the names that a user must copy."""
    for run in content["runs"]:
        parameters = ", ".join(f"{name} = {value:.4g}" for name, value in run["parameters"].items())
        about = [run["title"], parameters, run["data_file"], f"{run['preset']}, seed {run['seed']}"]
        lines = ["; ".join(filter(None, about)), run["error"], run["result"] and f"Bound: {_claim(run['result'])}"]
        lines += [f"Certificate: {_claim(each)}" for each in run["certificates"]]
        if run["unfinished_certificates"]:
            lines.append("A certification was interrupted. Finish it with certify --run and --fresh.")
        say(f"{run['name']}  ({run['status']}, {datetime.fromisoformat(run['created']).astimezone():%Y-%m-%d %H:%M})")
        say(*(f"    {line}" for line in lines if line), "")
    say(*(f"Warning: {message}" for message in content["unreadable"]))
    empty = "No runs yet. Whatever `pacviz certify` trains is one."
    say(f"They are kept in {content['folder']}." if content["runs"] else empty)


def print_cache(cache: dict[str, Any]) -> None:
    size = f"{cache['bytes'] / 1e6:.1f} MB in {counted(cache['entries'], 'entry', 'entries')}"
    say(
        f"Cleared {size} from {cache['folder']}."
        if cache["cleared"]
        else f"The cache at {cache['folder']} holds {size}.",
        f"Your runs and the ledger are in {cache['data_folder']}, which clearing leaves alone.",
    )


def print_reading(summary: dict[str, Any]) -> None:
    """Prints how a data file was read, from `Reading.summary`."""
    ranges = (
        [name, source, f"{summary[name]['count']:,}", *(f"{summary[name][k]:.12g}" for k in ("min", "max", "mean"))]
        for name, source in summary["columns"].items()
    )
    first_rows = (["" if value is None else f"{value:.12g}" for value in row] for row in summary["first_rows"])
    say(
        f"{counted(summary['rows'], 'observation')}, read as {summary['layout']}.",
        _table(["", "From", "Values", "Min", "Max", "Mean"], ranges),
        "The first rows:",
        _table(summary["columns"], first_rows, words=0),
        *(f"Warning: {warning}" for warning in summary["warnings"]),
    )


def print_sweep(result: dict[str, Any]) -> None:
    varying = result["varying"]

    def spread(row: dict[str, Any], name: str) -> str:
        return _plain(row[f"{name}_mean"]) + ("" if row[f"{name}_sd"] is None else f" ± {_plain(row[f'{name}_sd'], 2)}")

    def flags_of(row: dict[str, Any]) -> Flags:
        return Flags(*(bool(row[f"{name}_runs"]) for name in Flags._fields))

    key = flags.key(map(flags_of, result["summary"]))
    rows = (
        [
            *(str(row[name]) for name in varying),
            row["bound"],
            str(row["runs"]),
            flags_of(row).signed(spread(row, "value")),
            spread(row, "test_risk"),
        ]
        for row in result["summary"]
    )
    say(
        _table([*varying, "Bound", "Runs", "Value ± s.d.", "Test risk ± s.d."], rows),
        *([f"In at least one run: {key}"] if key else []),
        *(f"Failed: {failure}" for failure in result["failed"]),
        f"{counted(result['finished'], 'run')} finished and {len(result['failed'])} failed. "
        f"The tables are in {result['folder']}.",
    )
