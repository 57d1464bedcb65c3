"""Six observations, and ways to save and read them."""

import io
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import scipy.io

from pacviz.problems.observations import ChoiceError, Choices, read_content, read_file
from pacviz.problems.reader import read_problem

CASES = Path(__file__).parent / "cases"
X, T = np.array([0.25, 0.5]), np.array([0.0, 0.125, 1.0])
U = np.array([[1.5, -2.25, 3.0], [4.0, 5e-7, 1234.5]])
ROWS = [[x, t, U[i, j]] for i, x in enumerate(X) for j, t in enumerate(T)]


def table(header="x,t,u", row="{x},{t},{u}"):
    return "\n".join([header, *(row.format(x=x, t=t, u=u, k=k) for k, (x, t, u) in enumerate(ROWS))]) + "\n"


def read(content, name="data.csv", problem=None, **chosen):
    return read_content(name, content.encode() if isinstance(content, str) else content, Choices(**chosen), problem)


def rows_of(reading):
    return sorted(reading.rows.tolist())


def saved(save, **arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays) if save == "npz" else scipy.io.savemat(buffer, arrays)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


WIDE = "0.25,1.5,-2.25,3\n0.5,4,5e-7,1234.5\n"


def problem_in(coordinates, fields):
    domain = "".join(f"{name} = [0, 9]\n" for name in coordinates)
    equations = "".join(f'e{k} = "{name}_{coordinates[0]} = 0"\n' for k, name in enumerate(fields))
    return read_problem(f"fields = {list(fields)}\n[domain]\n{domain}[equations]\n{equations}")


def case(name, problem=None, columns=None):
    stated = problem and read_problem((CASES / f"{problem}.toml").read_text())
    return read_file(CASES / name, Choices(columns=columns), stated)


def advice_of(reader, *arguments, match=None, **options):
    """The value of --columns that a question gives as its example, as a shell would pass it."""
    with pytest.raises(ChoiceError, match=match) as asked:
        reader(*arguments, **options)
    (columns,) = shlex.split(str(asked.value).rpartition("--columns ")[2].removesuffix("."))
    return columns
