from pacviz.problems.reader import read_problem


def problem_with(pde="u_t = u_xx", x="[0, 1]", top="", more=""):
    return read_problem(f'{top}\n[domain]\nx = {x}\nt = [0, 1]\n[equations]\np = """{pde}"""\n{more}')
