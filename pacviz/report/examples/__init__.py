"""The toy problems of the PINNs page. Each is in closed form or takes milliseconds, so it follows its sliders."""

from typing import NamedTuple

from pacviz.report.examples import heat, learning, spike, unstable
from pacviz.report.examples.protocol import Example


class Slider(NamedTuple):
    label: str
    steps: tuple[float, ...]
    default: float
    about: str


ON_PINNS_PAGE: dict[str, type[Example]] = {
    "learning": learning.Learning,
    "unstable": unstable.Unstable,
    "spike": spike.Spike,
    "heat": heat.Heat,
}
# Each key is a field of one example. Links and lessons carry the keys: keep them stable.
SLIDERS = {
    "steps": Slider(
        "Training steps", learning.STEPS, learning.Learning.steps, "Each step changes the weights to lower the loss."
    ),
    "growth": Slider(
        "Growth rate k",
        unstable.RATES,
        unstable.Unstable.growth,
        "Above 0, neighbouring solutions move apart. Below 0, they close in on each other.",
    ),
    "sampled": Slider(
        "Points sampled", spike.SAMPLE_SIZES, spike.Spike.sampled, "The residual is evaluated at so many random times."
    ),
    "jump_width": Slider(
        "Width of the jump", spike.WIDTHS, spike.Spike.jump_width, "How long the network takes to leave the solution."
    ),
    "physics_points": Slider(
        "Physics points",
        heat.PHYSICS_POINTS,
        heat.Heat.physics_points,
        "The prior is made to obey the equation at so many places. They need no measurement.",
    ),
    "observations": Slider(
        "Observations m_d", heat.OBSERVATIONS, heat.Heat.observations, "How many noisy temperatures are measured."
    ),
}
