"""The report of `pacviz certify`, as the terminal shows it. All of it is read from the report's JSON."""

import itertools
from collections.abc import Iterator
from typing import Any

from rich.table import Table

from pacviz.bounds.gradient import POOLED
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.as_json import NOT_ASKED, Report
from pacviz.certificate.claims import solution_error
from pacviz.cli.output import figure, say, table_of
from pacviz.common import flags, formatting
from pacviz.common.flags import Flags
from pacviz.common.formatting import VACUOUS
from pacviz.settings import EVEN_SHARE


def _title(report: Report) -> str:
    parts = [f"preset {report['preset']}", f"seed {report['seed']}"]
    if report["effort"] != 1:
        parts.append(f"effort {report['effort']:g}")
    parts.append(formatting.setting(report["delta"], report["sigma"], report["m_d"], "plain", report["labels_spent"]))
    if not report["m_d"]:
        parts.append("physics only")
    return f"{report['title']}: {', '.join(parts)}\n"


def _bound_row(name: str, bound: dict[str, Any]) -> list[str]:
    value = bound["value"]
    ratio = VACUOUS if value == VACUOUS else formatting.divide(value, bound["test_risk"])
    return [
        name,
        Flags.of(bound).signed(figure(value, up=True)),
        figure(bound["standard_error"], 2),
        figure(bound["value_at_prior"], up=True),
        figure(bound["test_risk"]),
        figure(ratio, up=True),
        figure(bound["kl"], 2),
    ]


def _bounds_table(bounds: dict[str, Any]) -> Table:
    """With a blank row between groups."""
    rows: list[list[str] | None] = []
    for _, names in itertools.groupby(bounds, lambda name: BOUNDS[name].group):
        rows += [None, *(_bound_row(name, bounds[name]) for name in names)]
    return table_of(["Bound", "Value", "± s.e.", "At prior", "Test risk", "Ratio", "KL"], rows[1:])


def _losses_table(losses: dict[str, Any]) -> Table:
    rows = (
        [name, loss["region"], *(figure(loss[column]) for column in ("scale", "test_risk", "test_risk_in_own_units"))]
        for name, loss in losses.items()
    )
    return table_of(["Posterior's loss", "Region", "Scale", "Test risk", "In own units"], rows, words=2)


def _about_the_bounds(report: Report) -> Iterator[str]:
    bounds = report["bounds"]
    if key := flags.key(map(Flags.of, bounds.values())):
        yield key
    if report["baseline"]:
        yield report["baseline"]["sentence"]
    unconditional = [name for name in bounds if not BOUNDS[name].constant]
    if len(unconditional) < len(bounds):
        yield f"These need no estimated constant: {', '.join(unconditional)}. The others are conditional on theirs."
    if POOLED.name in bounds and report["physics_share"] != EVEN_SHARE:
        yield f"{POOLED.name} gives {formatting.split_of_delta(report['physics_share'])}."
    for reason in dict.fromkeys(report["not_offered"].values()):
        names = ", ".join(name for name, why in report["not_offered"].items() if why == reason)
        yield f"Not offered: {names}. {reason}"


def _about_the_network(report: Report) -> Iterator[str]:
    trained = report["posterior"]
    if trained["objective"]:
        where = formatting.setting(trained["delta"], trained["sigma"], trained["m_d"], "plain")
        yield f"The posterior's weights were trained on {trained['objective']} at {where}."
    if report["relative_l2_error"] is not None:
        share = report["error_over_variation"]
        beside = "" if share is None else f" of the solution's size, and {figure(share)} of its variation"
        yield f"Relative L2 error: {figure(report['relative_l2_error'])}{beside}, for {report['error_network']}."


def _print_weighted(report: Report) -> None:
    weighted = report["sample_weighted"]
    rows = (
        [name, Flags.of(bound).signed(figure(bound["value"], up=True)), figure(bound["test_risk"])]
        for name, bound in weighted["bounds"].items()
    )
    say(f"\nAll above is on the plain sum of the risks. {weighted['meaning']}")
    say(table_of(["Bound", "On the weighted risk", "Weighted test risk"], rows))
    if key := flags.key(map(Flags.of, weighted["bounds"].values())):
        say(key)


def print_report(report: Report, weighted: bool = False) -> None:
    """Print the verdict, the headline bound, every bound, the losses and each claim's conditions."""
    claims = report["claims"]
    on_solution = [claim for claim in claims if claim["kind"] == solution_error.KIND]
    (risk,) = (claim for claim in claims if claim["kind"] == "risk")
    others = [claim for claim in claims if claim is not risk and claim not in on_solution]
    say(_title(report), *(claim["sentence"] for claim in on_solution))
    if report["solution_error"]["why_not"] == NOT_ASKED and report["solution_error"]["verdict"] == "accurate":
        say("That is an estimate. Add --prove to try for a proof.")
    say(f"\n{risk['sentence']} ({report['bound']}, {risk['standing']})")
    say(*(f"Warning: {warning}" for warning in report["warnings"]))
    say(_bounds_table(report["bounds"]), *_about_the_bounds(report))
    for claim in others:
        say(f"\n{claim['sentence']}", *(f"- {condition}" for condition in claim["conditions"]))
    say(_losses_table(report["losses"]), *_about_the_network(report))
    for claim in on_solution:
        if claim["conditions"]:
            heading = "proof" if claim["standing"] == "proved" else "estimate"
            say(f"\nWhat the {heading} of the error rests on:", *(f"- {each}" for each in claim["conditions"]))
    say(f"\nWhat {report['bound']} rests on (--json lists this for every bound):")
    say(*(f"- {condition}" for condition in risk["conditions"] if condition not in report["warnings"]))
    say(f"\nThis is the run {report['run']}.")
    if weighted:
        _print_weighted(report)
