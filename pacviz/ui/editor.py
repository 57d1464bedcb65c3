"""The problem file's editor, with its picker of examples."""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pacviz.problems.reader import MAX_FILE_LENGTH
from pacviz.ui import controls, draft, gallery, streamlit_adapter
from pacviz.ui.view import View

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def _load_example() -> None:
    name = st.session_state["example"]
    if name:
        draft.load(draft.Work.of(gallery.examples()[name].source))
        st.session_state.update(example=None, example_chosen=True)


def _restore() -> None:
    draft.show(draft.Draft.checked(st.session_state["keeper"]["restored"]))


def _tools(shown: draft.Draft) -> None:
    labels = {name: example.label for name, example in gallery.examples().items()}
    st.selectbox(
        "Example",
        labels,
        index=None,
        format_func=labels.__getitem__,
        key="example",
        on_change=_load_example,
        placeholder="Start from an example",
        label_visibility="collapsed",
    )
    if shown.earlier:
        st.button("Bring back your text", on_click=draft.bring_back)
    st.download_button("Download the TOML", shown.work.text, "problem.toml", key="download-source", on_click="ignore")
    keep_in_browser = streamlit_adapter.component("pacviz_editor", _SCRIPT)
    kept = shown.model_dump(exclude={"earlier": {"__all__": {"grids"}}})  # A tab's storage holds only a few tables.
    keep_in_browser(key="keeper", data=kept, on_restored_change=_restore)


def edit(view: View, tools: DeltaGenerator, place: DeltaGenerator) -> None:
    """Draws the picker and buttons in `tools` and the editor in `place`."""
    draft.follow(view)
    shown = draft.current()
    if st.session_state.pop("example_chosen", False) and (run := gallery.trained(shown.work.source)):
        controls.choose_run(run)
    with tools:
        _tools(shown)
    place.text_area(
        "Problem file",
        height=320,
        max_chars=MAX_FILE_LENGTH,
        key="source",
        persist_state="session",
        label_visibility="collapsed",
    )
