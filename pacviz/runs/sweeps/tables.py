"""A sweep's results as one tidy table, and as means and standard deviations over seeds."""

import json
import math
from typing import Any

import pandas as pd

from pacviz.certificate.as_json import Report
from pacviz.common import escaping
from pacviz.common.flags import Flags
from pacviz.common.formatting import divide, from_json
from pacviz.runs.sweeps.grid import Cell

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


def choice_columns(cells: list[Cell]) -> list[str]:
    return [name for name in dict.fromkeys(name for cell in cells for name in cell.choices) if name != "seed"]


def _weighted_columns(report: Report, bound: str) -> dict[str, Any]:
    found = report.get("sample_weighted", {}).get("bounds", {}).get(bound)
    return {
        "weighted_value": found and from_json(found["value"]),
        "weighted_test_risk": found and found["test_risk"],
        "weighted_says_nothing": found and found["says_nothing"],
    }


def tidy_rows(cell: Cell, report: Report, columns: list[str]) -> list[dict[str, Any]]:
    """One row per bound."""
    written = {name: cell.choices.get(name, "") for name in columns}
    return [
        {
            **{name: json.dumps(value) if isinstance(value, dict) else value for name, value in written.items()},
            "seed": report["seed"],
            "bound": name,
            **{column: from_json(bound[column]) for column in _OF_BOUND},
            "ratio": divide(from_json(bound["value"]), bound["test_risk"]),
            **{column: report[column] for column in ("relative_l2_error", "prior_status")},
            **{f"{column}_used": report[column] for column in ("preset", "delta", "sigma", "m_d")},
            # A result that an earlier release left in the folder lacks these.
            **{column: bound.get(column) for column in (*Flags._fields, "labels_spent")},
            **{column: report.get(column) for column in ("error_over_variation", "error_network", "trainer")},
            **_weighted_columns(report, name),
        }
        for name, bound in report["bounds"].items()
    ]


def summary_rows(rows: list[dict[str, Any]], columns: list[str]) -> list[dict[str, Any]]:
    if not rows:
        return []
    table = pd.DataFrame(rows, dtype=object).astype(dict.fromkeys(_SUMMARISED, float))
    groups = table.groupby([*columns, "bound"], sort=False)
    summary = groups[_SUMMARISED].agg(["mean", "std"])
    summary.columns = [f"{name}_{'sd' if kind == 'std' else kind}" for name, kind in summary.columns]
    summary.insert(0, "runs", groups.size())
    for name in Flags._fields:
        summary[f"{name}_runs"] = groups[name].agg(lambda column: sum(map(bool, column)))
    summary["labels_spent"] = groups["labels_spent"].first()
    # The choices as they were written: grouping would turn the 1 in [0.5, 1] into 1.0.
    summary = pd.concat(
        [groups.head(1)[[*columns, "bound"]].reset_index(drop=True), summary.reset_index(drop=True)], axis=1
    )
    return summary.astype(object).replace({math.nan: None}).to_dict("records")


def as_csv(rows: list[dict[str, Any]]) -> str:
    safe = [{name: escaping.spreadsheet(value) for name, value in row.items()} for row in rows]
    return pd.DataFrame(safe, dtype=object).to_csv(index=False, lineterminator="\n")
