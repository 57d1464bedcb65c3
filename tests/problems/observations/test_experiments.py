"""Files that hold several experiments, and files that only seem to."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from pacviz.common.errors import InputError
from pacviz.problems.observations import ChoiceError, Choices, read_data
from pacviz.problems.reader import problem_source, read_problem
from tests.problems.observations.helpers import WIDE, read, rows_of, saved, workbook

RANDOM = np.random.default_rng(0)
GRID = np.array([(x, t) for t in (0.25, 0.5, 1) for x in np.linspace(0, 1, 11)])


def heat(points, rate, noise=0.0):
    u = np.sin(np.pi * points[:, 0]) * np.exp(-rate * points[:, 1])
    return np.column_stack([points, u + noise * RANDOM.normal(size=len(u))])


ONE, TWO, AGAIN = heat(GRID, 1), heat(GRID, 1.1), heat(GRID, 1, noise=0.02)
ELSEWHERE = heat(RANDOM.random((33, 2)), 2)


def lines(rows, more=""):
    return "".join(f"{x},{t},{u}{more}\n" for x, t, u in rows.tolist())


def blocks(first, second, rows=TWO):
    return f"x,t,u\n{first}\n{lines(ONE)}{second}\n{lines(rows)}"


def beside(name, first, second, rows=TWO):
    return f"x,t,u,{name}\n{lines(ONE, f',{first}')}{lines(rows, f',{second}')}"


def wide(rows):
    return rows[:, 2].reshape(3, 11).T.tolist()


def wide_lines(*parts, lead=""):
    cells = zip(GRID[:11, 0].tolist(), *map(wide, parts), strict=True)
    return "".join(f"{lead}{x},{','.join(str(u) for part in row for u in part)}\n" for x, *row in cells)


SEVERAL = {
    "comments": (blocks("# D=1", "# D=2"), "D=2", TWO),
    "comments, at other points": (blocks("# speed = 1 m/s", "# speed = 2.5 m/s", ELSEWHERE), "speed=2.5", ELSEWHERE),
    "a comment above the heading": (f"# D=1\nx,t,u\n{lines(ONE)}# D=2\nx,t,u\n{lines(TWO)}", "D=2", TWO),
    "only the second block has one": (blocks("", "% D=2"), "D=2", TWO),
    "a colon": (blocks("# Re: 10", "# Re: 20", ELSEWHERE), "Re=20", ELSEWHERE),
    "no sign": (blocks("# Re 10", "# Re 20"), "block=2", TWO),
    "no comment mark": (blocks("D=1", "D=2"), "D=2", TWO),
    "decimal commas": (blocks("# D=0.5", "# D=1.5").replace(",", ";").replace(".", ","), "D=1.5", TWO),
    "beside a run's number": (blocks("# run 1, D=1", "# run 2, D=2"), "D=2", TWO),
    "tecplot's zones": (blocks('ZONE T="D=1"', 'ZONE T="D=2"').replace(",", " "), "D=2", TWO),
    "words": (blocks("# exact", "# predicted"), "block=2", TWO),
    "a column": (beside("D (m2/s)", 1, "2.0"), "D=2", TWO),
    "a column, at other points": (beside("nu", 0.1, 0.2, ELSEWHERE), "nu=0.2", ELSEWHERE),
    "a column of any name": (beside("load", 1, 2), "load=2", TWO),
    "a column of words": (beside("material", "steel", "cast iron"), "material=cast_iron", TWO),
    "a column that is filled once a block": (
        f"x,t,u,D\n{lines(ONE[:1], ',1')}{lines(ONE[1:], ',')}{lines(TWO[:1], ',2')}{lines(TWO[1:], ',')}",
        "D=2",
        TWO,
    ),
    "a treatment beside an unmarked control": (beside("treatment", "", "heated"), "treatment=heated", TWO),
    "a remark, at other points": (blocks("", "# after lunch", ELSEWHERE), "block=2", ELSEWHERE),
    "the heading again": (blocks("", "x,t,u", ELSEWHERE), "block=2", ELSEWHERE),
    "a column of any name, at other points": (beside("operator", "Ann", "Bo", ELSEWHERE), "operator=Bo", ELSEWHERE),
    "a further coordinate": (beside("y", 0, 0.5, ELSEWHERE[:1]), "y=0.5", ELSEWHERE[:1]),
    "a melted table": (beside("variable", "a", "b", ELSEWHERE[:1]), "variable=b", ELSEWHERE[:1]),
    "identical headings": ("x,0.25,0.5,1,0.25,0.5,1.0\n" + wide_lines(ONE, TWO), "set=2", TWO),
    "identical labelled headings": ("x" + ",u t=0.25,u t=0.5,u t=1" * 2 + "\n" + wide_lines(ONE, TWO), "set=2", TWO),
    "wide blocks": (f"# D=1\nx,0.25,0.5,1\n{wide_lines(ONE)}# D=2\n{wide_lines(TWO)}", "D=2", TWO),
    "a wide table's column": (f"D,x,0.25,0.5,1\n{wide_lines(ONE, lead='1,')}{wide_lines(TWO, lead='2,')}", "D=2", TWO),
}


def advised(error):
    return re.search(r"--columns (\S+)\.$", str(error.value))[1]


@pytest.mark.parametrize(("content", "second", "rows"), SEVERAL.values(), ids=SEVERAL)
def test_experiments_are_merged_only_when_asked(content, second, rows):
    with pytest.raises(ChoiceError, match="rows=all") as asked:
        read(content)
    assert asked.value.names[1:] == [second, "all"]
    assert rows_of(read(content, columns=advised(asked))) == sorted(ONE.tolist())
    assert rows_of(read(content, columns=f"rows={second}")) == sorted(rows.tolist())
    assert rows_of(read(content, columns="rows=all")) == sorted([*ONE.tolist(), *rows.tolist()])


@pytest.mark.parametrize(("first", "second"), [("u'", "u"), ("|u|", "u"), ("∂u", "u"), ("u*", "u"), ("Na", "Cl")])
def test_quantities_are_told_apart_by_their_whole_names(first, second):
    content = beside("species", first, second)
    with pytest.raises(ChoiceError) as asked:
        read(content)
    *_, option, columns = shlex.split(str(asked.value).removesuffix(".").rpartition("as in")[2])
    assert (option, rows_of(read(content, columns=columns))) == ("--columns", sorted(ONE.tolist()))
    assert not re.search(r"--columns [^\"]*['|*]", str(asked.value))  # which a shell would act on
    assert rows_of(read(content, columns=f"rows=species={second}")) == sorted(TWO.tolist())


def snapshots(divider):
    return "x,t,u\n" + "".join(f"{divider.format(k)}\n{lines(ONE[11 * k : 11 * k + 11])}" for k in range(3))


SINGLE = {
    "gnuplot's blank lines": (snapshots("\n"), 33),
    "a comment for each time": (snapshots("# t = {0}, energy=0.{0}"), 33),
    "repeats": (blocks("", "", AGAIN), 66),
    "repeats that drift": (blocks("# run=1", "# run=2"), 66),
    "a column of repeats": (beside("replicate", 1, 2), 66),
    "a column of errors": (beside("u_err", 0.1, 0.2, ELSEWHERE), 66),
    "a rounded measurement": (
        "x,t,u,v\n" + "".join(f"{x},{t},1,{x * t:.2f}\n" for x, t in RANDOM.random((999, 2))),
        999,
    ),
    "a constant column": (beside("D", 1, "1.0", AGAIN), 66),
    "layers": (f"x,t,u,k\n{lines(ONE[ONE[:, 0] < 0.5], ',1')}{lines(ONE[ONE[:, 0] >= 0.5], ',2')}", 33),
    "another measurement": ("x,t,u,mu\n" + "".join(lines(row[None], f",{RANDOM.random()}") for row in ONE), 33),
}


@pytest.mark.parametrize(("content", "count"), SINGLE.values(), ids=SINGLE)
def test_one_experiment_is_read_whole(content, count):
    assert len(read(content).rows) == count


def test_two_parameters_are_asked_about_in_turn():
    content = beside("D,k,case", "1,5,a", "1,6,b") + lines(AGAIN, ",2,5,c")
    with pytest.raises(ChoiceError) as asked:
        read(content, columns="rows=D=1")
    assert asked.value.names == ["D=1@k=5", "D=1@k=6", "D=1@all"]
    assert len(read(content, columns="rows=D=1@all").rows) == 66
    assert rows_of(read(content, columns="rows=D=1@k=6")) == sorted(TWO.tolist())


def test_the_advice_keeps_earlier_answers_and_prefers_the_problems_own_value():
    reaction = read_problem(problem_source("reaction"))
    content = beside("kappa", 99, reaction.parameters["kappa"], ELSEWHERE[:1]).replace("x,t,u", "a,b,c")
    with pytest.raises(
        ChoiceError, match=r"'kappa' is not used, but sorts the rows into groups: 99 from line 2, "
    ) as asked:
        read(content, problem=reaction, columns="x=1,t=2,u=3")
    assert rows_of(read(content, problem=reaction, columns=advised(asked))) == ELSEWHERE[:1].tolist()


def test_a_choice_that_no_row_has_is_refused():
    with pytest.raises(InputError, match="No rows have 'D=3'"):
        read(blocks("# D=1", "# D=2"), columns="rows=D=3")


def test_arrays_and_sheets_are_parted_too():
    frame = pd.read_csv(io.StringIO(beside("D", 0.5, 2)))
    assert rows_of(read(saved("npz", **frame), "a.npz", columns="rows=D=2")) == sorted(TWO.tolist())
    book = workbook(a=[["x", "t", "u"], ["D", 1], *ONE.tolist(), ["D", 2], *TWO.tolist()])
    assert np.allclose(read(book, "a.xlsx", columns="rows=block=2").rows, TWO)
    reaction = read_problem(problem_source("reaction"))
    with pytest.raises(InputError, match=r'columns="rows=D=0\.5"\.$'):
        read_data(frame, Choices(), reaction)
    frame["variable"] = frame.pop("D").map({0.5: "a", 2: "b"})
    assert rows_of(read_data(frame, Choices(columns={"rows": "variable=b"}), reaction)) == sorted(TWO.tolist())


TWO_TABLES = {
    "another quantity": blocks("", "x,t,v"),
    "another order": blocks("", "# t,x,u"),
    "other times": f"% X,u @ t=0,u @ t=1,u @ t=2\n{WIDE}% X,u @ t=3,u @ t=4,u @ t=5\n{WIDE}",
}


@pytest.mark.parametrize("content", TWO_TABLES.values(), ids=TWO_TABLES)
def test_a_second_table_is_not_read_under_the_first_ones_headings(content):
    with pytest.raises(InputError, match="starts another table") as refused:
        read(content)
    cut, parts = int(re.search(r"Line (\d+)", str(refused.value))[1]) - 1, content.splitlines(keepends=True)
    assert len(read("".join(parts[:cut])).rows) == len(read("".join(parts[cut:])).rows)
