from dataclasses import replace
from functools import cache

import pytest

from pacviz.certificate.build import certify
from pacviz.certificate.largest_gradients import Steepness
from pacviz.common import formatting as fmt
from pacviz.experiments.setup import Setup
from pacviz.report import tables, wording
from pacviz.runs.startup import open_workspace
from pacviz.settings import CAP_STEPS, Experiment, Settings


@cache
def records():
    return open_workspace().find(Setup.of(Experiment()), Settings()).records


def advice(**settings):
    return wording.largest_part(certify(records(), Settings.checked(settings)))[1]


def test_lowering_sigma_is_advised_only_while_it_can_be_lowered():
    lowest, second, *_ = records().setup.recipe.ladder
    assert advice(sigma=second).endswith("Train a better network, or lower σ.")
    assert advice(sigma=lowest).endswith("Train a better network.")
    assert advice(sigma=second, bound="held_out").endswith("Train a better network.")


@pytest.mark.parametrize(
    ("settings", "loss", "expected"),
    [
        ({"m_d": 300}, "d", "Raise m_d, or lower the cap."),
        ({"cap": CAP_STEPS[0]}, "d", "Gather more observations."),
        ({"m_d": 300, "cap": CAP_STEPS[0]}, "p", "Train with more points."),
    ],
)
def test_no_other_control_is_advised_past_its_end(settings, loss, expected):
    assert wording._advice(certify(records(), Settings.checked(settings)), "cap term", loss) == expected


def test_the_steepest_gradient_is_given_once_if_it_is_near_the_prior():
    certificate = certify(records(), Settings())
    probes = certificate.constants.probes
    near = Steepness(probes.radius[0], probes.steepest, 10)
    assert wording.steepest(certificate, near).count("**") == 2
    steeper = near._replace(largest=10 * near.largest)
    assert wording.steepest(certificate, steeper).endswith(f"**{fmt.number(steeper.largest.max(), 2, up=True)}**.")
    assert "climbs to" not in wording.steepest(certificate, steeper)
    assert "climbs to" in wording.steepest(certificate, steeper._replace(radii=near.radii + 1))


def test_a_coefficient_is_written_as_other_numbers_are_with_every_digit():
    assert fmt.plus_minus(1.1996e-5, 5.5e-9) == "1.19960 × 10⁻⁵ ± 5.5 × 10⁻⁹"
    assert fmt.plus_minus(-2.0, 1e-7) == "-2.00000000 ± 1.0 × 10⁻⁷"


def test_risk_is_called_a_plain_mean_squared_error_only_where_no_loss_is_scaled():
    certificate = certify(records(), Settings())
    scaling = certificate.prior.scaling
    assert "network's mean squared misfit" in wording.promise(certificate)
    scaled = scaling.model_copy(update={"losses": scaling.losses | {"d": 1200}})
    prior = certificate.prior.model_copy(update={"scaling": scaled})
    assert "rescaled mean squared misfit" in wording.promise(replace(certificate, prior=prior))


def test_no_line_may_end_inside_a_number():
    markup = tables.html_text("1.5 × 10⁻⁷, 5.02 ± 0.03 and 3 × 24.")
    assert markup == '<span class="number">1.5 × 10⁻⁷</span>, <span class="number">5.02 ± 0.03</span> and 3 × 24.'
