"""The paper's Tables 1 to 6, with our figures beside the published ones."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.paper import BASELINE_STEPS, FULL_M_D, Cell, Risks
from pacviz.common import flags
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.problems.reader import BENCHMARKS
from pacviz.report import ranking, seeds
from pacviz.report.seeds import Figures, column, published, spread, where
from pacviz.report.tables import Table, as_markdown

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


def _published(text: str) -> str:
    return fmt.number(float(text)) if text else "–"


def _cells(ours: Figures, number: int) -> Iterator[tuple[dict[str, str], list[Cell]]]:
    """Table 1 takes its rows for 300 and 30,000 observations from Tables 3 to 5, which it contradicts in print."""
    for row in published("bounds"):
        if row["problem"] == "wave" if number == 1 else row["table"] == str(number):
            yield row, ours.beside(row)


def _seeds_run(ours: Figures, number: int) -> str:
    counts = {name: ours.seeds(name) for name in (["wave"] if number == 1 else BENCHMARKS)}
    if (most := max(counts.values())) == 1:
        return "Ours are seed 0."
    over = f"{most} seeds"
    if min(counts.values()) < most:
        over = fmt.listed(f"{count} seeds on {name}" for name, count in counts.items() if count > 1)
    if single := [name for name, count in counts.items() if count == 1]:
        over += f", and seed 0 alone on {fmt.listed(single)}"
    if number == 6:
        return f"Our full-size posteriors are means ± standard deviations over {over}; our other networks are seed 0."
    return f"Ours are means ± standard deviations over {over}."


def caption(ours: Figures, number: int) -> str:
    return ("" if number == 2 else "Published figures are means over five seeds. ") + _seeds_run(ours, number)


def _rechecks(cells: list[Cell]) -> Iterator[str]:
    """The worst on each problem, for each constant. C_S often equals C_P, and the two then share a sentence."""
    checks = sorted((cell.problem, cell.exceeded, cell.seed) for cell in cells if cell.exceeded)
    worst = {(problem, check.constant): (check, seed) for problem, check, seed in checks}
    alike = defaultdict[tuple[str, str], list[str]](list)
    for (problem, constant), (check, seed) in sorted(worst.items()):
        reached = f"At worst on {problem}, {check.loss} reaches {fmt.percent(check.share)} of its"
        alike[reached, f"{check.place} (seed {seed})."].append(constant)
    for (reached, place), constants in alike.items():
        yield f"{reached} {fmt.listed(constants)} {place}"


def footnote(ours: Figures, number: int) -> str:
    """What the signs in a table mean, and the labels that its rows spent."""
    cells = [cell for _, by_seed in _cells(ours, number) for cell in by_seed]
    if number == 2:
        cells, key = ours.cells, f"{flags.EXCEEDED} marks a loss with a constant that was exceeded when checked again."
    else:
        key = flags.key(cell.flags for cell in cells)
    if any(any(cell.flags) and ours.seeds(cell.problem) > 1 for cell in cells):
        key += " A fraction beside a sign counts the seeds that have it."
    if number == 2 or not cells:
        return key
    spent = dict.fromkeys(f"{cell.labels_spent:,} at m_d = {cell.m_d:,}" for cell in cells)
    labels = f"Labels that ours spend, counting calibration: {'; '.join(spent)}."
    return " ".join(filter(None, [key, *_rechecks(cells), labels]))


def _bounds(ours: Figures, number: int) -> Table:
    rows = []
    for row, mine in _cells(ours, number):
        theirs = f" ± {float(row['bound_sd']) / float(row['bound_at_posterior']):.0%}" if row["bound_sd"] else ""
        cells = [
            f"m_d = {int(row['m_d']):,}" if number == 1 else row["problem"],
            BOUNDS[row["bound"]].label.replace(" ", "\u00a0"),
            _published(row["bound_at_posterior"]) + theirs,
            seeds.signed(spread(column(mine, "value"), up=True), [cell.flags for cell in mine]),
        ]
        if number != 3:
            cells.append(spread(column(mine, "as_printed"), up=True) if mine[0].as_printed else "–")
        beside = {
            "bound_at_prior": spread(column(mine, "at_prior"), up=True),
            "test_risk": spread(column(mine, "test_risk")),
            "kl": spread(column(mine, "kl"), 2),
        }
        rows.append(cells + [f"{_published(row[name])} / {figure}" for name, figure in beside.items()])
    pairs = [f"{name}: published / ours" for name in ("U(π)", "Test risk", "KL")]
    return Table(
        ["", "Bound", "U(ρ), published", "U(ρ), ours", *([] if number == 3 else ["Ours, spending 2δ"]), *pairs],
        rows,
        words={1},
    )


def _constants(ours: Figures) -> Table:
    rows, names = [], ("threshold", "c_sobolev", "c_poincare")
    for row in published("constants"):
        cells = [" / ".join(_published(row[name]) for name in names)]
        for rule in ("paper", "gap"):
            mine = where(ours.constants, problem=row["problem"], loss=row["loss"], rule=rule)
            figures = " / ".join(spread(column(mine, name), 2) for name in names)
            cells.append(seeds.signed(figures, [Flags(constant_exceeded=each.exceeded) for each in mine]))
        rows.append([f"{row['problem']}, {row['loss']}", *cells])
    return Table(["L / C_S / C_P", "Published", "Ours, by the paper's rule", "Ours, by the smallest gap"], rows)


def _risk(networks: list[Risks], loss: str) -> str:
    risks = [sum(each.by_loss.values()) if loss == "total" else each.by_loss[loss] for each in networks]
    return spread(risks) if risks else NOT_RUN


def _baseline(ours: Figures) -> Table:
    rows = []
    for row in published("baseline"):
        cells = [f"{_published(row['posterior'])} / {_published(row['baseline'])}"]
        for preset in ("paper", "fast"):
            mine = where(ours.risks, problem=row["problem"], preset=preset)
            baselines = [each for each in mine if each.baseline_steps]
            baselines = where(baselines, baseline_steps=BASELINE_STEPS) if preset == "paper" else baselines
            cells.append(" / ".join(_risk(each, row["loss"]) for each in (where(mine, baseline_steps=None), baselines)))
        rows.append([f"{row['problem']}, {row['loss']}", *cells])
    return Table(["Posterior / baseline", "Published", "Ours, full size", "Ours, fast"], rows)


def table(ours: Figures, number: int) -> Table:
    return _constants(ours) if number == 2 else _baseline(ours) if number == 6 else _bounds(ours, number)


def main_results(ours: Figures) -> list[str]:
    """Our `sobolev` bound at 30,000 observations, beside the published one, for each problem."""
    phrases = []
    for row, mine in _cells(ours, 3):
        if row["bound"] == SOBOLEV.name:
            flagged = (f"ours: {words}" for words in seeds.worded([cell.flags for cell in mine]))
            remarks = "; ".join([f"published {_published(row['bound_at_posterior'])}", *flagged])
            phrases.append(f"**{spread(column(mine, 'value'), up=True)}** on {row['problem']} ({remarks})")
    return phrases


def _schedule_check(ours: Figures) -> str:
    (short,) = column(where(ours.cells, problem="reaction", seed=0, m_d=FULL_M_D, bound=SOBOLEV.name), "value")
    full = ours.on_papers_schedule
    return (
        f"On reaction at seed 0, our 200 steps reach {fmt.bound(short)} and the paper's 10,000 reach "
        f"{fmt.bound(full)}, a difference of {fmt.percent(abs(short / full - 1))}."
    )


def _shorter_baseline(ours: Figures) -> str:
    reaction = where(ours.risks, problem="reaction", preset="paper")
    (short,) = (each for each in reaction if each.baseline_steps not in (None, BASELINE_STEPS))
    return (
        f"On reaction the paper's own method gets {short.baseline_steps:,} steps, and a baseline with as few has a "
        f"total of {_risk([short], 'total')}."
    )


def differences(ours: Figures) -> list[str]:
    return [
        "Priors. A bound follows its network's risk, and our priors are not the paper's. Compare bound over test risk "
        "to compare the inequalities. The paper does not say how often it refreshes its loss weights; we do so every "
        "100 steps.",
        "Seeds. The paper keeps one set of points for all its seeds, and each of ours draws its own. Each bound is on "
        "its own seed's network, so a mean of them describes the method and guarantees nothing.",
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
        f"Posteriors. Each bound trains its own, on a shorter schedule. {_schedule_check(ours)}",
        "Averaging. The paper averages 100 weight draws over all points. We give every point its own draw.",
        "Table 1. Its Poincaré cells for wave disagree with Tables 3 and 4, so the published column takes "
        "those tables.",
        f"Table 6. A full-size baseline takes {BASELINE_STEPS:,} steps, as in the paper, on the prior and posterior "
        f"splits with their labels. {_shorter_baseline(ours)} A fast baseline runs its own race between starts, and "
        "can lose to the prior by luck.",
    ]


def _bullets(items: list[str]) -> str:
    return "".join(textwrap.fill(text, 120, initial_indent="- ", subsequent_indent="  ") + "\n" for text in items)


def as_document(ours: Figures) -> str:
    """The Paper page as Markdown, for docs/paper.md."""
    tables = [
        f"## Table {number}. {title}\n\n{textwrap.fill(caption(ours, number), 120)}\n\n"
        + as_markdown(table(ours, number))
        + (f"\n{note}\n" if (note := textwrap.fill(footnote(ours, number), 120)) else "")
        for number, title in TITLES.items()
    ]
    count, *causes = ranking.differences(ours)
    order = f"## Where the ranking differs\n\n{count}\n\n{_bullets(causes)}"
    return "\n".join(
        [GENERATED_FROM_HERE, order, f"## Why the figures differ\n\n{_bullets(differences(ours))}", *tables]
    )
