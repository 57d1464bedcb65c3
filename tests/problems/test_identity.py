import pytest

from pacviz.problems.identity import content_key
from pacviz.problems.reader import problem_source, read_problem
from tests.problems.helpers import DISK, SQUARE, problem_on, problem_with


def key(pde, **changes):
    return content_key(problem_with(pde, **changes))


def test_the_key_is_the_one_in_users_ledgers():
    assert content_key(read_problem(problem_source("reaction"))) == "dbb0fc2f127fdcf469c3cbd7f135fe7d"


def test_names_order_repeats_and_settings_do_not_count():
    plain = key("u_t = 2*u_xx", more='a = "u(x, 0) = x"\nb = "u(0, t) = 0"')
    conditions = 'left = "u(-0, t) = 0"\nstart = "u(x, 0) = x"\nagain = "0 = u(0, t)"'
    tables = "[parameters]\nk = 2\n[scales]\np = 3\n[training]\ndepth = 2"
    assert key("u_t = k*u_xx", top='title = "Rod"\nsolution = "x"', more=f"{conditions}\n{tables}") == plain


@pytest.mark.parametrize(
    ("left", "first", "second"),
    [
        ("u_t", "0.1*u_xx", "u*(1 - u)"),
        ("u_t", "1e-20*u_xx", "1e25*sin(x)"),
        ("u_t", "exp(u^2)", "exp(-1e4/u)"),
        ("u_t", "sqrt(u)", "log(-1 - u^2)"),
        ("u", "exp(-1e4*x^2)", "0"),
        ("u + 0.3", "0.1", "0.2"),
        ("u", "u", "0"),
    ],
)
def test_rearranging_does_not_count(left, first, second):
    forms = [
        f"{left} = {first} + {second}",
        f"{second} + {first} = {left}",
        f"-({second}) + {left} - {first} = 0",
        f"-3e40*({left} - {first}) = -3e40*{second}",
        f"({left})/7e30 = ({first} + {second})/7e30",
    ]
    assert len({key(form) for form in forms}) == 1


@pytest.mark.parametrize(
    "template",
    [
        "u_t = {}*u_xx",
        "u_t = {}e-20*u_xx + 1e20",
        "u = {}e-20*sin(x)",
        "u_t = u*(1 - u/{}e6)",
        "u_t = exp(-{}e4/u)",
        "u_t = sqrt(u - {}e2)",
        "u_t = u({}e-1, t)",
    ],
)
def test_every_number_counts(template):
    assert key(template.format("3.001")) != key(template.format("3.002"))


def test_conditions_and_the_box_count():
    conditions = ["u(0, t) = 0", "u(1, t) = 0", "u(x, 0) = 0", "u_x(0, t) = 0", "u(0, t) = 1", "u(0, t) = -1"]
    keys = [key("u_t = u_xx", more=f'c = "{condition}"') for condition in conditions]
    keys += [key("u_t = u_xx"), key("u_t = -u_xx"), key("u_t = u_xx", x="[0, 2]")]
    assert len(set(keys)) == len(keys)


def test_cuts_curves_and_fields_count_in_both_identities():
    problems = [
        problem_on(SQUARE),
        problem_on(DISK),
        problem_on(DISK.replace("< 1", "< 0.5")),
        problem_on(DISK, 'b = "u(cos(s), sin(s)) = 0"'),
        problem_on(DISK, 'b = "u(cos(s), sin(s)/2) = 0"'),
        problem_on(DISK.replace("2*pi", "pi"), 'b = "u(cos(s), sin(s)) = 0"'),
        problem_on(SQUARE, 'b = "u(1, y) = 0"'),
        problem_on(SQUARE, 'b = { equation = "u(1, y) = 0", where = "y > 0" }'),
        problem_on(SQUARE, 'b = "v(1, y) = 0"', top='fields = ["u", "v"]'),
    ]
    assert len({str(problem.identity) for problem in problems}) == len(problems)
    *others, of_v = map(content_key, problems)
    assert len(set(others)) == len(others) and of_v == others[6]  # the ledger errs towards one count


def test_renaming_fields_coordinates_and_curves_changes_no_key():
    def disk(u="u", y="y", s="s", source=1):
        return content_key(
            read_problem(
                f'fields = ["{u}"]\n[domain]\nx = [-1, 1]\n{y} = [-1, 1]\ninside = "x^2 + {y}^2 < 1"\n'
                f'[along]\n{s} = [0, "2*pi"]\n[equations]\np = "{u}_xx + {u}_{y}{y} = {source}"\n'
                f'rim = "{u}(cos({s}), sin({s})) = 0"'
            )
        )

    assert disk() == disk(u="T") == disk(y="z") == disk(s="a") != disk(source=2)
