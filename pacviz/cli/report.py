"""The report of `pacviz certify`, as the terminal shows it. All of it is read from the report's JSON.

By default it fits one screen, and answers in order: is the solution right, what is guaranteed, and what to do next.
"""

import itertools
from collections.abc import Iterator
from typing import Any

from rich.table import Table

from pacviz.bounds.gradient import POOLED
from pacviz.bounds.held_out import HELD_OUT
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.as_json import NOT_ASKED, Report, read_settings
from pacviz.certificate.claims import solution_error
from pacviz.certificate.claims.residuals import LARGEST
from pacviz.cli.output import figure, say, table_of
from pacviz.common import flags, formatting
from pacviz.common.flags import Flags
from pacviz.common.formatting import VACUOUS
from pacviz.records import residuals
from pacviz.report.methods import on_the_solution, on_the_unknowns, whether_certified
from pacviz.report.solution_wording import is_misfit
from pacviz.settings import EVEN_SHARE

# These kinds have a place of their own, or are left to --details. Any other is printed with all its conditions.
_SHORTENED = (solution_error.KIND, "coefficients", "noise", "risk", "residuals", LARGEST)
_MOST_EFFORT = 100
_MORE_EFFORT = 4  # times as much


def _title(report: Report) -> str:
    parts = ["your network" if report["network"] else f"preset {report['preset']}", f"seed {report['seed']}"]
    if report["effort"] != 1:
        parts.append(f"effort {report['effort']:g}")
    sigma = report["sigma"] if report["bounds"][report["bound"]]["weight_noise"] else None
    parts.append(formatting.setting(report["delta"], sigma, report["m_d"], "plain", report["labels_spent"]))
    return f"{report['title']} (run {report['run']}): {', '.join(parts)}"


def _claims(report: Report, kind: str) -> list[dict[str, Any]]:
    return [claim for claim in report["claims"] if claim["kind"] == kind]


def _has_too_few(report: Report) -> bool:
    """Whether the observations are too few for the headline bound. Its claim then says so, and has no value."""
    (risk,) = _claims(report, "risk")
    return risk["value"] is None


def _what_is_guaranteed(report: Report) -> Iterator[str]:
    """A paragraph on the headline bound, and one that sets the proved true risk beside the held-out bound."""
    name = report["bound"]
    headline = report["bounds"][name]
    (risk,) = _claims(report, "risk")
    caps = formatting.listed(dict.fromkeys(figure(cap, 2) for cap in headline["caps"].values()))
    errors = "residuals and data errors" if report["m_d"] else "residuals"
    scaled = "scaled " if any(loss["scale"] != 1 for loss in report["losses"].values()) else ""
    noise = " under weight noise" if headline["weight_noise"] else ""
    meaning = f"The risk sums the mean squared {scaled}{errors}{noise}, each square capped at {caps}."
    firmness = whether_certified(BOUNDS[name], risk["standing"], report["attempts"] or 0)
    if not _has_too_few(report):
        yield f"{risk['sentence']} {meaning} {firmness}"
    elif report["fresh"] and report["observations"]:
        yield f"{risk['sentence']} Certifying has spent these rows all the same, so they cannot certify again."
    else:
        yield risk["sentence"]

    sentences = []
    held_out = report["bounds"].get(HELD_OUT.name) if name != HELD_OUT.name else None
    if held_out and not (_has_too_few(report) and held_out["says_nothing"]):
        value = Flags.of(held_out).worded(figure(held_out["value"], up=True))
        sentences.append(f"Without the noise, {HELD_OUT.label} gives {value}, under its own cap.")
    sentences += [claim["sentence"] for claim in _claims(report, "residuals")]
    if sentences:
        yield " ".join(sentences)
    for claim in report["claims"]:
        if claim["kind"] not in _SHORTENED:
            yield " ".join([claim["sentence"], *claim["conditions"]])


def _to_improve(report: Report, is_stored: bool) -> str:
    """How to get a better network. A stored run's effort is fixed, so then it takes the problem again."""
    if report["network"]:
        return "Train your network further, and give it to pacviz.certify again."
    again = "certify its problem, in place of --run," if is_stored else "repeat this"
    unfrozen = " and without --fresh" if report["fresh"] else ""
    if limits := [name for name in ("width", "depth", "steps") if report[name]]:  # more effort cannot make up for them
        return f"To let pacviz choose, {again} with no setting for {formatting.listed(limits)}{unfrozen}."
    if report["effort"] >= _MOST_EFFORT:
        return "Check the equations with pacviz check, or try another seed."
    return (
        f"To train for longer, {again} with --effort {min(_MORE_EFFORT * report['effort'], _MOST_EFFORT):g}{unfrozen}."
    )


def _what_next(report: Report, is_stored: bool, can_certify: bool) -> Iterator[str]:
    found = report["solution_error"]
    if found["verdict"] == "unknown" and report["prior_status"] == "converged" and report["residuals"]:
        yield (
            "The sampled residuals are small already, so more training will not settle this. Remove the cause from the "
            "equations, or compare with a classical solver."
        )
    elif found["verdict"] != "accurate":
        yield _to_improve(report, is_stored)
    if found["verdict"] != "inaccurate" and found["why_not"] == NOT_ASKED:
        yield "Add --prove to try for a proof of the error."
    elif any(each["why_not"] == residuals.NOT_ASKED for each in (report["residuals"] or {}).values()):
        yield "Add --prove to try for a proof of the true risk."
    if found["verdict"] == "accurate" and can_certify and not (report["fresh"] or _has_too_few(report)):
        yield f"Add --fresh to bound on {'the reserved rows, once' if report['observations'] else 'a new sample'}."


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
        experiment, _ = read_settings(report)
        what = "Relative misfit to the test rows, noise included" if is_misfit(experiment) else "Relative L2 error"
        yield f"{what}: {figure(report['relative_l2_error'])}{beside}, for {report['error_network']}."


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


def _print_details(report: Report) -> None:
    say(_bounds_table(report["bounds"]), *_about_the_bounds(report))
    say(_losses_table(report["losses"]), *_about_the_network(report))
    say("\nEvery claim, and what it rests on (--json lists this for every bound):")
    for claim in report["claims"]:
        conditions = (each for each in claim["conditions"] if each not in report["warnings"])
        say(f"\n{claim['sentence']}", *(f"- {each}" for each in conditions))


def print_report(
    report: Report, details: bool = False, weighted: bool = False, is_stored: bool = False, can_certify: bool = False
) -> None:
    """Print the verdict, the headline bound and the warnings, then whatever more is asked for, then the next steps.

    Args:
        details: Also every bound and loss, and all the conditions of every claim.
        weighted: Also the bounds on the sample-weighted risk.
        is_stored: Whether the command named a stored run, and not a problem.
        can_certify: Whether a fresh split can be drawn for these settings.
    """
    noise = (claim["sentence"] for claim in _claims(report, "noise"))
    is_it_right = [on_the_solution(report["claims"]), " ".join([on_the_unknowns(report["claims"]), *noise]).strip()]
    if _has_too_few(report):  # then the estimates are the result
        is_it_right.reverse()
    say(_title(report), "", *filter(None, is_it_right), "", *_what_is_guaranteed(report))
    say(*(f"Warning: {warning}" for warning in report["warnings"]))
    if details:
        _print_details(report)
    if weighted:
        _print_weighted(report)
    steps = list(_what_next(report, is_stored, can_certify))
    if not details:
        steps.append("--details shows every bound and condition.")
    if steps:
        say(f"\nNext: {' '.join(steps)}")
