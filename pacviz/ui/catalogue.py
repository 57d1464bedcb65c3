"""Every control that a link or a lesson can set. Links carry the keys and the options' labels: keep both stable."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from pacviz.bounds.comparators import FORMS
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.choices import bounds_on_offer
from pacviz.certificate.records import Records
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.report.figures.comparators import LOOKS
from pacviz.settings import CAP_STEPS, DELTA_STEPS, FACTOR_STEPS, PRESET_NAMES

Options = dict[str, Any]  # label → value


@lru_cache(maxsize=256)
def _options(make: Callable[[Records], Options], run: Records) -> Options:
    return make(run)


@dataclass(frozen=True, eq=False)
class Control:
    kind: Literal["slider", "menu", "buttons", "switch"]
    label: str
    help: str
    options: Options | Callable[[Records], Options]
    default: Any

    def options_for(self, run: Records | None) -> Options:
        if callable(self.options):
            assert run
            return _options(self.options, run)
        return self.options

    def default_label(self, run: Records | None) -> Any:
        value = self.default(run) if callable(self.default) else self.default
        return next(label for label, option in self.options_for(run).items() if option == value)

    def match(self, run: Records | None, text: str) -> tuple[Any, bool] | None:
        """The label that some text means, and whether it had to be moved to the nearest step."""
        options = self.options_for(run)
        for label, value in options.items():
            if text.lower() in (str(label).lower(), str(value).lower()):
                return label, False
        steps = {label: value for label, value in options.items() if type(value) in (int, float)}
        try:
            number = float(text)
        except ValueError:
            return None
        if not steps or not math.isfinite(number):
            return None
        label = min(steps, key=lambda label: abs(steps[label] - number))
        if fmt.reads_as(number, steps[label]):
            return label, False
        return (label, True) if min(steps.values()) < number < max(steps.values()) else None


def _label(step: float) -> str:
    if isinstance(step, int):
        return str(step)
    return fmt.number(step, 2, style="plain") if step < 1e-3 else f"{step:g}"


def _numbers(steps: Iterable[float]) -> Options:
    return {_label(step): step for step in steps}


def _default_sigma(run: Records) -> float:
    try:
        return run.default_sigma
    except MissingError:
        return run.setup.recipe.ladder[0]


_ON_OFF: Options = {False: False, True: True}  # type: ignore[dict-item]

SHARED = {
    "delta": Control(
        "slider",
        "Chance of failure δ",
        "The bound holds for all but this share of samples.",
        _numbers(DELTA_STEPS),
        0.05,
    ),
    "sigma": Control(
        "slider",
        "Weight noise σ",
        "The bound is on a network whose weights are each perturbed by this much. "
        "It is the width of both the prior and the posterior.",
        lambda run: {fmt.number(sigma, 2, style="plain"): sigma for sigma in run.setup.recipe.ladder},
        _default_sigma,
    ),
    "m_d": Control(
        "slider",
        "Observations $m_d$",
        "How many measured values the posterior and the bound use.",
        lambda run: _numbers(run.setup.m_d_steps) or {"none": None},
        lambda run: run.setup.most_labels or None,
    ),
    "threshold_factor": Control(
        "slider",
        "Gradient thresholds ×",
        "Multiplies every threshold L at which a squared input gradient is clipped. Capped and Held-out have none.",
        _numbers(FACTOR_STEPS),
        1.0,
    ),
    "bound": Control(
        "menu",
        "Headline bound",
        "The one bound that the sentences are about. Picking the smallest afterwards is exploration.",
        lambda run: {bound.label: name for name, bound in bounds_on_offer(run.setup).items()},
        "capped",
    ),
    "cap": Control(
        "slider",
        "Loss cap B",
        "A larger loss counts as B. This multiplies each loss's largest calibration value; "
        "'paper' is the paper's absolute 100. "
        "A lower cap gives a smaller number and a weaker claim.",
        {**_numbers(CAP_STEPS), "paper": "paper"},
        lambda run: run.setup.recipe.cap,
    ),
    "constants": Control(
        "buttons",
        "Constants of the data loss",
        "Calibrated constants spend further labels. "
        "Borrowed ones come from the initial condition, as in the paper's scarce-data tables.",
        lambda run: ({} if run.setup.must_borrow else {"Calibrated": "calibrated"}) | {"Borrowed": "borrowed"},
        lambda run: "borrowed" if run.setup.must_borrow else "calibrated",
    ),
    "threshold_rule": Control(
        "menu",
        "Each loss's threshold L",
        "Automatic takes the threshold that minimises the loss's own gap on calibration points.",
        {"Automatic": "gap", "The paper's rule": "paper", "By hand": "hand"},
        "gap",
    ),
}
PRESET = Control(
    "buttons",
    "Network",
    "Fast is small and trained by Gauss-Newton. Paper is the paper's 3 × 256 network, trained by Adam.",
    {name.title(): name for name in PRESET_NAMES},
    "fast",
)
PRESENTER = Control("switch", "Presenter view", "Large type, and only the lesson's controls.", _ON_OFF, False)

ON_PAGES = {
    "along": Control(
        "buttons",
        "What to vary",
        "",
        lambda run: {
            "δ": "delta",
            "σ": "sigma",
            **({"observations": "m_d"} if run.setup.most_labels else {}),
            "thresholds": "threshold_factor",
        },
        "delta",
    ),
    "curves": Control("menu", "Which bounds", "", {"Headline": 1, "Three bounds": 3, "All bounds": len(BOUNDS)}, 3),
    "relative": Control("switch", "÷ test risk", "", _ON_OFF, False),
    "loss": Control(
        "buttons",
        "Loss",
        "Each equation gives one loss, and d is the observations'.",
        lambda run: {name: name for name in run.setup.losses},
        lambda run: run.setup.losses[0],
    ),
    "time": Control(
        "slider",
        "Time of the slice",
        "As a share of the whole time span.",
        {f"{k / 24:.0%}": k / 24 for k in range(25)},
        0.5,
    ),
    "table": Control("buttons", "Table", "", {f"Table {k}": k for k in range(1, 7)}, 3),
    "topic": Control("buttons", "Topic", "", {"The Gibbs posterior": "gibbs", "What 1 − δ means": "coverage"}, "gibbs"),
    "examples": Control(
        "slider",
        "Sample size n",
        "How many examples each classifier is tried on.",
        _numbers((20, 50, 100, 200, 500, 1000)),
        100,
    ),
    "lambda": Control(
        "slider",
        "Inverse temperature λ",
        "Near 0 the posterior is the prior. A large λ trusts the sample.",
        _numbers((1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)),
        100,
    ),
    "chance": SHARED["delta"],
    "drop_kl": Control(
        "switch", "Drop the KL term", "Pretend that the posterior did not look at the sample.", _ON_OFF, False
    ),
    "view": Control(
        "buttons",
        "View",
        "",
        {"How a bound arises": "meeting", "Compare": "compare", "Tightest where": "map", "On the network": "bridge"},
        "meeting",
    ),
    "comparator": Control(
        "menu",
        "Comparator",
        "The function Δ(q, p) that measures how far the true risk p is from the empirical risk q.",
        {label: name for name, (label, _) in LOOKS.items()},
        "kl",
    ),
    "against": Control("buttons", "Against", "", {"n": "n", "KL": "kl", "empirical risk": "q"}, "n"),
    "q": Control(
        "slider",
        "Empirical risk q",
        "The mean loss on the sample. Above 1, the loss cannot lie in [0, 1].",
        _numbers((0.0, 0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0, 1.5, 3.0)),
        0.1,
    ),
    "kl": Control(
        "slider",
        "KL",
        "How far the posterior has moved from the prior.",
        _numbers((0, 0.1, 0.3, 1, 2, 5, 10, 30, 100, 300, 1000)),
        5,
    ),
    "n": Control(
        "slider",
        "Sample size n",
        "The number of independent examples.",
        _numbers((10, 30, 100, 300, 1000, 3000, 10**4, 10**5, 10**6, 10**7)),
        100,
    ),
    "form": Control(
        "menu",
        "Form",
        "The average case holds in expectation over samples: it has no δ, and certifies no single run.",
        dict(zip(("With probability 1 − δ", "At a fixed t", "Average case"), FORMS, strict=False)),
        FORMS[0],
    ),
    "t": Control(
        "slider",
        "Fixed t, and Catoni's γ",
        "It must be chosen before the sample is seen.",
        {f"{-a:g}": -a for a in (10, 5, 3, 2, 1, 0.5, 0.3, 0.1, 0.03, 0.01)},
        -1,
    ),
    "deviation": Control(
        "slider",
        "Standard deviation s",
        "Of the Gaussian and Laplace families.",
        _numbers((0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0)),
        0.5,
    ),
    "shape": Control("slider", "Shape k", "Of the gamma family.", _numbers((0.5, 1.0, 2.0, 5.0, 10.0)), 1.0),
    "unbounded": Control(
        "switch", "The loss can pass 1", "Then the comparators for [0, 1] do not apply.", _ON_OFF, False
    ),
    "one_hypothesis": Control(
        "switch",
        "One hypothesis",
        "The posterior sits on a single hypothesis, as the gamma bound needs.",
        _ON_OFF,
        False,
    ),
    "width": Control(
        "slider",
        "Family width ×",
        "Multiplies the spread that was fitted to the probes.",
        _numbers((0.25, 0.5, 0.8, 1.0, 1.5, 2.0, 4.0)),
        1.0,
    ),
}
