"""What the user is working on under Your problem: a problem's text, and the measurements that go with it.

The two are replaced together, so measurements never follow the user into an example or another run. The browser keeps
a copy for its tab and hands it to the next session, so neither a reload nor a restart of the server loses the text, or
the knowledge of which measurements were meant.
"""

import secrets
from typing import Any, Self

import streamlit as st

from pacviz.common.model import Model
from pacviz.problems.problem import Problem
from pacviz.problems.tables import Grid, Source, named_tables
from pacviz.ui import gallery
from pacviz.ui.upload_questions import row_layout
from pacviz.ui.view import View, workspace


class Measurements(Model):
    """Names a data file. Its rows are in an upload that the server holds, or in a stored run."""

    name: str
    upload_id: str | None = None
    title: str | None = None  # Of the problem that they were chosen for.
    key: str | None = None  # Of the `Observations`, once the file has been read.
    layout: str | None = None  # The coordinates, fields and domain that it was read for.


class Work(Model):
    """All that decides which run Your problem asks for."""

    text: str
    grids: dict[str, Grid] = {}  # The tables that were uploaded for it.
    measurements: Measurements | None = None
    prior_labels: float = 0.0

    @classmethod
    def of(cls, source: str) -> Self:
        return cls(**dict(Source.of(source)))

    @property
    def source(self) -> str:
        """The text, with the tables that it names."""
        named, _ = named_tables(self.text)
        return Source(text=self.text, grids={name: self.grids[name] for name in named if name in self.grids}).joined

    @property
    def rows_key(self) -> str | None:
        return self.measurements.key if self.measurements else None


class Draft(Model):
    """The work on show, and what it replaced."""

    work: Work
    earlier: list[Work] = []  # The latest is last.
    tab: str  # By this the browser tells its own draft from a new session's.
    run_id: str  # The run that the other pages showed when the draft was last seen.
    version: int = 0  # How often the server has replaced the text. Until it next does, the browser's is the newer.


def layout_of(problem: Problem) -> str:
    """The value of `Measurements.layout` for rows that suit this problem."""
    return repr(row_layout(problem))


def current() -> Draft:
    """The draft, with the text as the editor last sent it."""
    draft: Draft = st.session_state["draft"]
    text = st.session_state.get("source", draft.work.text)
    return draft.replace(work=draft.work.replace(text=text))


def update(**changes: Any) -> None:
    """Changes fields of the work other than its text."""
    draft = current()
    st.session_state["draft"] = draft.replace(work=draft.work.replace(**changes))


def show(draft: Draft) -> None:
    """Replaces the draft and the editor's text. The editor must not have been drawn yet in this rerun."""
    st.session_state["draft"] = draft.replace(version=draft.version + 1)
    st.session_state["source"] = draft.work.text


def _is_users_text(work: Work) -> bool:
    source = work.source
    return bool(source.strip()) and all(source != example.source for example in gallery.examples().values())


def _worth_keeping(work: Work) -> list[Work]:
    return [work] if _is_users_text(work) or work.measurements else []


def load(work: Work) -> None:
    """Shows other work. What it replaces can be brought back."""
    draft = current()
    earlier = [each for each in draft.earlier if each != draft.work] + _worth_keeping(draft.work)
    show(draft.replace(work=work, earlier=[each for each in earlier if each != work]))


def bring_back() -> None:
    """Shows the latest replaced work. The work on show goes to the far end, so that pressing again reaches each."""
    draft = current()
    *older, latest = draft.earlier
    show(draft.replace(work=latest, earlier=_worth_keeping(draft.work) + older))


def work_of(view: View) -> Work:
    """The text and measurements of the run on view."""
    problem = view.setup.problem
    rows = view.setup.observations
    measurements = None
    if rows:
        measurements = Measurements(name=rows.name, title=problem.title, key=rows.key, layout=layout_of(problem))
    return Work.of(problem.source).replace(measurements=measurements, prior_labels=view.setup.experiment.prior_labels)


def is_same(one: Work, other: Work) -> bool:
    """Whether the two ask for the same run, wherever their rows come from."""
    if any(work.measurements and not work.rows_key for work in (one, other)):
        return False
    return (one.source, one.rows_key, one.prior_labels) == (other.source, other.rows_key, other.prior_labels)


def follow(view: View) -> None:
    """Starts the draft, or shows the work of a newly chosen run unless the user's text is stored nowhere else."""
    run_id = view.opened.run.id
    if "draft" not in st.session_state:
        experiment = view.setup.experiment
        is_benchmark = not (experiment.source or experiment.observations)
        first = Work(text=gallery.first_source()) if is_benchmark else work_of(view)
        show(Draft(work=first, tab=secrets.token_hex(16), run_id=run_id))
        return
    draft = current()
    if draft.run_id == run_id:
        return
    st.session_state["draft"] = draft.replace(run_id=run_id)
    is_stored = draft.work.source in (run.source for run in workspace().library.everything())
    if not is_same(draft.work, work_of(view)) and (is_stored or not _is_users_text(draft.work)):
        load(work_of(view))


def pass_over(view: View) -> None:
    """Keeps the work on show although this run is now chosen, because a lesson chose it."""
    if "draft" in st.session_state:
        st.session_state["draft"] = current().replace(run_id=view.opened.run.id)
