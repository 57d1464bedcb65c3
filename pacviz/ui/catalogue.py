"""Every control that a link or a lesson can set. Links carry the keys and the options' labels: keep both stable."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.choices import bounds_on_offer
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import Knob, steps_of
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.report import examples
from pacviz.report.figures.comparators import LABELS
from pacviz.settings import CAP_STEPS, DELTA_STEPS, EVEN_SHARE, FACTOR_STEPS, PRESET_NAMES, SHARE_STEPS

Options = dict[str, Any]  # From each option's label to its value.
FIRST_PROBLEM = "growth"  # The app opens on it.
UNNAMED_PROBLEM = "wave"  # A lesson, or a link that sets a control, means this if it names no problem.


class Match(NamedTuple):
    """The option that some text means."""

    label: Any
    was_moved: bool = False  # The text was a number between two steps, and this is the nearer.


@lru_cache(maxsize=256)
def _cached_options(make: Callable[[Records], Options], records: Records) -> Options:
    return make(records)


@dataclass(frozen=True, eq=False)
class Control:
    """A control with a fixed list of options. Its options and its default value may be functions of a run's records.

    The kind "names" is for a problem's own names: buttons if they fit a line, or else a menu, and nothing for one.
    """

    kind: Literal["slider", "menu", "buttons", "names", "switch"]
    label: str
    options: Options | Callable[[Records], Options]
    default: Any
    help: str = ""

    def options_for(self, records: Records | None) -> Options:
        """The options for that run. It may be None only if they do not depend on it."""
        if not callable(self.options):
            return self.options
        assert records
        return _cached_options(self.options, records)

    def default_label(self, records: Records | None) -> Any:
        value = self.default(records) if callable(self.default) else self.default
        return next(label for label, option in self.options_for(records).items() if option == value)

    def match(self, records: Records | None, text: str) -> Match | None:
        """The option whose label or value is `text`, or else the nearest step if it is a number within their range."""
        options = self.options_for(records)
        if text in options:  # Two fields may differ only in case.
            return Match(text)
        for label, value in options.items():
            if text.lower() in (str(label).lower(), str(value).lower()):
                return Match(label)
        steps = {label: value for label, value in options.items() if type(value) in (int, float)}
        try:
            number = float(text)
        except ValueError:
            return None
        if not steps or not math.isfinite(number):
            return None
        nearest = min(steps, key=lambda label: abs(steps[label] - number))
        if fmt.reads_as(number, steps[nearest]):
            return Match(nearest)
        return Match(nearest, was_moved=True) if min(steps.values()) < number < max(steps.values()) else None


def _label(step: float) -> str:
    if isinstance(step, int):
        return str(step)
    return fmt.number(step, 2, style="plain") if step < 1e-3 else f"{step:g}"


def _numbers(steps: Iterable[float]) -> Options:
    return {_label(step): step for step in steps}


def _default_sigma(records: Records) -> float:
    try:
        return records.default_sigma
    except MissingError:
        return records.setup.recipe.ladder[0]


def default_headline(records: Records) -> str:
    """The bound that a run opens on, which is the terminal's too."""
    return records.setup.default_settings.bound


def _slider(label: str, steps: Iterable[float], default: float, about: str) -> Control:
    return Control("slider", label, _numbers(steps), default, about)


def _switch(label: str, about: str = "") -> Control:
    return Control("switch", label, {False: False, True: True}, False, about)  # type: ignore[dict-item]


def _sigmas(records: Records) -> Options:
    return {fmt.number(sigma, 2, style="plain"): sigma for sigma in records.setup.recipe.ladder}


def _constants(records: Records) -> Options:
    borrowed = {"Borrowed": "borrowed"}
    return borrowed if records.setup.must_borrow else {"Calibrated": "calibrated", **borrowed}


def _m_d_steps(records: Records) -> Options:
    return _numbers(records.setup.m_d_steps) or {"none": None}


def _bounds(records: Records) -> Options:
    return {bound.label: name for name, bound in bounds_on_offer(records.setup).items()}


def _knobs(records: Records) -> Options:
    knobs: dict[str, Knob] = {"δ": "delta", "σ": "sigma", "observations": "m_d", "thresholds": "threshold_factor"}
    if SOBOLEV.name not in bounds_on_offer(records.setup):
        del knobs["thresholds"]
    return {label: knob for label, knob in knobs.items() if steps_of(records.setup, knob)}


def _sampled_losses(records: Records) -> Options:
    return {name: name for name in records.setup.losses if name not in records.setup.problem.at_points}


def _fields(records: Records) -> Options:
    return {name: index for index, name in enumerate(records.setup.problem.fields)}


def _interior_equations(records: Records) -> Options:
    names = [equation.name for equation in records.setup.problem.equations if equation.interior]
    return {name: index for index, name in enumerate(names)}


def _shares(steps: int) -> Options:
    return {f"{k / steps:.0%}": k / steps for k in range(steps + 1)}


# Each entry gives a control's kind, label, options and default, with its tooltip below.
# fmt: off
# These are in the sidebar of every page that shows a run. Their keys are fields of `Settings`.
SHARED = {
    "delta": _slider("Chance of failure δ", DELTA_STEPS, 0.05,
        "The bound holds for all but this share of samples. A larger δ tightens it, or else the Bounds page says why."),
    "sigma": Control("slider", "Weight noise σ", _sigmas, _default_sigma,
        "The bound is on a network whose weights are each perturbed by this much. "
        "It is the width of both the prior and the posterior."),
    "m_d": Control("slider", "Observations m_d", _m_d_steps, lambda records: records.setup.default_m_d or None,
        "How many measured values the posterior and the bound use."),
    "threshold_factor": _slider("Gradient clipping ×", FACTOR_STEPS, 1.0,
        "A gradient above a threshold L counts as L, and this multiplies every L. "
        "It moves only the Sobolev and Poincaré bounds."),
    "bound": Control("menu", "Headline bound", _bounds, default_headline,
        "The one bound that the sentences are about. Picking the smallest afterwards is exploration."),
    "cap": Control("slider", "Loss cap B", {**_numbers(CAP_STEPS), "paper": "paper"},
        lambda records: records.setup.recipe.cap,
        "A larger loss counts as B. This multiplies the largest calibration value of any loss; 'paper' is the "
        "paper's absolute 100. A lower cap gives a smaller number and a weaker claim."),
    "constants": Control("buttons", "Constants of the data loss", _constants,
        lambda records: "borrowed" if records.setup.must_borrow else "calibrated",
        "Calibrated constants spend further labels. Borrowed ones come from the initial condition, as in the paper's "
        "scarce-data tables, or else from the nearest thing to one."),
    "threshold_rule": Control("menu", "Each loss's threshold L",
        {"Automatic": "gap", "The paper's rule": "paper", "By hand": "hand"}, "gap",
        "Automatic takes the threshold that minimises the loss's own gap on calibration points."),
    "physics_share": _slider("Physics' share of δ", SHARE_STEPS, EVEN_SHARE,
        "It moves the Pooled Sobolev bound alone, which gives the rest of δ to the data loss."),
}
PRESET = Control("buttons", "Network", {name.title(): name for name in PRESET_NAMES}, "fast",
    "Fast is small and trained by Gauss-Newton. Paper is the paper's 3 × 256 network, trained by Adam.")
SWITCHES = {
    "presenter": _switch("Presenter view", "Large type, and only the lesson's controls."),
    "revealed": _switch("Reveal"),
}

# These belong to particular pages, which draw them with `ui.page_control`.
ON_PAGES = {
    "along": Control("buttons", "What to vary", _knobs, "delta"),
    "curves": Control("menu", "Which bounds", {"Headline": 1, "Three bounds": 3, "All bounds": len(BOUNDS)}, 3),
    "relative": _switch("÷ test risk"),
    "loss": Control("names", "Loss", _sampled_losses, lambda records: next(iter(_sampled_losses(records))),
        "Each equation gives one loss, and d is the observations'."),
    "field": Control("names", "Field", _fields, 0),
    "equation": Control("names", "Residual of", _interior_equations, 0),
    "time": Control("slider", "Time of the slice", _shares(24), 0.5, "As a share of the whole time span."),
    "slice": Control("slider", "Slice", _shares(16), 0.5, "As a share of that coordinate's range."),
    "table": Control("buttons", "Table", {f"Table {k}": k for k in range(1, 7)}, 3),
    "example": Control("buttons", "Example",
        {each.title: name for name, each in examples.ON_PINNS_PAGE.items()}, "learning"),
    **{key: _slider(*each) for key, each in examples.SLIDERS.items()},
    "drop_start": _switch("Drop the initial conditions", "Train on the equation's loss alone."),
    "topic": Control("buttons", "Topic",
        {"The Gibbs posterior": "gibbs", "What 1 − δ means": "coverage", "A close call": "close"}, "gibbs"),
    "examples": _slider("Sample size n", (20, 50, 100, 200, 500, 1000), 100,
        "How many examples each classifier is tried on."),
    "lambda": _slider("Inverse temperature λ", (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000), 100,
        "Near 0 the posterior is the prior. A large λ trusts the sample."),
    "chance": SHARED["delta"],
    "drop_kl": _switch("Drop the KL term", "Pretend that the posterior did not look at the sample."),
    "view": Control("buttons", "View",
        {"How a bound arises": "meeting", "Compare": "compare", "Best possible": "best", "Tightest where": "map",
         "On the network": "bridge"}, "meeting"),
    "comparator": Control("menu", "Comparator", {label: name for name, label in LABELS.items()}, "kl",
        "The function Δ(q, p) that measures how far the true risk p is from the empirical risk q."),
    "against": Control("buttons", "Against", {"n": "n", "KL": "kl", "empirical risk": "q"}, "n"),
    "q": _slider("Empirical risk q", (0.0, 0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0, 1.5, 3.0), 0.1,
        "The mean loss on the sample. Above 1, the loss cannot lie in [0, 1]."),
    "kl": _slider("KL", (0, 0.1, 0.3, 1, 2, 5, 10, 30, 100, 300, 1000), 5,
        "How far the posterior has moved from the prior."),
    "n": _slider("Sample size n", (10, 30, 100, 300, 1000, 3000, 10**4, 10**5, 10**6, 10**7), 100,
        "The number of independent examples."),
    "form": Control("menu", "Form",
        {"With probability 1 − δ": "high_probability", "At a fixed t": "fixed_t", "Average case": "average"},
        "high_probability",
        "The average case holds in expectation over samples: it has no δ, and certifies no single run."),
    "t": Control("slider", "Fixed t, and Catoni's γ",
        {f"{-a:g}": -a for a in (10, 5, 3, 2, 1, 0.5, 0.3, 0.1, 0.03, 0.01)}, -1,
        "It must be chosen before the sample is seen."),
    "deviation": _slider("Standard deviation s", (0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0), 0.5,
        "Of the Gaussian and Laplace families."),
    "shape": _slider("Shape k", (0.5, 1.0, 2.0, 5.0, 10.0), 1.0, "Of the gamma family."),
    "unbounded": _switch("The loss can pass 1", "Then the comparators for [0, 1] do not apply."),
    "one_hypothesis": _switch("One hypothesis", "The posterior sits on a single hypothesis, as the gamma bound needs."),
    "width": _slider("Family width ×", (0.25, 0.5, 0.8, 1.0, 1.5, 2.0, 4.0), 1.0,
        "Multiplies the spread that was fitted to the probes."),
}
# fmt: on
