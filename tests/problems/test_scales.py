import numpy as np
import pytest

from pacviz.common.errors import InputError
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.scales import choose_scaling, natural_frequencies
from tests.problems.helpers import problem_on, problem_with


def test_scales_follow_the_units():
    def rod(length, kelvin):
        conditions = f'ic = "u(x, 0) = {kelvin}*(20 + sin(pi*x/{length}))"\nb = "u(0, t) = 20*{kelvin}"'
        return problem_with(f"u_t = {length}^2*u_xx", f"[0, {length}]", more=conditions)

    unit, real = rod(1, 1), rod(0.04, 100)
    assert choose_scaling(real).offsets[0] == pytest.approx(100 * choose_scaling(unit).offsets[0])
    assert choose_scaling(real).losses == pytest.approx(
        {name: 1e4 * s for name, s in choose_scaling(unit).losses.items()}
    )
    assert natural_frequencies(real) == natural_frequencies(unit)


def test_scales_can_be_set_in_the_file():
    assert choose_scaling(problem_with(more="[scales]\np = 7")).losses["p"] == 7
    assert set(choose_scaling(read_problem(problem_source("wave"))).losses.values()) == {1}


def test_a_scale_far_from_the_losss_size_is_refused_by_name():
    with pytest.raises(InputError, match="Scale p is 1e\\+120"):
        choose_scaling(problem_with(more="[scales]\np = 1e120"))


def test_each_field_has_its_own_units():
    def spring(unit):
        equations = f'q = "v_t = -{unit}*(u - 300)"\na = "u(0) = 302"\nb = "v(0) = 0"'
        return choose_scaling(problem_on("t = [0, 5]", equations, f"u_t = v/{unit}", 'fields = ["u", "v"]'))

    one, other = spring(1), spring(1e6)
    # u = 300 + 2 cos t and v = −2 sin t have the means 299.62 and −0.287 over these times.
    assert one.offsets == pytest.approx((299.62, -0.287), abs=0.1)
    assert other.offsets == pytest.approx((one.offsets[0], 1e6 * one.offsets[1]))
    assert other.amplitudes == pytest.approx((one.amplitudes[0], 1e6 * one.amplitudes[1]))
    assert all(0.2 < amplitude < 20 for amplitude in one.amplitudes)


def test_labels_that_were_not_measured_do_not_count():
    problem = problem_with(more='ic = "u(x, 0) = 7 + x"')
    partly = choose_scaling(problem, {"u": np.array([10, np.nan, 14])})
    assert (partly.offsets, partly.amplitudes) == ((12,), (4,))
    assert choose_scaling(problem, {"u": np.array([np.nan])}) == choose_scaling(problem)
