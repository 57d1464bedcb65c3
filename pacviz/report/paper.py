"""The paper's Tables 1 to 6 with our figures beside the published ones, and the text that goes with them."""

import statistics

from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.paper import BASELINE_STEPS, FULL_M_D
from pacviz.common import formatting as fmt
from pacviz.report.seeds import Cell, Figures, PublishedRow, Risks, count_of_seeds, mean, published, where
from pacviz.report.tables import Table

TITLES = {
    1: "Wave, as the observations become scarce",
    2: "The estimated constants",
    3: "30,000 observations",
    4: "300 observations: the Poincaré bounds",
    5: "300 observations: the Sobolev bounds",
    6: "Test risks against a network trained on all the data",
}
CAVEAT_HEADINGS = ["Says nothing", "Constant exceeded"]
DIFFERENCES = (
    "Our priors and thresholds are not the paper's, so the bound over its test risk is the fairer comparison. With "
    "unequal samples the paper's split of δ spends 2δ. Ours does not, which can put Sobolev and Weighted Poincaré "
    "above their union bounds. docs/paper.md lists every difference."
)
_MISSING = "–"
_ABOUT_LOSSES = "The losses are d (data), p (PDE), ic (initial value), ig (initial speed) and b (boundaries)."
_ABOUT_BOUNDS = (
    "Figures are means over five seeds. U(ρ) is the bound at the posterior and U(π) at the prior. Its spread is the "
    "standard deviation over seeds, as a share of the mean. 'Spending 2δ' uses the paper's split of δ, and is not a "
    "bound at δ. A dash was not published, or does not apply."
)
_ABOUT_CONSTANTS = (
    "The published figures are one example, and ours are means over five seeds. L is the gradient threshold, and C_S "
    "and C_P are the Sobolev and Poincaré constants. The other tables use the rows 'ours', whose L gives the smallest "
    "gap. The paper scales reaction's losses by 100 and convection's by 10, so divide its L by 10,000 and by 100 to "
    "compare. C_S and C_P do not depend on that scale. The last column counts the seeds in which either was exceeded "
    f"when checked again. {_ABOUT_LOSSES}"
)
_ABOUT_BASELINES = (
    "The published figures are means over five seeds, and ours are seed 0. Full size is the paper's network and "
    f"training, and fast is our small network, trained by Gauss-Newton. {_ABOUT_LOSSES}"
)


def published_bounds(number: int) -> list[PublishedRow]:
    """The rows of Table 1, 3, 4 or 5. The printed Table 1 contradicts the others, so we use their rows for wave."""
    if number == 1:
        return [row for row in published("bounds") if row["problem"] == "wave"]
    return [row for row in published("bounds") if row["table"] == str(number)]


def caveat_counts(cells: list[Cell]) -> list[str]:
    """The entries under `CAVEAT_HEADINGS`, for one bound's cells."""
    return [
        count_of_seeds([cell.says_nothing for cell in cells]),
        count_of_seeds([cell.exceeded is not None for cell in cells]),
    ]


def about_caveats(cells: list[Cell]) -> str:
    """What the columns of `CAVEAT_HEADINGS` mean, and what else qualifies these cells."""
    sentences = [
        "The last two columns count the seeds in which our bound is no lower than a constant network's risk, and "
        "those in which an estimated constant was exceeded when checked again, so that the bound's premise fails."
    ]
    if ratios_to_constant := [cell.exceeded for cell in cells if cell.exceeded]:
        sentences.append(f"The worst check reached {fmt.percent(max(ratios_to_constant))} of its constant.")
    sentences.append("Seeds 1 to 4 were checked on the points that gave their constants, which may miss some.")
    further_labels = {cell.m_d: cell.labels_spent - cell.m_d for cell in cells if cell.labels_spent > cell.m_d}
    for m_d, labels in further_labels.items():
        sentences.append(f"With {m_d:,} observations, ours spend {labels:,} more labels on calibration.")
    return " ".join(sentences)


def _published_number(text: str) -> str:
    return fmt.number(float(text)) if text else _MISSING


def _published_entries(row: PublishedRow) -> list[str]:
    bound = float(row["bound_at_posterior"])
    spread = f"{float(row['bound_sd']) / bound:.0%}" if row["bound_sd"] else _MISSING
    ratio = fmt.ratio(bound / float(row["test_risk"])) if row["test_risk"] else _MISSING
    others = [_published_number(row[name]) for name in ("test_risk", "bound_at_prior", "kl")]
    return [fmt.number(bound), spread, ratio, *others, _MISSING]


def _our_entries(cells: list[Cell]) -> list[str]:
    bound = mean(cells, "value")
    test_risk = mean(cells, "test_risk")
    return [
        fmt.bound(bound),
        f"{statistics.stdev(cell.value for cell in cells) / bound:.0%}",
        fmt.ratio(bound / test_risk),  # a ratio of means, since the paper gives only means
        fmt.number(test_risk),
        fmt.bound(mean(cells, "at_prior")),
        fmt.number(mean(cells, "kl"), 2),
        fmt.bound(mean(cells, "as_printed")) if cells[0].as_printed else _MISSING,
    ]


def _bounds_table(ours: Figures, number: int) -> Table:
    headings = ["", "", "U(ρ)", "Spread", "÷ test risk", "Test risk", "U(π)", "KL", "Spending 2δ", *CAVEAT_HEADINGS]
    rows = []
    for row in published_bounds(number):
        cells = ours.beside(row)
        case = f"m_d = {int(row['m_d']):,}".replace(" ", "\N{NO-BREAK SPACE}") if number == 1 else row["problem"]
        rows.append([f"{BOUNDS[row['bound']].label}, {case}", "published", *_published_entries(row), "", ""])
        rows.append(["", "ours", *_our_entries(cells), *caveat_counts(cells)])
    return Table(headings, rows, words={0}, span=2)


def _constants_table(ours: Figures) -> Table:
    fields = ("threshold", "c_sobolev", "c_poincare")
    rows = []
    for row in published("constants"):
        theirs = [_published_number(row[field]) for field in fields]
        rows.append([f"{row['problem']}, {row['loss']}", "published", *theirs, ""])
        for rule, label in {"gap": "ours", "paper": "ours, by the paper's rule"}.items():
            by_seed = where(ours.constants, problem=row["problem"], loss=row["loss"], rule=rule)
            means = [fmt.number(mean(by_seed, field), 2) for field in fields]
            rows.append(["", label, *means, count_of_seeds([each.exceeded for each in by_seed])])
    return Table(["Loss", "", "L", "C_S", "C_P", "Constant exceeded"], rows, words={0}, span=3)


def _risk(network: Risks, loss: str) -> str:
    return fmt.number(sum(network.by_loss.values()) if loss == "total" else network.by_loss[loss])


def _baseline_table(ours: Figures) -> Table:
    rows = []
    for row in published("baseline"):
        networks = where(ours.risks, problem=row["problem"])
        (full_posterior,) = where(networks, preset="paper", baseline_steps=None)
        (full_baseline,) = where(networks, preset="paper", baseline_steps=BASELINE_STEPS)
        fast_posterior, fast_baseline = where(networks, preset="fast")
        posteriors = [_risk(each, row["loss"]) for each in (full_posterior, fast_posterior)]
        baselines = [_risk(each, row["loss"]) for each in (full_baseline, fast_baseline)]
        rows.append([f"{row['problem']}, {row['loss']}", "posterior", _published_number(row["posterior"]), *posteriors])
        rows.append(["", "baseline", _published_number(row["baseline"]), *baselines])
    return Table(["Loss", "", "Published", "Ours, full size", "Ours, fast"], rows, words={0}, span=2)


def table(ours: Figures, number: int) -> Table:
    """The paper's table of this number, with our figures under or beside each published one."""
    if number == 2:
        return _constants_table(ours)
    if number == 6:
        return _baseline_table(ours)
    return _bounds_table(ours, number)


def footnote(ours: Figures, number: int) -> str:
    """How to read the table of this number."""
    if number == 2:
        return _ABOUT_CONSTANTS
    if number == 6:
        return _ABOUT_BASELINES
    cells = [cell for row in published_bounds(number) for cell in ours.beside(row)]
    return f"{_ABOUT_BOUNDS} {about_caveats(cells)}"


def _main_rows() -> list[PublishedRow]:
    """The paper's main result: the Sobolev bound on each benchmark, with all observations."""
    return [row for row in published_bounds(3) if row["bound"] == SOBOLEV.name]


def main_result(ours: Figures) -> str:
    """A sentence that sets our Sobolev bounds beside the published ones, with ** around ours."""
    phrases = []
    for row in _main_rows():
        our_bound = fmt.bound(mean(ours.beside(row), "value"))
        phrases.append(
            f"**{our_bound}** on {row['problem']} (published {_published_number(row['bound_at_posterior'])})"
        )
    return f"With the paper's network and {FULL_M_D:,} observations, our Sobolev bound averages {fmt.listed(phrases)}."


def main_caveats(ours: Figures) -> str:
    """What qualifies `main_result`, in sentences."""
    at_seed_0 = fmt.listed(fmt.bound(ours.beside(row)[0].value) for row in _main_rows())
    sentences = [f"Seed 0, which ships with pacviz, gives {at_seed_0}. These bounds rest on estimated constants."]
    for row in _main_rows():
        says_nothing, exceeded = caveat_counts(ours.beside(row))
        if says_nothing:
            sentences.append(f"On {row['problem']}, ours says nothing in {says_nothing} seeds.")
        if exceeded:
            sentences.append(f"On {row['problem']}, a constant was exceeded in {exceeded} seeds.")
    return " ".join(sentences)
