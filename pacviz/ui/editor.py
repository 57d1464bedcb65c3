"""The problem file's editor. No reload, example or change of run loses a text that the user wrote."""

import secrets
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pacviz.common.model import Model
from pacviz.problems.reader import MAX_FILE_LENGTH
from pacviz.ui import controls, gallery
from pacviz.ui.view import View, workspace


class Draft(Model):
    """The browser keeps a copy for its tab, and hands it to the session that follows a reload."""

    tab: str  # a secret, since the tab's upload is held under it
    run_id: str  # the run that the other pages showed when the text was last seen
    text: str
    version: int = 0  # how often the server has replaced the text; until it next does, the browser's is the newer
    earlier: list[str] = []  # the user's texts that something replaced, the latest last


@lru_cache(maxsize=1)
def _keeper(_runtime: object) -> Any:
    """Registered once per server, since each has its own registry."""
    return st.components.v2.component("pacviz_editor", js=Path(__file__).with_suffix(".js").read_text(encoding="utf-8"))


def _draft() -> Draft:
    draft: Draft = st.session_state["draft"]
    return draft.replace(text=st.session_state.get("source", draft.text))


def _set(draft: Draft) -> None:
    st.session_state.update(draft=draft.replace(version=draft.version + 1), source=draft.text)


def tab() -> str:
    """Names this browser tab, across reloads."""
    return _draft().tab


def _is_example(text: str) -> bool:
    return any(text == example.source for example in gallery.examples().values())


def _is_worth_keeping(text: str) -> bool:
    return bool(text.strip()) and not _is_example(text)


def load(text: str) -> None:
    """For a callback, since the text area must be yet to be drawn."""
    draft = _draft()
    earlier = [*draft.earlier, draft.text] if _is_worth_keeping(draft.text) else draft.earlier
    _set(draft.replace(text=text, earlier=[each for each in dict.fromkeys(earlier) if each != text]))


def _bring_back() -> None:
    """The text that is showing goes to the far end, so that pressing again reaches every one."""
    draft = _draft()
    showing = [draft.text] if _is_worth_keeping(draft.text) else []
    _set(draft.replace(text=draft.earlier[-1], earlier=[*showing, *draft.earlier[:-1]]))


def _load_example() -> None:
    if name := st.session_state["example"]:
        load(gallery.examples()[name].source)
        st.session_state.update(example=None, example_chosen=True)


def _restore() -> None:
    _set(Draft.checked(st.session_state["keeper"]["restored"]))


def _follow(view: View) -> None:
    """Choosing another run shows its problem, unless the text is one that no example and no run holds."""
    run_id, source, experiment = view.opened.run.id, view.setup.problem.source, view.setup.experiment
    if "draft" not in st.session_state:
        first = source if experiment.source or experiment.observations else gallery.first_source()
        _set(Draft(tab=secrets.token_hex(16), run_id=run_id, text=st.session_state.get("source", first)))
    elif (draft := _draft()).run_id != run_id:
        saved = any(run.source == draft.text for run in workspace().library.everything())
        st.session_state["draft"] = draft = draft.replace(run_id=run_id)
        if source != draft.text and (saved or not _is_worth_keeping(draft.text)):
            _set(draft.replace(text=source))


def edit(view: View, tools: DeltaGenerator, place: DeltaGenerator) -> str:
    """Draws the picker and buttons in `tools` and the text in `place`, and returns the text."""
    _follow(view)
    draft = _draft()
    if st.session_state.pop("example_chosen", False) and (run := gallery.trained(draft.text)):
        controls.choose_run(run)
    bare: dict[str, Any] = {"label_visibility": "collapsed"}
    labels = {name: example.label for name, example in gallery.examples().items()}
    with tools:
        picker: dict[str, Any] = {"on_change": _load_example, "placeholder": "Start from an example", **bare}
        st.selectbox("Example", labels, None, labels.__getitem__, "example", **picker)
        if draft.earlier:
            st.button("Bring back your text", on_click=_bring_back)
        st.download_button("Download the TOML", draft.text, "problem.toml", key="download-source", on_click="ignore")
        _keeper(st.runtime.get_instance())(key="keeper", data=draft.model_dump(), on_restored_change=_restore)
    return place.text_area("Problem file", "", 380, MAX_FILE_LENGTH, key="source", persist_state="session", **bare)
