"""Any text as ASCII that pdflatex can set with its standard fonts."""

import re
import unicodedata

from pacviz.common import escaping

_MATHS = {
    "∂": r"\partial", "∇": r"\nabla", "∆": r"\Delta", "∞": r"\infty", "∫": r"\int", "∑": r"\sum", "∏": r"\prod",
    "√": r"\surd", "±": r"\pm", "∓": r"\mp", "·": r"\cdot", "⋅": r"\cdot", "÷": r"\div", "≤": r"\le", "≥": r"\ge",
    "≠": r"\ne", "≈": r"\approx", "≡": r"\equiv", "∼": r"\sim", "∝": r"\propto", "≪": r"\ll", "≫": r"\gg", "∈": r"\in",
    "⊂": r"\subset", "∪": r"\cup", "∩": r"\cap", "→": r"\to", "←": r"\gets", "↔": r"\leftrightarrow", "‖": r"\|",
    "⇒": r"\Rightarrow", "⟨": r"\langle", "⟩": r"\rangle", "⊥": r"\perp", "ℓ": r"\ell", "ħ": r"\hbar", "ℏ": r"\hbar",
    "°": r"^\circ", "′": "'", "ς": r"\varsigma", "⁄": "/", "•": r"\bullet",
}  # fmt: skip
_TEXT = {
    "–": "--", "—": "---", "‐": "-", "‘": "`", "’": "'", "“": "``", "”": "''", '"': "''", "ß": r"\ss{}", "ø": r"\o{}",
    "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ı": r"\i{}",
    "†": r"\dag{}", "§": r"\S{}", "_": r"\_\allowbreak{}", "/": r"/\allowbreak{}",
}  # fmt: skip
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}
_GREEK = "αβγδεζηθικλμνξοπρστυφχψωΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ"
# What our sentences write in plain text and LaTeX sets as mathematics: 1.5 × 10⁻⁷, and the symbols with a subscript.
_FORMULA = re.compile(r"(\b(?:\d(?:\.\d+)? × )?10⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+|\b(?:m_d|C_P|C_S)\b)")
_WITHOUT_AMSMATH = {
    r"\text{": r"\mbox{",
    r"\operatorname{": r"\mathrm{",
    r"\begin{cases}": r"\left\{\begin{array}{ll}",
    r"\end{cases}": r"\end{array}\right.",
}


def _formula(plain: str) -> str:
    with_power = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda power: f"^{{{unicodedata.normalize('NFKD', power[0])}}}", plain)
    return "$" + with_power.replace(" × ", r"{\times}").replace("−", "-") + "$"


def _character(character: str) -> str:
    if character in _MATHS:
        return f"${_MATHS[character]}$"
    if character in _TEXT:
        return _TEXT[character]
    if " " <= character <= "~" or character in _GREEK + "×…−":
        return escaping.latex(character) or " "
    if (plain := unicodedata.normalize("NFKD", character)) != character:
        command = _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])
        return f"{command}{{{_characters(plain)}}}" if command else _characters(plain)
    if unicodedata.category(character) in ("Cc", "Cf", "Mn"):  # unseen, or a mark that TeX lacks
        return ""
    return rf"[U+{ord(character):04X}]\allowbreak{{}}"


def _characters(words: str) -> str:
    pieces = [""]
    for character in words:
        if character in _ACCENTS:
            pieces[-1] = rf"\{_ACCENTS[character]}{{{pieces[-1]}}}"
        else:
            pieces.append(_character(character))
    return "".join(pieces)


def formula(latex: str) -> str:
    """A formula that `problems.typeset` wrote, for pdflatex with no package. Its names may have any letters."""
    for command, plain in _WITHOUT_AMSMATH.items():
        latex = latex.replace(command, plain)
    return "$" + "".join(each if each.isascii() else rf"{{\mbox{{{_character(each)}}}}}" for each in latex) + "$"


def text(words: str) -> str:
    """Any text, for pdflatex. A character that its fonts lack is written as its code point."""
    pieces = _FORMULA.split(" ".join(words.split()))
    return "".join(_formula(piece) if index % 2 else _characters(piece) for index, piece in enumerate(pieces))
