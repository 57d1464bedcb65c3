import pytest

from pacviz.common.errors import InputError
from pacviz.problems.checks import problem_warnings
from pacviz.problems.entries import parse_toml
from pacviz.problems.reader import problem_source, read_problem
from tests.problems.helpers import CASES, DISK, SQUARE, case, problem_on, problem_with


def test_free_variables_say_where_an_equation_is_sampled():
    problem = problem_with(more='a = "u_t(x, 0) = 0"\nb = "u_x(1, t) + 2*u(1, t) = 1"\nc = "u(0, t) = u(1, t)"')
    assert [equation.axes for equation in problem.equations] == [(0, 1), (0,), (1,), (1,)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": "[1, 1]"}, "domain is empty"),
        ({"x": "[0, inf]"}, "finite"),
        ({"x": "[0, 1]\nxi = [0, 1]"}, "single letter"),
        ({"x": "[0, 1]\ny = [0, 1]\nz = [0, 1]\nw = [0, 1]"}, "1 to 4 coordinates"),
        ({"x": "[0, 1]\ninside = 'x'"}, "must be a comparison"),
        ({"top": 'fields = ["u", "x"]'}, "already a coordinate"),
        ({"top": 'fields = ["u", "u_x"]'}, "already a derivative"),
        ({"top": 'fields = ["u", "v"]'}, "No equation involves the field v"),
        ({"top": 'fields = "u"'}, "must list 1 to 6"),
        ({"top": 'solution = { v = "x" }'}, "field in the solution"),
        ({"top": 'fields = ["u", "v"]\nsolution = "x"', "pde": "u = v"}, "each its own solution"),
        ({"more": 'b = { equation = "u(0, t) = 0", if = "t > 0" }'}, "entry in equation b"),
        ({"more": 'b = "u(0, t) = s"\n[along]\ns = [0, 1]'}, "none of its terms runs along s"),
        ({"more": "[parameters]\nk = [1, 2, 3]"}, "a table, as k ="),
        ({"more": "[training]\nfrequencies = [[1, 2, 3]]"}, "one number a coordinate"),
        ({"pde": "u_t = (where(x < 0.5, 1, 2)*u_x)_x"}, "differentiates a jump"),
        ({"pde": f"u_t = ({'x*' * 400}u)_xxxx"}, "too long"),
        ({"more": 'b = "x*u_x(0, t) = 1 + x*u"'}, "says nothing"),
        ({"pde": "u_t = (abs(x - 0.5))_xx"}, "differentiates a jump"),
        ({"x": "[0, 2*pi]"}, "quotes"),
        ({"pde": "u_t = " + "u + " * 300 + "u"}, "limit is 1,000"),
        ({"pde": "x = t"}, "does not involve u"),
        ({"more": 'b = "u(2, t) = 0"'}, "outside the domain"),
        ({"more": 'd = "u(0, t) = 0"'}, "kept for the observations"),
        ({"more": 'solution = "x"'}, "top of the file"),
        ({"more": "[scales]\np = 0"}, "above 0"),
        ({"more": "[parameters]\npi = 3"}, "cannot name a parameter"),
        ({"top": 'titel = "a"'}, "Did you mean 'title'"),
    ],
)
def test_a_faulty_file_names_its_fault(changes, message):
    with pytest.raises(InputError, match=message):
        problem_with(**changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"x": '[0, "k"]'},
        {"x": '[0, 3]\ninside = "x < k"'},
        {"more": '[along]\ns = [0, "k"]'},
        {"more": '[scales]\np = "k"'},
        {"top": 'solution = "x"\nnoise = "k"'},
        {"last": 'twice = "2*k"'},
    ],
)
def test_the_true_value_of_an_unknown_reaches_only_the_solution(changes):
    def read(more="", last="", **others):
        tables = f"{more}\n[unknowns]\nk = [1, 3]\n[parameters]\nk = 2\n{last}"
        return problem_with("u_t = k*u_xx", more=tables, **others)

    assert read(top='solution = "k"').solution["u"].constant == 2
    with pytest.raises(InputError, match=r"'k'.*only in equations"):
        read(**changes)


def test_a_blank_title_counts_as_none():
    assert problem_with(top='title = " "').title == problem_with().title == "Untitled problem"


def test_coordinates_follow_the_file_with_time_last():
    problem = problem_on(
        "t = [0, 1]\nz = [0, 2]\nr = [0, 3]", 'b = "c_A_z(2, r, t) = 0"', "c_A_t = c_A_zr", 'fields = ["c_A"]'
    )
    assert (problem.coordinates, problem.box) == (("z", "r", "t"), ((0, 2), (0, 3), (0, 1)))
    assert [term.order for term in problem.equations[0].terms] == [(1, 1, 0), (0, 0, 1)]
    assert problem.equations[1].axes == (1, 2)


def test_roles_in_any_dimension():
    def roles(problem):
        return [equation.role for equation in problem.equations]

    assert roles(problem_on("t = [0, 1]", 'a = "u(0) = 1"\nb = "u_t(0) = 1"', "u_tt = u")) == [
        "ODE",
        "initial value",
        "initial speed",
    ]
    assert roles(problem_on("x = [0, 1]", 'a = "u(0) = 1"', "u_x = u")) == ["ODE", "boundary"]
    assert roles(problem_on(DISK, 'a = "u(cos(s), sin(s)) = 1"\nb = "u(0, 0) = 1"')) == ["PDE", "boundary", "point"]


@pytest.mark.parametrize("name", ["flux-form", "pluck-min", "soliton-sech", "greek-parameter", "rounded-two-pi"])
def test_what_people_write_is_read(name):
    assert case(name).with_jumps == []


def test_quoting_a_greek_key_leaves_strings_alone():
    problem = problem_on(
        SQUARE, "[parameters]\nα = 2", "ψ_xx = α", 'title = "α = 2"\nfields = ["ψ"]\nsolution = { ψ = "x^2" }'
    )
    assert (problem.title, problem.parameters, list(problem.solution)) == ("α = 2", {"α": 2}, ["ψ"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("logistic-no-star", r"write u\*\(1 - u\)"),
        ("laplacian", "derivatives as u_t or u_xx"),
        ("scale-huge", "Scale p must be between"),
        ("scale-tiny", "Scale p must be between"),
    ],
)
def test_a_refusal_names_the_cause(name, message):
    with pytest.raises(InputError, match=message):
        case(name)


@pytest.mark.parametrize("name", ["min", "where", "sin", "erf", "and", "or", "not", "y", "u_y", "inside", "fields"])
def test_a_parameter_may_share_a_name_with_an_operator_or_an_entry(name):
    def identity(word):
        equations = f'p = "u_t = {word}*u_xx - {word}"\nic = "u(x, 0) = ({word} + x)^{word}"'
        equations += f'\nb = "{word} = u({word}, t)"'
        domain = f'x = [0, "{word}"]\nt = [0, 1]'
        return read_problem(f"[domain]\n{domain}\n[parameters]\n{word} = 2\n[equations]\n{equations}").identity

    assert identity(name) == identity("k")


ROD = 'title = "A rod"\n[domain]\nx = [0, 1]\nt = [0, 1]\n[parameters]\nα = 2\n[equations]\np = "u_t = α*u_xx"\n'


@pytest.mark.parametrize(
    "pasted",
    [
        ROD.replace(" ", "\u00a0"),
        ROD.replace(" = [", "\u202f=\u2009[").replace("\np", "\n\u00a0\u00a0p"),
        ROD.replace("[domain]", "\u200b[domain]"),
        f"```toml\n{ROD}```",
        f"\n  ~~~\n{ROD}  ~~~\n".replace("\n", "\r\n"),
    ],
)
def test_a_pasted_file_means_what_the_clean_one_does(pasted):
    problem = read_problem(pasted)
    assert (problem.identity, problem.title) == (read_problem(ROD).identity, "A rod")


def test_words_around_a_fence_are_named_with_their_line():
    with pytest.raises(InputError, match=r"line 11.*outside its Markdown fence"):
        read_problem(f"```toml\n{ROD}```\nThat is the file.")


def test_a_fence_or_a_no_break_space_inside_a_string_is_kept():
    text = "a\u00a0b\n```\nα = 1\n```"
    assert parse_toml(f"a = \"\"\"{text}\"\"\"\nb = '''{text}'''", "It") == {"a": text, "b": text}


def test_the_advice_for_a_greek_coordinate_works():
    with pytest.raises(InputError, match="Write θ for theta everywhere"):
        case("polar")
    problem = read_problem(problem_source(CASES / "polar.toml").replace("theta", "θ"))
    assert (problem.coordinates, problem_warnings(problem)) == (("r", "θ"), [])
