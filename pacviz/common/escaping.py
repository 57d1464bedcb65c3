"""Users' text stays text, in each format that it is written to."""

import re
import unicodedata
from typing import Any

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "×": r"$\times$", "…": r"\ldots{}", "−": "$-$",
    **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
}  # fmt: skip


def markdown(text: str) -> str:
    """Text that Streamlit shows as it is. Its Markdown also has emoji codes, colours, formulas, arrows and links."""
    # Some of those are found after escapes are resolved, so an invisible word joiner breaks them up.
    broken_up = re.sub(r"(:(?=\S)|@|(?i:www)|-(?=[->])|<(?=[-=])|>(?==)|~(?==))", "\\1\u2060", " ".join(text.split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", broken_up)


def _latex_character(character: str) -> str:
    """pdflatex reads accented Latin letters as they are, but not Greek."""
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if not greek:
        return _LATEX.get(character, character)
    name = greek[2].lower().replace("lamda", "lambda")
    if greek[1] == "SMALL":
        return "$o$" if name == "omicron" else rf"$\{name}$"
    return rf"$\{name.title()}$" if character in "ΓΔΘΛΞΠΣΥΦΨΩ" else name.title()


def latex(text: str) -> str:
    """Text that LaTeX shows as it is, on one line."""
    return "".join(map(_latex_character, " ".join(text.split())))


def spreadsheet(value: Any) -> Any:
    """A cell that a spreadsheet will not run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
