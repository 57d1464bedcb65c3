"""A lesson's text as HTML: paragraphs, **bold**, $maths$ and $$displayed maths$$. All else is escaped."""

import html
import re
from collections.abc import Callable
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element

from pacviz.report.tables import html_text

Typesetter = Callable[[str, bool], str]  # From LaTeX, and whether it is displayed on its own line, to HTML.

# Marks must hug their text, as in Pandoc, so that "$5 or $10" and "x**2 + y**2" stay as they are.
_MARKED = re.compile(
    r"\$\$(?P<displayed>.+?)\$\$"
    r"|(?<!\w)\$(?!\s)(?P<inline>[^$]+)(?<!\s)\$(?!\d)"
    r"|(?<![\w)])\*\*(?!\s)(?P<bold>.+?)(?<!\s)\*\*"
)
_LAYOUT_ATTRIBUTES = {
    "accent", "columnalign", "depth", "display", "displaystyle", "fence", "form", "height", "linethickness", "lspace",
    "mathvariant", "maxsize", "minsize", "movablelimits", "rspace", "scriptlevel", "stretchy", "width",
}  # fmt: skip


def for_app(latex: str, displayed: bool) -> str:
    """A place that formulas.js fills. KaTeX trusts no link, style or HTML in it."""
    tag = "div" if displayed else "span"
    return f'<{tag} class="typeset" data-latex="{html.escape(latex)}"></{tag}>'


def for_print(latex: str, displayed: bool) -> str:
    """MathML, which needs no script. latex2mathml's own output would pass on any HTML or link in the formula."""
    try:
        formula = convert_to_element(latex, display="block" if displayed else "inline")
    except Exception:  # It has no one class of error.
        return f"<code>{html.escape(latex)}</code>"
    for element in formula.iter():
        element.text = html.unescape(element.text or "")  # It writes symbols as entities.
        element.attrib = {name: value for name, value in element.attrib.items() if name in _LAYOUT_ATTRIBUTES}
    return ElementTree.tostring(formula, encoding="unicode", short_empty_elements=False)


def _line(text: str, typeset: Typesetter) -> str:
    pieces = []
    end = 0
    for match in _MARKED.finditer(text):
        pieces.append(html_text(text[end : match.start()]))
        if match["bold"]:
            pieces.append(f"<b>{_line(match['bold'], typeset)}</b>")
        else:
            pieces.append(typeset(match["displayed"] or match["inline"], bool(match["displayed"])))
        end = match.end()
    return "".join(pieces) + html_text(text[end:])


def paragraphs(text: str) -> list[str]:
    """The parts between blank lines, each on one line."""
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text.strip())]


def as_html(text: str, typeset: Typesetter) -> str:
    return "".join(f'<div style="margin-top: 0.3rem">{_line(each, typeset)}</div>' for each in paragraphs(text))
