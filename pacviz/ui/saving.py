"""The Save menu: what is on the screen, as files to take away."""

from functools import partial

import streamlit as st

from pacviz.common.errors import InputError, MissingError
from pacviz.report import exports, latex
from pacviz.report.figures.style import Chart
from pacviz.report.lessons import Lesson
from pacviz.runs import reopening
from pacviz.ui import elements, panels
from pacviz.ui.view import View

_BINARY = "application/octet-stream"
# The menu is filled only once it is open, which is too late for Streamlit to move the focus into it. A button also
# drops the focus while it is disabled for its download.
_TAKE_FOCUS = """<script>{
  const regain = ([{ target }]) => document.activeElement === document.body && target.focus();
  let frames = 600;
  const take = () => {
    const first = document.querySelector(".st-key-save-handout button");
    first?.focus();
    if (document.activeElement === first) {
      const menu = first.closest("[data-testid=stPopoverBody]");
      new MutationObserver(regain).observe(menu, { subtree: true, attributeFilter: ["disabled"] });
    } else if (frames--) requestAnimationFrame(take);
  };
  take();
}</script>"""


def _inputs() -> dict[str, str]:
    """The page's own controls, as they are labelled."""
    drawn = st.session_state["shell"].get("inputs", {})
    return {label: {True: "on", False: "off"}.get(chosen, chosen) for label, chosen in drawn.items()}


def save_menu(title: str, view: View, uses_run: bool, lesson: Lesson | None) -> None:
    """A handout has the page's numbers. The other files have the certificate's, wherever these settings have one."""
    menu = st.popover("Save", key="save", on_change="rerun")
    if not menu.open:
        return
    try:
        certificate = view.certificate if uses_run else None
    except (MissingError, InputError):
        certificate = None
    certified = panels.certified(view) if certificate else None
    handout = partial(
        exports.handout,
        title,
        list(elements.shown()),
        view.records,
        certificate,
        inputs=_inputs(),
        lesson=lesson,
        certified=certified.certificate if certified else None,
    )
    with menu:
        name = "certificate" if view.settings.fresh else "handout"
        elements.download("This view as a handout", handout, f"pacviz-{name}.html", "text/html", key="save-handout")
        if certificate:
            best, name = (certified, "certificate") if certified else (view, "bounds")
            table = partial(latex.table, best.certificate)
            elements.download(f"The {name} as LaTeX", table, f"pacviz-{name}.tex", "text/plain")
            if st.session_state.get("details-weighted"):  # only for those who have opened that fold
                table, label = partial(latex.weighted_table, best.certificate), "The same on the weighted risk"
                elements.download(label, table, f"pacviz-{name}-weighted.tex", "text/plain")
            panels.report_download(best, "The certificate as JSON" if certified else "Settings and results as JSON")
            if not best.setup.network.why_not_portable:
                network = partial(reopening.network_file, best.opened, best.settings)
                elements.download("The network as safetensors", network, "pacviz-network.safetensors", _BINARY)
        if any(isinstance(item, Chart) for item in elements.shown()):
            st.caption("Each chart has its own SVG, PNG and CSV buttons.")
        st.html(_TAKE_FOCUS, unsafe_allow_javascript=True)
