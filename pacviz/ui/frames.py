"""Redrawing a page while a slider moves, without a rerun.

A rerun spends most of its time on widgets and layout that a slider does not change. So a move only replays the page's
script: what `elements` draws is collected as a frame, and the browser swaps in the parts that changed. What the script
asks of Streamlit itself is only compared. If that changed too, the browser asks for a rerun.
"""

import contextlib
import contextvars
import secrets
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from pacviz.ui.streamlit_adapter import Replayer

Choices = dict[str, str]  # From a control's key to its option's label, as in the link.
Moves = dict[str, str | None]  # The same for controls that have changed. None is back to the default.
Place = contextlib.AbstractContextManager[object]  # What is drawn within `with place` goes there.


@dataclass
class Frame:
    """What one run of a page's script has drawn."""

    is_replay: bool = False
    parts: dict[str, bytes] = field(default_factory=dict)  # JSON, by the name of its place in the page.
    layout: list[object] = field(default_factory=list)  # In a replay, all that only a rerun can change.
    sliders: Choices = field(default_factory=dict)
    page_inputs: dict[str, str] = field(default_factory=dict)  # The page's own controls, as they are labelled.

    def hashes(self) -> dict[str, int]:
        return {name: hash(part) for name, part in self.parts.items()}


_current_frame: contextvars.ContextVar[Frame] = contextvars.ContextVar("frame")


def start(is_replay: bool = False) -> Frame:
    """A new frame, which collects what is drawn from now on."""
    frame = Frame(is_replay)
    _current_frame.set(frame)
    return frame


def current() -> Frame:
    """The frame being drawn. A fragment's own rerun has none, so it gets one that is thrown away."""
    return _current_frame.get(None) or Frame()


def container(**look: Any) -> Place:
    """`st.container`. A replay only notes that it was asked for, since making one costs as much as a chart."""
    frame = current()
    frame.layout.append(look)
    return contextlib.nullcontext() if frame.is_replay else st.container(**look)


def columns(widths: Sequence[float], **look: Any) -> Sequence[Place]:
    """`st.columns`, which a replay only notes too."""
    frame = current()
    frame.layout.append((widths, look))
    return [contextlib.nullcontext()] * len(widths) if frame.is_replay else st.columns(widths, **look)


def moved(choices: Choices, moves: Moves) -> Choices:
    return {key: label for key, label in (choices | moves).items() if label is not None}


class ShownPage:
    """A finished rerun, which can be replayed with other slider positions."""

    def __init__(self, script: Callable[[], None], choices: Choices, frame: Frame) -> None:
        self._script = script
        self._choices = dict(choices)
        self._replayer = Replayer()
        self._on_screen = frame.hashes()
        self._state: dict[str, object] = {}
        self._layout: list[object] | None = None

    def _replay(self, choices: Choices) -> Frame:
        """Replays on a copy of the visitor's state, so that it has their rights and changes nothing."""

        def replay() -> Frame:
            frame = start(is_replay=True)
            asked_of_streamlit = self._replayer.run(self._script, self._state | {"choices": choices})
            frame.layout += asked_of_streamlit
            return frame

        return contextvars.Context().run(replay)

    def _layout_before_moving(self) -> list[object] | None:
        """The layout that moves must keep, or None if the page cannot be replayed as it stands."""
        self._state = self._replayer.session_state()  # Only after the rerun has Streamlit released pressed buttons.
        if self._state.get("save"):  # The Save menu is open, and only a rerun renews its files.
            return None
        unmoved = self._replay(self._choices)
        is_unchanged = unmoved.hashes() == self._on_screen  # A job or another tab may have changed the run.
        return unmoved.layout if is_unchanged else None

    def changes(self, moves: Moves) -> dict[str, bytes] | None:
        """The parts that differ from those on the screen, or None if the moves take a rerun."""
        try:
            if self._layout is None:
                self._layout = self._layout_before_moving()
            if self._layout is None:
                return None
            frame = self._replay(moved(self._choices, moves))
        except Exception:  # The rerun meets the same fault, and reports it.
            return None
        if frame.layout != self._layout or frame.parts.keys() != self._on_screen.keys():
            return None
        before = self._on_screen
        self._on_screen = frame.hashes()
        return {name: part for name, part in frame.parts.items() if self._on_screen[name] != before[name]}


class OvertakenError(Exception):
    """A move was made on a page that a rerun is replacing. The browser sends it again once that has arrived."""


class Visitor:
    """What one tab's reruns and its slider moves share. Only that tab is told the token."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self.rerun = 0  # It rises whenever the page that the browser shows goes out of date.
        self.page: ShownPage | None = None
        self.last_taken = 0  # The browser numbers its moves. This is the last that a rerun has taken in.
        self._last_heard = 0
        self._moves: Moves = {}
        self._lock = threading.Lock()
        _VISITORS[self.token] = self

    def take_moves(self) -> Moves:
        """Hands the moves so far to a rerun that is about to change the choices."""
        with self._lock:
            moves = self._moves
            self._moves = {}
            self.rerun += 1
            self.last_taken = self._last_heard
            self.page = None
        return moves

    def move(self, rerun: int, number: int, moves: Moves) -> dict[str, bytes] | None:
        """The parts of the page that the sliders have changed, or None if that takes a rerun.

        Args:
            rerun: The rerun that the browser shows.
            number: The browser's number for its latest move.
            moves: All moves since that rerun.
        """
        with self._lock:
            if rerun != self.rerun:  # The moves would undo a Reset, or outlast Back.
                raise OvertakenError
            self._moves |= moves
            self._last_heard = number
            page = self.page
        return page.changes(moves) if page else None


_VISITORS: weakref.WeakValueDictionary[str, Visitor] = weakref.WeakValueDictionary()


def visitor() -> Visitor:
    """The visitor whose script is running."""
    if "visitor" not in st.session_state:
        st.session_state["visitor"] = Visitor()
    return st.session_state["visitor"]


def visitor_with(token: str) -> Visitor | None:
    """The visitor who was given that token, unless their session has ended."""
    return _VISITORS.get(token)
