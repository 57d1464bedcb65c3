"""The paper's Tables 1 to 6, with our figures beside the published ones."""

import statistics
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
KEY = (
    "U(ρ) is the bound at the posterior, U(π) at the prior, and m_d the number of observations. ± is the standard "
    "deviation over seeds, as a share of the mean. '÷ test risk' is our ratio of the two means. A dash was not "
    "published, or does not apply. The losses are d (data), p (PDE), ic (initial value), ig (initial speed) "
    "and b (boundaries)."
)
_ABOUT_CONSTANTS = (
    "L is the gradient threshold, and C_S and C_P are the Sobolev and Poincaré constants. The other tables use the "
    "column 'Ours', whose L gives the smallest gap. The paper scales reaction's losses by 100 and convection's by 10, "
    "so divide its L by 10,000 and by 100 to compare. C_S and C_P do not depend on that scale. "
    f"{flags.EXCEEDED} marks a loss's two constants if either was exceeded when checked again."
)
_ABOUT_BASELINES = "Full size is the paper's network and training. Fast is our small network, trained by Gauss-Newton."


def _published(text: str) -> str:
    return fmt.number(float(text)) if text else "–"


def _cells(ours: Figures, number: int) -> Iterator[tuple[dict[str, str], list[Cell]]]:
    """Table 1 takes its rows for 300 and 30,000 observations from Tables 3 to 5, which it contradicts in print."""
    for row in published("bounds"):
        if row["problem"] == "wave" if number == 1 else row["table"] == str(number):
            yield row, ours.beside(row)


def _seeds_run(ours: Figures, number: int) -> str:
    counts = {name: ours.seeds(name) for name in (["wave"] if number == 1 else BENCHMARKS)}
    if (most := max(counts.values())) == 1 or number == 6:
        return "Ours are seed 0."
    if min(counts.values()) == most:
        return f"Ours are means over {most} seeds."
    over = fmt.listed(f"{count} seeds on {name}" for name, count in counts.items() if count > 1)
    single = [name for name, count in counts.items() if count == 1]
    return f"Ours are means over {over}" + (f", and seed 0 alone on {fmt.listed(single)}." if single else ".")


def caption(ours: Figures, number: int) -> str:
    theirs = "are one example" if number == 2 else "are means over five seeds"
    return f"Published figures {theirs}. {_seeds_run(ours, number)}"


def _rechecks(cells: list[Cell]) -> Iterator[str]:
    """The worst on each problem, for each constant. C_S often equals C_P, and the two then share a sentence."""
    checks = sorted((cell.problem, cell.exceeded, cell.seed) for cell in cells if cell.exceeded)
    worst = {(problem, check.constant): (check, seed) for problem, check, seed in checks}
    alike = defaultdict[tuple[str, str], list[str]](list)
    for (problem, constant), (check, seed) in sorted(worst.items()):
        reached = f"At worst on {problem}, the loss {check.loss} reaches {fmt.percent(check.share)} of its"
        alike[reached, f"{check.place} (seed {seed})."].append(constant)
    for (reached, place), constants in alike.items():
        yield f"{reached} {fmt.listed(constants)} {place}"


def _about_fractions(ours: Figures, cells: list[Cell]) -> list[str]:
    counted = any(any(cell.flags) and ours.seeds(cell.problem) > 1 for cell in cells)
    return ["A fraction beside a sign counts the seeds that have it."] if counted else []


def footnote(ours: Figures, number: int) -> str:
    """What the signs in a table mean, and the labels that its rows spent."""
    if number == 2:
        return " ".join([_ABOUT_CONSTANTS, *_about_fractions(ours, ours.cells)])
    if number == 6:
        return _ABOUT_BASELINES
    cells = [cell for _, by_seed in _cells(ours, number) for cell in by_seed]
    signs = flags.key(cell.flags for cell in cells)
    key = ["Only our U(ρ) carries signs.", signs] if signs else []
    further = dict.fromkeys((cell.m_d, cell.labels_spent - cell.m_d) for cell in cells)
    labels = [f"At m_d = {m_d:,} ours spend {more:,} more labels on calibration." for m_d, more in further if more]
    return " ".join([*key, *_about_fractions(ours, cells), *_rechecks(cells), *labels])


def _published_bound(row: dict[str, str]) -> list[str]:
    bound, risk = float(row["bound_at_posterior"]), row["test_risk"]
    deviation = f" ± {float(row['bound_sd']) / bound:.0%}" if row["bound_sd"] else ""
    ratio = fmt.ratio(bound / float(risk)) if risk else "–"
    rest = [_published(row[name]) for name in ("test_risk", "bound_at_prior", "kl")]
    return [fmt.number(bound) + deviation, ratio, *rest, "–"]


def _our_bound(mine: list[Cell]) -> list[str]:
    values, risks = column(mine, "value"), column(mine, "test_risk")
    return [
        seeds.signed(spread(values, up=True), [cell.flags for cell in mine]),
        fmt.ratio(sum(values) / sum(risks)),  # of the means, which is all that the paper gives
        spread(risks),
        spread(column(mine, "at_prior"), up=True),
        spread(column(mine, "kl"), 2),
        spread(column(mine, "as_printed"), up=True) if mine[0].as_printed else "–",
    ]


def _bounds(ours: Figures, number: int) -> Table:
    lines = [["", "", "U(ρ)", "÷ test risk", "Test risk", "U(π)", "KL", "Spending 2δ"]]
    for row, mine in _cells(ours, number):
        place = f"m_d = {int(row['m_d']):,}".replace(" ", "\N{NO-BREAK SPACE}") if number == 1 else row["problem"]
        lines.append([f"{BOUNDS[row['bound']].label}, {place}", "published", *_published_bound(row)])
        lines.append(["", "ours", *_our_bound(mine)])
    headings, *rows = (line[:-1] if number == 3 else line for line in lines)  # equal samples need no programme
    return Table(headings, rows, words={0}, span=2)


def _constants(ours: Figures) -> Table:
    rows = []
    for row in published("constants"):
        by_rule = [where(ours.constants, problem=row["problem"], loss=row["loss"], rule=r) for r in ("gap", "paper")]
        for symbol, name in {"L": "threshold", "C_S": "c_sobolev", "C_P": "c_poincare"}.items():
            figures = [
                seeds.signed(
                    spread(column(mine, name), 2),
                    [Flags(constant_exceeded=symbol != "L" and each.exceeded) for each in mine],
                )
                for mine in by_rule
            ]
            loss = f"{row['problem']}, {row['loss']}" if symbol == "L" else ""
            rows.append([loss, symbol, _published(row[name]), *figures])
    return Table(["Loss", "", "Published", "Ours", "Ours, by the paper's rule"], rows, words={0}, span=3)


def _risk(networks: list[Risks], loss: str) -> str:
    if not networks:
        return NOT_RUN
    (network,) = networks
    return fmt.number(sum(network.by_loss.values()) if loss == "total" else network.by_loss[loss])


def _baseline(ours: Figures) -> Table:
    rows = []
    for row in published("baseline"):
        full, fast = (where(ours.risks, problem=row["problem"], preset=preset) for preset in ("paper", "fast"))
        networks = {
            "posterior": [where(full, baseline_steps=None), where(fast, baseline_steps=None)],
            "baseline": [where(full, baseline_steps=BASELINE_STEPS), [each for each in fast if each.baseline_steps]],
        }
        for name, mine in networks.items():
            loss = f"{row['problem']}, {row['loss']}" if name == "posterior" else ""
            rows.append([loss, name, _published(row[name]), *(_risk(each, row["loss"]) for each in mine)])
    return Table(["Loss", "", "Published", "Ours, full size", "Ours, fast"], rows, words={0}, span=2)


def table(ours: Figures, number: int) -> Table:
    return _constants(ours) if number == 2 else _baseline(ours) if number == 6 else _bounds(ours, number)


def _main_cells(ours: Figures) -> Iterator[tuple[dict[str, str], list[Cell]]]:
    return ((row, mine) for row, mine in _cells(ours, 3) if row["bound"] == SOBOLEV.name)


def main_result(ours: Figures) -> str:
    phrases = (
        f"**{spread(column(mine, 'value'), up=True)}** on {row['problem']} "
        f"(published {_published(row['bound_at_posterior'])})"
        for row, mine in _main_cells(ours)
    )
    return f"With the paper's network and {FULL_M_D:,} observations, our Sobolev bound is {fmt.listed(phrases)}."


def main_caveats(ours: Figures) -> str:
    """The signs of the main result, in words."""
    flagged = ((row["problem"], seeds.worded([cell.flags for cell in mine])) for row, mine in _main_cells(ours))
    return " ".join(f"Ours on {problem}: {'; '.join(words)}." for problem, words in flagged if words)


def _ranges(ours: Figures) -> str:
    by_problem = {row["problem"]: column(mine, "value") for row, mine in _main_cells(ours)}
    ranges = (
        f"from {fmt.bound(min(values))} to {fmt.bound(max(values))} on {problem} "
        f"(median {fmt.bound(statistics.median(values))})"
        for problem, values in by_problem.items()
    )
    bundled = (mine[0].flags.worded(fmt.bound(mine[0].value)) for _, mine in _main_cells(ours))
    return (
        f"Table 3's Sobolev bound runs {fmt.listed(ranges)}. "
        f"Seed 0, whose networks ship with pacviz, gives {fmt.listed(bundled)}."
    )


def _schedule_check(ours: Figures) -> str:
    (short,) = column(where(ours.cells, problem="reaction", seed=0, m_d=FULL_M_D, bound=SOBOLEV.name), "value")
    full = ours.on_papers_schedule
    return (
        f"On reaction at seed 0, our 200 steps reach a Sobolev bound of {fmt.bound(short)} and the paper's 10,000 "
        f"reach {fmt.bound(full)}, a difference of {fmt.percent(abs(short / full - 1))}."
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
        "Priors. With many observations a bound follows its network's risk, and our priors are not the paper's. The "
        "column '÷ test risk' compares the inequalities. The paper does not say how often it refreshes its loss "
        "weights; we do so every 100 steps.",
        "Seeds. The paper keeps one set of points for all its seeds, and each of ours draws its own. One poor prior "
        f"can move a mean far: {_ranges(ours)} Each bound is on its own seed's network, so a mean of them describes "
        "the method and guarantees nothing.",
        "Thresholds. The paper searches from 1 to 10,000 after scaling the losses. We scale the grid to each loss, and "
        "take the threshold with the smallest gap. The paper's rule depends on its grid, so Table 2 does not match "
        "even under that rule. We also keep C_S at least C_P, as its definition implies.",
        "The programme. The paper gives each of the N losses δ/N and the joint constraint δ, which spends 2δ. Ours "
        "halves both. The column 'Spending 2δ' uses the paper's split, and is not a bound at δ.",
        "Scarce data. As in the paper, the data loss borrows the initial condition's constants at 300 and 2 "
        "observations. The result then depends on how well two unrelated losses happen to match. The paper's "
        "threshold for that condition is far above ours, and makes most of its Sobolev gap at 2 observations.",
        "Posteriors. Each bound trains its own, but a programme shares its union bound's. Our schedule is shorter. "
        + _schedule_check(ours),
        "Averaging. The paper averages 100 weight draws over all points. We give every point its own draw.",
        "Table 1. In the paper, its Poincaré cells disagree with Tables 3 and 4, so we quote those tables. The cells "
        "for 2 observations appear nowhere else, and could not be checked.",
        f"Table 6. A full-size baseline takes {BASELINE_STEPS:,} steps, as in the paper, on the prior and posterior "
        f"splits with their labels. {_shorter_baseline(ours)} A fast baseline runs its own race between starts, and "
        "can lose to the prior by luck.",
    ]


def _bullets(items: list[str]) -> str:
    return "".join(textwrap.fill(text, 120, initial_indent="- ", subsequent_indent="  ") + "\n" for text in items)


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 120) + "\n" if text else ""


def as_document(ours: Figures) -> str:
    """The Paper page as Markdown, for docs/paper.md."""
    blocks = [GENERATED_FROM_HERE, _paragraph(KEY), "## Where the ranking differs\n", _paragraph(ranking.count(ours))]
    for cause, pairs in ranking.by_cause(ours).items():
        blocks += [as_markdown(pairs), _paragraph(cause)]
    blocks += ["## Why the figures differ\n", _bullets(differences(ours))]
    for number, title in TITLES.items():
        blocks += [f"## Table {number}. {title}\n", _paragraph(caption(ours, number)), as_markdown(table(ours, number))]
        blocks.append(_paragraph(footnote(ours, number)))
    return "\n".join(filter(None, blocks))
