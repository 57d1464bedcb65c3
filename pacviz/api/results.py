"""What a report gives: its network, its table, its charts and its exports."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pacviz.api.arguments import FileName
from pacviz.api.exporting import check_target, write_export
from pacviz.api.progress import showing
from pacviz.certificate import build
from pacviz.common.checks import plain, require
from pacviz.common.errors import InputError, require_torch, shorten
from pacviz.common.formatting import VACUOUS
from pacviz.runs import reopening
from pacviz.runs.startup import open_workspace

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

_FIRST_COLUMNS = ("value", "test_risk", "empirical_risk", "kl", "standard_error", "standing", "says_nothing")


def _checked(report: object) -> dict[str, Any]:
    content = plain(report)
    match content:
        case {"problem": str(), "bounds": dict(bounds)} if all(isinstance(each, dict) for each in bounds.values()):
            return content
    raise InputError(
        f"report must be what pacviz.certify returns, or its JSON once loaded, not {shorten(report)}. "
        "For a stored run, that is pacviz.certify(run=NAME)."
    )


def network(report: Mapping[str, Any]) -> Any:
    """The network that the report's `solution_error` and `residuals` are about, as a `torch.nn.Module` of your own.

    It maps (n, coordinates) to (n, fields) in physical units, and autograd passes through its inputs. It is the one
    that `held_out` certifies, unless unknown coefficients are learnt: then it is the solution at their estimate. Its
    attribute `coefficients` has the values that it holds.
    """
    with showing(None) as bars:
        opened, settings = reopening.reopen(open_workspace(), _checked(report), bars)
        solution, coefficients = reopening.solution_for(opened, settings)
    require_torch()
    from pacviz.networks.kinds import module_of

    return module_of(solution, opened.setup.problem, coefficients)


def table(report: Mapping[str, Any]) -> "pd.DataFrame":
    """A DataFrame with one row for each bound, indexed by its name. A number too large for a float is infinite."""
    import pandas as pd

    def cell(value: Any) -> Any:
        if value is None:
            return math.nan
        return math.inf if value == VACUOUS else value

    rows = {
        name: {column: cell(value) for column, value in bound.items() if not isinstance(value, dict)}
        for name, bound in _checked(report)["bounds"].items()
    }
    frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("bound")
    first = [name for name in _FIRST_COLUMNS if name in frame]
    return frame[first + [name for name in frame if name not in first]]


def export(report: Mapping[str, Any], path: FileName, *, overwrite: bool = False) -> None:
    """Write the report for a paper. Both kinds of file lead with the verdict, and give every claim's conditions.

    Args:
        path: A .tex file gets a methods paragraph and tables. It compiles alone, or through \\input with booktabs.
            An .html file gets the same with figures, and opens offline.
        overwrite: Replace the file even if it is not an unedited export of the same run.
    """
    content = _checked(report)
    with showing(None) as bars:
        opened, settings = reopening.reopen(open_workspace(), content, bars)
        is_quick = content.get("sigma") is None
        write_export(check_target(path, opened.run, overwrite), opened, settings, is_quick, overwrite)


def figure(
    report: Mapping[str, Any],
    name: str = "overview",
    *,
    field: str | None = None,
    loss: str | None = None,
    coefficient: str | None = None,
    further_directions: bool = False,
) -> "go.Figure":
    """A chart of the app, at the report's settings, as a Plotly figure. What it lacks is measured first.

    Of the bounds: overview, parts, gap, posterior; and against one setting: delta, sigma, m_d, threshold_factor.
    Of the climb from the test risk to a bound: sobolev_slack, poincare_slack.
    Of the solution, for one `field`: predicted, exact, error, spread, slice, phase; and for one `loss`: residual.
    Of the network as trained: true_risk; and for one `field`: estimated_error.
    Of unknown coefficients: fan, learning; and for one `coefficient`, or both of two: coefficients, estimate.
    Of the losses: training, histograms, gradients; and for one `loss`: poincare, sobolev, threshold, cumulants.
    With `further_directions`, gradients probes the paper's 100 directions, which takes minutes.
    """
    from pacviz.report import charts
    from pacviz.report.figures import standalone

    content = _checked(report)
    require("name", name, str, "the name of a chart")
    for kind, chosen in {"field": field, "loss": loss, "coefficient": coefficient}.items():
        require(kind, chosen, str | None, f"the name of a {kind}")
    require("further_directions", plain(further_directions), bool, "True or False")
    draw = charts.chart_named(name)
    with showing(None) as bars:
        opened, settings = reopening.reopen(open_workspace(), content, bars)
        if name == "training" and not opened.setup.network.trainable:
            raise InputError("This network is your own, so pacviz has no record of its training.")
        certificate = build.certify(opened.records, settings, reopening.attempts_for(opened, settings))
        drawn = draw(charts.Subject(opened.records, certificate, field, loss, coefficient, further_directions))
    return standalone.as_plotly(drawn, certificate.problem)
