"""A sweep's results as tables: a row for each bound or claim of each run, and their means over seeds."""

import json
import math
from typing import Any

import pandas as pd

from pacviz.certificate.as_json import Report
from pacviz.common import escaping
from pacviz.common.flags import Flags
from pacviz.common.formatting import divide, from_json
from pacviz.runs.listing import verdict
from pacviz.runs.sweeps.grid import Cell

Row = dict[str, Any]

_OF_BOUND = (
    "value",
    "value_at_prior",
    "standard_error",
    "empirical_risk",
    "test_risk",
    "share_of_risk_above_caps",
    "kl",
)
_SUMMARISED = ["value", "value_at_prior", "test_risk", "ratio", "kl", "relative_l2_error"]


def _choices(cell: Cell, report: Report, columns: list[str]) -> Row:
    written = {name: cell.choices.get(name, "") for name in columns}
    flat = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in written.items()}
    return flat | {"seed": report["seed"]}


def _weighted_columns(report: Report, bound: str) -> Row:
    found = report.get("sample_weighted", {}).get("bounds", {}).get(bound)
    return {
        "weighted_value": found and from_json(found["value"]),
        "weighted_test_risk": found and found["test_risk"],
        "weighted_says_nothing": found and found["says_nothing"],
    }


def bound_rows(cell: Cell, report: Report, columns: list[str]) -> list[Row]:
    """The rows of results.csv for one run. What an earlier release's report lacks is left blank."""
    return [
        {
            **_choices(cell, report, columns),
            "bound": name,
            **{column: from_json(bound[column]) for column in _OF_BOUND},
            "ratio": divide(from_json(bound["value"]), bound["test_risk"]),
            **{column: report[column] for column in ("relative_l2_error", "prior_status")},
            **{f"{column}_used": report[column] for column in ("preset", "delta", "sigma", "m_d")},
            **{column: bound.get(column) for column in (*Flags._fields, "labels_spent")},
            **{column: report.get(column) for column in ("error_over_variation", "error_network", "trainer")},
            **_weighted_columns(report, name),
            "verdict": verdict(report),
        }
        for name, bound in report["bounds"].items()
    ]


def claim_rows(cell: Cell, report: Report, columns: list[str]) -> list[Row]:
    """The rows of claims.csv for one run."""
    return [
        {
            **_choices(cell, report, columns),
            **{column: claim[column] for column in ("quantity", "value", "standing", "sentence")},
            "conditions": " ".join(claim["conditions"]),
        }
        for claim in report.get("claims", [])
    ]


def summary_rows(rows: list[Row], columns: list[str]) -> list[Row]:
    """The rows of summary.csv: for each choice and bound, means and sample standard deviations over seeds."""
    if not rows:
        return []
    keys = [*columns, "bound"]
    table = pd.DataFrame(rows, dtype=object).astype(dict.fromkeys(_SUMMARISED, float))
    groups = table.groupby(keys, sort=False)
    figures = groups[_SUMMARISED].agg(["mean", "std"])
    figures.columns = [f"{name}_{'sd' if kind == 'std' else kind}" for name, kind in figures.columns]
    figures.insert(0, "runs", groups.size())
    for name in Flags._fields:
        figures[f"{name}_runs"] = groups[name].agg(lambda column: sum(map(bool, column)))
    figures["labels_spent"] = groups["labels_spent"].first()
    as_written = groups.head(1)[keys]  # the groups' own index would turn the 1 in [0.5, 1] into 1.0
    summary = pd.concat([as_written.reset_index(drop=True), figures.reset_index(drop=True)], axis=1)
    return summary.astype(object).replace({math.nan: None}).to_dict("records")


def as_csv(rows: list[Row]) -> str:
    """CSV in which a spreadsheet takes no text for a formula."""
    safe = [{name: escaping.spreadsheet(value) for name, value in row.items()} for row in rows]
    return pd.DataFrame(safe, dtype=object).to_csv(index=False, lineterminator="\n")
