from pathlib import Path

from pacviz.problems.reader import BUILT_IN, problem_source, read_problem

ROOT = Path(__file__).parents[2]
CASES = Path(__file__).with_name("cases")
EXAMPLES = [path for path in sorted((ROOT / "examples").glob("*.toml")) if not path.name.startswith("sweep")]
SHIPPED = [*BUILT_IN, *EXAMPLES, *sorted((ROOT / "benchmarks" / "problems").glob("*.toml"))]
SQUARE = "x = [-1, 1]\ny = [-1, 1]"
DISK = f'{SQUARE}\ninside = "x^2 + y^2 < 1"\n[along]\ns = [0, "2*pi"]'


def problem_with(pde="u_t = u_xx", x="[0, 1]", top="", more=""):
    return read_problem(f'{top}\n[domain]\nx = {x}\nt = [0, 1]\n[equations]\np = """{pde}"""\n{more}')


def problem_on(domain, more="", pde="u_xx + u_yy = 1", top=""):
    return read_problem(f'{top}\n[domain]\n{domain}\n[equations]\np = "{pde}"\n{more}')


def case(name):
    return read_problem(problem_source(CASES / f"{name}.toml"))


def example(name):
    return read_problem(problem_source(ROOT / "examples" / f"{name}.toml"))
