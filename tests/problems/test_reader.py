import pytest

from pacviz.common.errors import InputError
from tests.problems.helpers import problem_with


def test_free_variables_say_where_an_equation_is_sampled():
    problem = problem_with(more='a = "u_t(x, 0) = 0"\nb = "u_x(1, t) + 2*u(1, t) = 1"\nc = "u(0, t) = u(1, t)"')
    assert [equation.axes for equation in problem.equations] == [(0, 1), (0,), (1,), (1,)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": "[1, 1]"}, "domain is empty"),
        ({"x": "[0, inf]"}, "finite"),
        ({"x": "[0, 1]\ny = [0, 1]"}, "only coordinates"),
        ({"x": "[0, 2*pi]"}, "quotes"),
        ({"pde": "u_t = " + "u + " * 300 + "u"}, "limit is 1,000"),
        ({"pde": "x = t"}, "does not involve u"),
        ({"more": 'b = "u(2, t) = 0"'}, "outside the domain"),
        ({"more": 'd = "u(0, t) = 0"'}, "kept for the observations"),
        ({"more": 'solution = "x"'}, "top of the file"),
        ({"more": "[scales]\np = 0"}, "above 0"),
        ({"more": "[parameters]\nsin = 1"}, "cannot name a parameter"),
        ({"top": 'titel = "a"'}, "Did you mean 'title'"),
    ],
)
def test_a_faulty_file_names_its_fault(changes, message):
    with pytest.raises(InputError, match=message):
        problem_with(**changes)
