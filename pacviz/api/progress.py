"""Progress bars, in a terminal and in a notebook."""

import html
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as RichBars

from pacviz.common.checks import require
from pacviz.stages.progress import Listener, Progress

_SECONDS_BETWEEN_UPDATES = 0.2  # Jupyter drops output that comes too fast


class Bars(AbstractContextManager["Bars"]):
    """A listener that is hidden when its `with` block ends. This base class only passes progress on."""

    def __init__(self, listener: Listener = lambda _: None) -> None:
        self.listener = listener

    def __call__(self, progress: Progress) -> None:
        self.listener(progress)

    def __exit__(self, *_: object) -> None:
        self.hide()

    def hide(self) -> None:
        """Hide it until there is more progress, so that nothing is drawn over a question."""


class TerminalBars(Bars):
    """One bar per stage on standard error, or one line per stage where that is not a terminal."""

    def __init__(self) -> None:
        self.console = Console(stderr=True, markup=False, highlight=False)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        self.display = RichBars(*columns, console=self.console, transient=True, disable=not self.console.is_terminal)
        self.bars: dict[str, TaskID] = {}

    def __call__(self, progress: Progress) -> None:
        self.display.start()
        if progress.stage not in self.bars:
            for earlier in self.display.tasks:
                self.display.update(earlier.id, completed=earlier.total)
            self.bars[progress.stage] = self.display.add_task(progress.stage)
            if not self.console.is_terminal:
                self.console.print(f"{progress.stage}…")
        self.display.update(self.bars[progress.stage], completed=progress.done, total=progress.total)

    def hide(self) -> None:
        if self.display.live.is_started:
            self.display.stop()


class NotebookBar(Bars):
    """HTML's own progress bar, since those of rich and tqdm need ipywidgets."""

    def __init__(self) -> None:
        self.output: Any = None
        self.stage = ""
        self.drawn_at = 0.0

    def __call__(self, progress: Progress) -> None:
        from IPython.display import display

        if progress.stage == self.stage and time.monotonic() < self.drawn_at + _SECONDS_BETWEEN_UPDATES:
            return
        self.stage = progress.stage
        self.drawn_at = time.monotonic()
        bar = f'<progress value="{progress.done}" max="{progress.total}"></progress> {html.escape(progress.stage)}'
        content = {"text/html": bar, "text/plain": f"{progress.stage}: {progress.done} of {progress.total}"}
        if self.output:
            self.output.update(content, raw=True)
        else:
            self.output = display(content, raw=True, display_id=True)

    def hide(self) -> None:
        if self.output:
            self.output.update({"text/html": "", "text/plain": ""}, raw=True)


def showing(progress: Listener | bool | None) -> Bars:
    """The bars for `certify`'s `progress` argument. By default a terminal or a notebook has one, and a pipe none."""
    require("progress", progress, Callable | bool | None, "True, False or a function")
    if callable(progress):
        return Bars(progress)
    if progress is False:
        return Bars()
    if Console().is_jupyter:
        return NotebookBar()
    return TerminalBars() if progress or (sys.stderr and sys.stderr.isatty()) else Bars()
