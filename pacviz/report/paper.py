"""The paper's Tables 1 to 6, with our figures beside the published ones."""

import csv
import textwrap
from collections.abc import Callable, Iterator
from functools import cache

from pacviz import data
from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import paper
from pacviz.certificate.build import certify
from pacviz.certificate.rechecks import Recheck
from pacviz.certificate.records import Records
from pacviz.common import flags
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.common.flags import Flags
from pacviz.problems.reader import BENCHMARKS
from pacviz.report.tables import Table, as_markdown
from pacviz.settings import Experiment, Settings

Runs = Callable[[Experiment], Records]
NOT_RUN = "not run"
GENERATED_FROM_HERE = "<!-- From here on, written by benchmarks/paper_tables.py -->\n"
TITLES = {
    1: "Wave, as the observations become scarce",
    2: "The estimated constants",
    3: "30,000 observations",
    4: "300 observations: the Poincaré bounds",
    5: "300 observations: the Sobolev bounds",
    6: "Test risks against a network trained on all the data",
}


@cache
def published(table: str) -> list[dict[str, str]]:
    """With csv, since importing pandas for three small files would slow the page."""
    with (data.FOLDER / "published" / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _published(text: str) -> str:
    return fmt.number(float(text)) if text else "–"


def _cells(runs: Runs, number: int) -> Iterator[tuple[dict[str, str], paper.Cell | None]]:
    """Table 1 takes its rows for 300 and 30,000 observations from Tables 3 to 5, which it contradicts in print."""
    for row in published("bounds"):
        if row["problem"] == "wave" if number == 1 else row["table"] == str(number):
            run = runs(Experiment(problem=row["problem"], preset="paper"))
            yield row, paper.cell(run, BOUNDS[row["bound"]], int(row["m_d"]))


def _recheck(problem: str, check: Recheck) -> str:
    return f"On {problem}, {check.loss} reaches {fmt.percent(check.share)} of its {check.constant} {check.place}."


def footnote(runs: Runs, number: int) -> str:
    """What the signs in a table mean, and the labels that its rows spent."""
    if number == 2:
        return f"{flags.EXCEEDED} marks a loss with a constant that was exceeded when checked again."
    cells = [(row, ours) for row, ours in _cells(runs, number) if ours]
    rechecks = (_recheck(row["problem"], ours.exceeded) for row, ours in cells if ours.exceeded)
    spent = dict.fromkeys(f"{ours.labels_spent:,} at m_d = {int(row['m_d']):,}" for row, ours in cells)
    labels = f"Labels that ours spend, counting calibration: {'; '.join(spent)}." if spent else ""
    return " ".join(filter(None, [flags.key(ours.flags for _, ours in cells), *dict.fromkeys(rechecks), labels]))


def _bounds(runs: Runs, number: int) -> Table:
    rows = []
    for row, ours in _cells(runs, number):
        spread = f" ± {float(row['bound_sd']) / float(row['bound_at_posterior']):.0%}" if row["bound_sd"] else ""
        mine = [NOT_RUN] * 4
        if ours:
            value = ours.flags.signed(fmt.bound(ours.value))
            mine = [value, fmt.bound(ours.at_prior), fmt.number(ours.test_risk), fmt.number(ours.kl, 2)]
        cells = [f"m_d = {int(row['m_d']):,}" if number == 1 else row["problem"]]
        cells += [
            BOUNDS[row["bound"]].label.replace(" ", "\u00a0"),
            _published(row["bound_at_posterior"]) + spread,
            mine[0],
        ]
        if number != 3:
            cells.append(fmt.bound(ours.as_printed) if ours and ours.as_printed else "–")
        both = zip(("bound_at_prior", "test_risk", "kl"), mine[1:], strict=True)
        rows.append(cells + [f"{_published(row[column])} / {figure}" for column, figure in both])
    pairs = [f"{name}: published / ours" for name in ("U(π)", "Test risk", "KL")]
    return Table(
        ["", "Bound", "U(ρ), published", "U(ρ), ours", *([] if number == 3 else ["Ours, spending 2δ"]), *pairs],
        rows,
        words={1},
    )


def _constants(runs: Runs) -> Table:
    rows, columns = [], ("threshold", "c_sobolev", "c_poincare")
    for row in published("constants"):
        run = runs(Experiment(problem=row["problem"], preset="paper"))
        cells = [" / ".join(_published(row[column]) for column in columns)]
        for rule in ("paper", "gap"):
            try:
                found, index = certify(run, Settings(threshold_rule=rule)), run.setup.losses.index(row["loss"])
                exceeded = any(check.share > 1 for check in found.rechecked if check.loss == row["loss"])
                figures = " / ".join(fmt.number(getattr(found.constants, column)[index], 2) for column in columns)
                cells.append(Flags(constant_exceeded=exceeded).signed(figures))
            except MissingError:
                cells.append(NOT_RUN)
        rows.append([f"{row['problem']}, {row['loss']}", *cells])
    return Table(["L / C_S / C_P", "Published", "Ours, by the paper's rule", "Ours, by the smallest gap"], rows)


def _baseline(runs: Runs) -> Table:
    def risk(risks: dict[str, float] | None, loss: str) -> str:
        return fmt.number(sum(risks.values()) if loss == "total" else risks[loss]) if risks else NOT_RUN

    rows = []
    for row in published("baseline"):
        cells = [f"{_published(row['posterior'])} / {_published(row['baseline'])}"]
        for preset in ("paper", "fast"):
            run = runs(Experiment(problem=row["problem"], preset=preset))
            found = paper.outcome(run, SOBOLEV, paper.FULL_M_D)
            cells.append(
                f"{risk(found.test_risks if found else None, row['loss'])} / "
                f"{risk(paper.baseline_risks(run), row['loss'])}"
            )
        rows.append([f"{row['problem']}, {row['loss']}", *cells])
    return Table(["Posterior / baseline", "Published", "Ours, full size", "Ours, fast"], rows)


def table(runs: Runs, number: int) -> Table:
    return _constants(runs) if number == 2 else _baseline(runs) if number == 6 else _bounds(runs, number)


def main_results(runs: Runs) -> list[str]:
    """Our `sobolev` bound at 30,000 observations, beside the published one, for each problem."""
    phrases = []
    for name in BENCHMARKS:
        row = next(r for r in published("bounds") if (r["table"], r["bound"], r["problem"]) == ("3", "sobolev", name))
        ours = paper.cell(runs(Experiment(problem=name, preset="paper")), SOBOLEV, paper.FULL_M_D)
        theirs = _published(row["bound_at_posterior"])
        remarks = "; ".join(
            [f"published {theirs}", *(f"ours: {words}" for words in (ours.flags.words if ours else ()))]
        )
        phrases.append(f"**{fmt.bound(ours.value) if ours else NOT_RUN}** on {name} ({remarks})")
    return phrases


def schedule_check(runs: Runs) -> str:
    short, full = (
        paper.value(runs(Experiment(problem="reaction", preset="paper", schedule=schedule)), SOBOLEV, paper.FULL_M_D)
        for schedule in ("short", "paper")
    )
    if not (short and full):
        return "The comparison with the paper's 10,000 steps was not run."
    return (
        f"On reaction our 200 steps reach {fmt.bound(short)} and the paper's 10,000 reach "
        f"{fmt.bound(full)}, "
        f"a difference of {fmt.percent(abs(short / full - 1))}."
    )


def differences(runs: Runs) -> list[str]:
    return [
        "Priors. One seed's prior can be several times better or worse than a mean over five, and a bound follows its "
        "network's risk. Compare bound over test risk to compare the inequalities. The paper does not say how often it "
        "refreshes its loss weights; we do so every 100 steps.",
        "Thresholds. The paper searches from 1 to 10,000 after scaling the losses. We scale the grid to each loss, and "
        "take the threshold with the smallest gap. "
        "The paper's rule depends on its grid, so Table 2 does not match even "
        "under that rule. We also keep C_S at least C_P, as its definition implies.",
        "The programme. With unequal sample sizes the paper gives each loss δ/N and the joint constraint δ, which "
        "spends 2δ. Ours halves both. The column 'spending 2δ' uses the paper's split, and is not a bound at δ.",
        "Scarce data. As in the paper, the data loss borrows the initial condition's constants at 300 and 2 "
        "observations. The result then depends on how well two unrelated losses happen to match. "
        "Our thresholds for them are "
        "lower than the paper's, which matters most at 2 observations, where the threshold term rules.",
        f"Posteriors. Each bound trains its own, on a shorter schedule. {schedule_check(runs)}",
        "Averaging. The paper averages 100 weight draws over all points. We give every point its own draw.",
        "Table 1. Its Poincaré cells for wave disagree with Tables 3 and 4, so the published column takes "
        "those tables.",
        "Table 6. The paper's baseline takes 60,000 steps. Our full-size one takes 20,000, as many as the paper's own "
        "method gets on reaction. Both use the prior and posterior splits, labels included. "
        "A fast baseline runs its own race "
        "between starts, and can lose to the prior by luck.",
    ]


def as_document(runs: Runs) -> str:
    """The Paper page as Markdown, for docs/paper.md."""
    tables = [
        f"## Table {number}. {title}\n\n{as_markdown(table(runs, number))}"
        + (f"\n{note}\n" if (note := textwrap.fill(footnote(runs, number), 120)) else "")
        for number, title in TITLES.items()
    ]
    items = "".join(
        textwrap.fill(text, 120, initial_indent="- ", subsequent_indent="  ") + "\n" for text in differences(runs)
    )
    return "\n".join([GENERATED_FROM_HERE, f"## Why they differ\n\n{items}", *tables])
