"""Redrawing a page while a slider moves, without a rerun.

A rerun spends most of its time on widgets and layout that a slider does not change. So a move runs the page's script
off stage: what `elements` draws is collected as a frame, and the browser swaps in the parts that changed. What the
script asks of Streamlit itself is only compared. If that changed too, the browser asks for a rerun.
"""

import contextvars
import dataclasses
import secrets
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

import streamlit as st
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.fragment import MemoryFragmentStorage
from streamlit.runtime.scriptrunner_utils.exceptions import StopException
from streamlit.runtime.scriptrunner_utils.script_requests import ScriptRequests
from streamlit.runtime.scriptrunner_utils.script_run_context import (
    ScriptRunContext,
    add_script_run_ctx,
    get_script_run_ctx,
)
from streamlit.runtime.scriptrunner_utils.script_run_context_attr import SCRIPT_RUN_CONTEXT_ATTR_NAME
from streamlit.runtime.scriptrunner_utils.shared_run_state import SharedRunState
from streamlit.runtime.state import SafeSessionState, SessionState

Choices = dict[str, str]  # a control's key → its option's label, as in the link
Moves = dict[str, str | None]  # None is back to the default


@dataclass
class Frame:
    off_stage: bool = False
    parts: dict[str, bytes] = field(default_factory=dict)  # JSON, by the name of its place in the page
    layout: list[object] = field(default_factory=list)  # all that only a rerun can change
    sliders: Choices = field(default_factory=dict)


_frame: contextvars.ContextVar[Frame] = contextvars.ContextVar("frame")


def start(frame: Frame) -> Frame:
    _frame.set(frame)
    return frame


def current() -> Frame:
    """A fragment's own rerun has no frame, so what it draws is collected by nobody."""
    return _frame.get(None) or Frame()


def moved(choices: Choices, moves: Moves) -> Choices:
    return {key: label for key, label in (choices | moves).items() if label is not None}


def _hashes(frame: Frame) -> dict[str, int]:
    return {name: hash(part) for name, part in frame.parts.items()}


class Stage:
    """One finished rerun, which can be played again with other slider positions."""

    def __init__(self, page: Callable[[], None], choices: Choices, shown: Frame) -> None:
        context = get_script_run_ctx()
        assert context
        self._page, self._choices, self._context = page, dict(choices), context
        self._shown = _hashes(shown)
        self._state: dict[str, object] = {}
        self._layout: list[object] | None = None

    def _play(self, choices: Choices) -> Frame:
        """On a copy of the visitor's state, so it has their rights and changes nothing."""
        frame, requests = start(Frame(off_stage=True)), ScriptRequests()

        def collect(message: ForwardMsg) -> None:
            if requests.on_scriptrunner_yield():  # the script called st.rerun or st.stop
                raise StopException
            frame.layout.append(message.hash)

        state = SessionState(_old_state=self._state | {"choices": choices})
        context: ScriptRunContext = dataclasses.replace(
            self._context,
            _enqueue=collect,
            session_state=SafeSessionState(state, lambda: None),
            script_requests=requests,
            fragment_storage=MemoryFragmentStorage(),
            shared=SharedRunState(),
            cursors={},
            cached_message_hashes=frozenset(),  # a reference to what the browser has cached has no hash to compare
            yield_check=lambda: None,
        )
        add_script_run_ctx(threading.current_thread(), context)
        try:
            self._page()
        finally:  # the thread serves every visitor, so it must not keep this one's rights
            delattr(threading.current_thread(), SCRIPT_RUN_CONTEXT_ATTR_NAME)
        return frame

    def changes(self, moves: Moves) -> dict[str, bytes] | None:
        """The parts that differ from those on the screen, or None if more than parts does."""
        try:
            if self._layout is None:  # only now has Streamlit released the buttons that were pressed
                self._state = self._context.session_state.filtered_state
                if self._state.get("save"):  # that menu is open, and only a rerun renews its files
                    return None
                unmoved = contextvars.Context().run(self._play, self._choices)
                if _hashes(unmoved) != self._shown:  # a job or another tab has changed the run since
                    return None
                self._layout = unmoved.layout
            frame = contextvars.Context().run(self._play, moved(self._choices, moves))
        except (Exception, StopException):  # the rerun meets the same fault, and reports it
            return None
        if frame.layout != self._layout or frame.parts.keys() != self._shown.keys():
            return None
        before, self._shown = self._shown, _hashes(frame)
        return {name: part for name, part in frame.parts.items() if self._shown[name] != before[name]}


class OvertakenError(Exception):
    """A move was made on a page that a rerun is replacing. The browser sends it again once that has arrived."""


class Visitor:
    """What one tab's reruns and its slider moves share. Only that tab is told the token."""

    def __init__(self) -> None:
        self.token, self.rerun = secrets.token_urlsafe(24), 0
        self.stage: Stage | None = None
        self.heard = self.taken = 0  # the browser's number for the last move that came, and that a rerun has taken
        self._moves: Moves = {}
        self._lock = threading.Lock()
        _VISITORS[self.token] = self

    def take_moves(self) -> Moves:
        """The choices are about to change, so from now on the page that the browser shows is out of date."""
        with self._lock:
            self.rerun += 1
            moves, self._moves, self.taken, self.stage = self._moves, {}, self.heard, None
        return moves

    def move(self, rerun: int, number: int, moves: Moves) -> dict[str, bytes] | None:
        """`moves` are all since the rerun that the browser shows."""
        with self._lock:
            if rerun != self.rerun:  # they would undo a Reset, or outlast Back
                raise OvertakenError
            self._moves |= moves
            self.heard, stage = number, self.stage
        return stage.changes(moves) if stage else None


_VISITORS: weakref.WeakValueDictionary[str, Visitor] = weakref.WeakValueDictionary()


def visitor() -> Visitor:
    if "visitor" not in st.session_state:
        st.session_state["visitor"] = Visitor()
    return st.session_state["visitor"]


def visitor_with(token: str) -> Visitor | None:
    return _VISITORS.get(token)
