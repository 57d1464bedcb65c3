"""Formulas for handouts, which must open offline with no script or font of ours."""

import re
from functools import lru_cache

from latex2mathml.converter import convert

_NEW_ROW = re.compile(r"\\\\(?:\[\w+\])?")


@lru_cache(maxsize=64)
def block(latex: str) -> str:
    """One formula, or the rows of an `aligned`, as HTML: two cells a row, split at the `&`.

    Browsers do not align the columns of a MathML table, so a CSS grid does.
    """
    cells = []
    for row in _NEW_ROW.split(latex.removeprefix(r"\begin{aligned}").removesuffix(r"\end{aligned}")):
        left, _, right = row.rpartition("&")
        cells += [convert(f"{{{side}}}", display="block") for side in (left, right)]
    return f'<div class="formula">{"".join(cells)}</div>'
