"""Our own formulas as MathML, which a browser sets with no script, font file or network.

It reads only the LaTeX that they use, and writes only MathML Core, which is all that Chromium draws.
"""

import html
import re
from collections import deque
from functools import lru_cache

_TOKEN = re.compile(r"\\(?:text|mathrm|mathbb)\{[^{}]*\}|\\[a-zA-Z]+|\\.|\d+(?:(?:\.|\{,\})\d+)*|\S")
_NEW_ROW = re.compile(r"\\\\(?:\[\w+\])?")
_LETTERS = {"delta": "δ", "ell": "ℓ", "lambda": "λ", "pi": "π", "rho": "ρ"}
_OPERATORS = {
    r"\sum": "∑", r"\le": "≤", r"\cdot": "⋅", r"\times": "×", r"\propto": "∝", r"\{": "{", r"\}": "}", "-": "−",
    "'": "′",
}  # fmt: skip
_FUNCTIONS = ("ln", "min", "max")
_SPACES = {",": 0.17, " ": 0.33, "quad": 1, "qquad": 2}
_DOUBLE_STRUCK = str.maketrans({"E": "\N{MATHEMATICAL DOUBLE-STRUCK CAPITAL E}"})


def _leaf(token: str) -> str:
    name, _, words = token.removeprefix("\\").removesuffix("}").partition("{")
    if token[0].isdigit():
        return f"<mn>{token.replace('{,}', ',')}</mn>"
    if token.isalpha():
        return f"<mi>{token}</mi>"
    if token in _OPERATORS or not token.startswith("\\"):
        tight = ' lspace="0" rspace="0"' if token in "/'" else ""
        return f'<mo stretchy="false"{tight}>{_OPERATORS.get(token, html.escape(token))}</mo>'
    if words:
        words = words.translate(_DOUBLE_STRUCK) if name == "mathbb" else words.replace(" ", "\N{NO-BREAK SPACE}")
        return f"<mtext>{html.escape(words)}</mtext>"
    if name in _FUNCTIONS:
        return f'<mo lspace="0.1em" rspace="0.17em" movablelimits="false">{name}</mo>'
    return f'<mspace width="{_SPACES[name]}em"></mspace>' if name in _SPACES else f"<mi>{_LETTERS[name]}</mi>"


def _atom(tokens: deque[str]) -> str:
    match token := tokens.popleft():
        case "{":
            return _row(tokens, until="}")
        case r"\frac" | r"\tfrac":
            small = ' displaystyle="false"' if token == r"\tfrac" else ""
            return f"<mfrac{small}>{_atom(tokens)}{_atom(tokens)}</mfrac>"
        case r"\sqrt":
            return f"<msqrt>{_atom(tokens)}</msqrt>"
        case r"\hat":
            return f'<mover accent="true">{_atom(tokens)}<mo stretchy="false">ˆ</mo></mover>'
        case r"\mathbf":
            return f'<mrow style="font-weight: bold">{_atom(tokens)}</mrow>'
        case r"\left":
            opening, inside = tokens.popleft(), _row(tokens, until=r"\right")
            return f"<mrow><mo>{opening}</mo>{inside}<mo>{tokens.popleft()}</mo></mrow>"
        case r"\Big" | r"\scriptstyle":  # sizes only
            return _atom(tokens)
    return _leaf(token)


def _with_scripts(tokens: deque[str]) -> str:
    is_sum = tokens[0] == r"\sum"
    base, scripts = _atom(tokens), {}
    while tokens and tokens[0] in ("_", "^"):
        place = tokens.popleft()
        scripts[place] = _atom(tokens)
    if not scripts:
        return base
    below, above = ("under", "over") if is_sum else ("sub", "sup")
    tag = f"m{below if '_' in scripts else ''}{above if '^' in scripts else ''}"
    return f"<{tag}>{base}{scripts.get('_', '')}{scripts.get('^', '')}</{tag}>"


def _row(tokens: deque[str], until: str | None = None) -> str:
    items = []
    while tokens and tokens[0] != until:
        items.append(_with_scripts(tokens))
    if until:
        tokens.popleft()
    return f"<mrow>{''.join(items)}</mrow>"


@lru_cache(maxsize=64)
def block(latex: str) -> str:
    """One formula, or the rows of an `aligned`, as HTML: two cells a row, split at the `&`."""
    cells = []
    for row in _NEW_ROW.split(latex.removeprefix(r"\begin{aligned}").removesuffix(r"\end{aligned}")):
        left, _, right = row.rpartition("&")
        cells += [f'<math displaystyle="true">{_row(deque(_TOKEN.findall(side)))}</math>' for side in (left, right)]
    return f'<div class="formula">{"".join(cells)}</div>'
