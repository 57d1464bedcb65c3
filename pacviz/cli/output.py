"""What the commands print, but for the report of `certify`. Markup is off, so that users' text stays text."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from pacviz.common import flags, formatting
from pacviz.common.flags import Flags
from pacviz.common.formatting import counted, json_safe

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def printable(text: str) -> str:
    """The text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def say(*items: str | Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for item in items:
        console.print(printable(item) if isinstance(item, str) else item)


def table_of(headings: Iterable[str], rows: Iterable[Iterable[str] | None], words: int = 1) -> Table:
    """A table whose first `words` columns are text, and the rest figures. A row that is None is left blank."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < words else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row or []))
    return table


def figure(value: float | str, digits: int = 3, up: bool = False) -> str:
    """A number from a report, which may be the word "vacuous"."""
    return value if isinstance(value, str) else formatting.number(value, digits, style="plain", up=up)


def agreed(notice: str, question: str, yes: bool) -> bool:
    """Print a notice, and ask the question if someone is there. In a script, the command itself is the answer."""
    print(printable(notice), file=sys.stderr)
    return yes or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()) or typer.confirm(question, err=True)


def show(content: dict[str, Any], as_json: bool, in_words: Callable[[dict[str, Any]], None]) -> None:
    """Print a command's result: as one JSON object, or else with `in_words`."""
    if as_json:
        print(json.dumps(json_safe(content), indent=2, allow_nan=False))
    else:
        in_words(content)


def print_values(columns: dict[str, dict[str, Any]]) -> None:
    """Print a row for each bound, with a column of values under each heading."""
    found = [each["bounds"] for each in columns.values()]
    rows = ([name, *(figure(bounds[name]["value"], up=True) for bounds in found)] for name in found[0])
    say(table_of(["Bound", *columns], rows))


def _claim(figures: dict[str, Any]) -> str:
    where = formatting.setting(figures["delta"], figures["sigma"], figures["m_d"], "plain", figures["labels_spent"])
    value = Flags.of(figures).worded(figure(figures["value"], up=True))
    return f"{figures['bound']} {value} at {where} ({figures['standing']})"


def print_runs(content: dict[str, Any]) -> None:
    """Print the list of runs. It is not a table, which would break the names that a user must copy."""
    for run in content["runs"]:
        parameters = ", ".join(f"{name} = {value:.4g}" for name, value in run["parameters"].items())
        about = [run["title"], parameters, run["data_file"], f"{run['preset']}, seed {run['seed']}"]
        lines = ["; ".join(filter(None, about)), run["error"], run["solution"]]
        lines += [f"Bound: {_claim(run['result'])}"] if run["result"] else []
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
    """Print how a data file was read, from `Reading.summary`."""
    ranges = (
        [name, source, f"{summary[name]['count']:,}", *(f"{summary[name][k]:.12g}" for k in ("min", "max", "mean"))]
        for name, source in summary["columns"].items()
    )
    say(
        f"{counted(summary['rows'], 'observation')}, read as {summary['layout']}.",
        table_of(["", "From", "Values", "Min", "Max", "Mean"], ranges),
        *(f"Warning: {warning}" for warning in summary["warnings"]),
    )


def print_sweep(result: dict[str, Any]) -> None:
    varying = result["varying"]

    def spread(row: dict[str, Any], name: str) -> str:
        return figure(row[f"{name}_mean"]) + ("" if row[f"{name}_sd"] is None else f" ± {figure(row[f'{name}_sd'], 2)}")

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
        table_of([*varying, "Bound", "Runs", "Value ± s.d.", "Test risk ± s.d."], rows),
        *([f"In at least one run: {key}"] if key else []),
        *(f"Failed: {failure}" for failure in result["failed"]),
        f"{counted(result['finished'], 'run')} finished and {len(result['failed'])} failed. "
        f"The tables are in {result['folder']}.",
    )
