"""`pacviz check`: how a problem and its observations are read. It opens no workspace, so it can store nothing."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from pacviz.accuracy.proof import why_no_proof
from pacviz.cli.output import figure, print_reading, say, table_of
from pacviz.common.errors import InputError
from pacviz.common.formatting import listed
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import Setup, problem_of
from pacviz.problems.checks import problem_warnings
from pacviz.problems.definedness import check_defined
from pacviz.problems.observations import Choices, read_file
from pacviz.problems.scales import choose_scaling
from pacviz.problems.typeset import plain_region
from pacviz.settings import Experiment

_WITHOUT_A_RESERVE = (
    "posterior rows. So small a file can certify only before they are looked at: "
    "for a certificate, give --fresh the first time that you run certify."
)


def _observations(experiment: Experiment, file: Path, choices: Choices) -> dict[str, Any]:
    """As `pacviz observations` gives them, but with the splits' sizes, and with no row that could certify."""
    problem = problem_of(experiment)
    reading = read_file(file, choices, problem)
    rows = Observations.of(reading.name, reading.rows, reading.warnings, reading.measured(problem))
    splits = Setup.of(experiment, rows).labels
    shown = np.delete(rows.rows, rows.certifying, axis=0)
    has_values = ~np.isnan(shown).all(axis=0)  # a few rows may all lack one field
    columns = dict(compress(reading.columns.items(), np.ravel(has_values)))
    visible = replace(reading, rows=shown[:, has_values], columns=columns)
    return visible.summary() | {"rows": len(rows.rows), "splits": splits}


def check(experiment: Experiment, file: Path | None, choices: Choices) -> dict[str, Any]:
    """What `pacviz check --json` prints. Input that `certify` could not read raises the same `InputError`."""
    problem = problem_of(experiment)
    check_defined(problem, labels_from_solution=not file)
    warnings = list(problem_warnings(problem, bool(experiment.prior_labels)))
    observations = _observations(experiment, file, choices) if file else None
    if observations:
        warnings += observations["warnings"]
    else:
        try:
            Setup.of(experiment)
        except InputError as error:  # a problem may be checked before its observations exist
            warnings.append(str(error))
    scales = choose_scaling(problem).losses
    return {
        "title": problem.title,
        "domain": {name: list(ends) for name, ends in zip(problem.coordinates, problem.box, strict=True)},
        "fields": list(problem.fields),
        "parameters": {name: value for name, value in problem.parameters.items() if name not in problem.unknowns},
        "unknowns": {name: list(ends) for name, ends in problem.unknowns.items()},
        "functions": {each.call: each.text for each in problem.functions.values()},
        "equations": {
            each.name: {"text": each.text, "role": each.role, "region": plain_region(each), "scale": scales[each.name]}
            for each in problem.equations
        },
        "solution": list(problem.solution or ()),
        "why_no_proof": why_no_proof(problem),
        "observations": observations,
        "warnings": warnings,
    }


def _ranges(ranges: dict[str, list[float]]) -> str:
    return ", ".join(f"{name} in [{low:.12g}, {high:.12g}]" for name, (low, high) in ranges.items())


def print_check(found: dict[str, Any]) -> None:
    """Print what `check` found, with the warnings last."""
    facts = {
        "Fields": ", ".join(found["fields"]),
        "Domain": _ranges(found["domain"]),
        "Parameters": ", ".join(f"{name} = {value:.6g}" for name, value in found["parameters"].items()),
        "Unknowns": _ranges(found["unknowns"]),
        **{f"Function {call}": text for call, text in found["functions"].items()},
        "Exact solution": ", ".join(found["solution"]) and f"given for {listed(found['solution'])}",
        "Proof of the error": f"none. {found['why_no_proof']}"
        if found["why_no_proof"]
        else "on offer, with certify --prove. It may still fail on a poor network.",
    }
    rows = (
        [name, each["role"], each["text"], each["region"], figure(each["scale"])]
        for name, each in found["equations"].items()
    )
    say(found["title"], *(f"{name}: {fact}" for name, fact in facts.items() if fact))
    say(table_of(["Name", "Role", "Equation", "Region", "Loss ÷"], rows, words=4))
    if observations := found["observations"]:
        print_reading(observations | {"warnings": []})
        counts = listed(f"{count:,} {name}" for name, count in observations["splits"].items() if count)
        hidden = "reserve." if observations["splits"]["reserve"] else _WITHOUT_A_RESERVE
        say(f"They are split at random: {counts}. The table leaves out the {hidden}")
    say(*([f"Warning: {warning}" for warning in found["warnings"]] or ["No warnings."]))
