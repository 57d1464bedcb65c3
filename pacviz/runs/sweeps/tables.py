"""A sweep's results as one tidy table, and as means and standard deviations over seeds."""

import json
import math
import statistics
from collections import defaultdict
from typing import Any

from pacviz.common.formatting import VACUOUS, divide
from pacviz.sweep.grid import Cell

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
_SUMMARISED = ("value", "value_at_prior", "test_risk", "ratio", "kl", "relative_l2_error")


def choice_columns(cells: list[Cell]) -> list[str]:
    return [name for name in dict.fromkeys(name for cell in cells for name in cell.choices) if name != "seed"]


def _written(cell: Cell, columns: list[str]) -> Row:
    values = {name: cell.choices.get(name, "") for name in columns}
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in values.items()}


def _number(value: Any) -> Any:
    return math.inf if value == VACUOUS else value


def tidy_rows(cell: Cell, report: dict[str, Any], columns: list[str]) -> list[Row]:
    """One row per bound."""
    used = {f"{name}_used": report[name] for name in ("preset", "delta", "sigma", "m_d")}
    return [
        {
            **_written(cell, columns),
            "seed": report["seed"],
            "bound": name,
            **{column: _number(bound[column]) for column in _OF_BOUND},
            "ratio": divide(_number(bound["value"]), bound["test_risk"]),
            "relative_l2_error": report["relative_l2_error"],
            "prior_status": report["prior_status"],
            **used,
        }
        for name, bound in report["bounds"].items()
    ]


def summary_rows(rows: list[Row], columns: list[str]) -> list[Row]:
    groups: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in (*columns, "bound"))].append(row)
    summary = []
    for key, members in groups.items():
        row = dict(zip((*columns, "bound"), key, strict=True)) | {"runs": len(members)}
        for name in _SUMMARISED:
            values = [member[name] for member in members if member[name] is not None]
            spread_exists = len(values) > 1 and all(map(math.isfinite, values))
            row[f"{name}_mean"] = statistics.fmean(values) if values else None
            row[f"{name}_sd"] = statistics.stdev(values) if spread_exists else None
        summary.append(row)
    return summary
