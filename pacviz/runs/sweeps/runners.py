"""Where a sweep's runs happen: in this process, or on a Dask cluster that shares no disk with it."""

import contextlib
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pacviz.common.errors import InputError
from pacviz.pipeline import tasks
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.report import report
from pacviz.pipeline.run import MissingError, Run
from pacviz.store import Store
from pacviz.sweep.grid import Cell

CONNECT_SECONDS = 15


class Result(NamedTuple):
    report: dict[str, Any] | None
    error: str = ""


def run_cell(cell: Cell, store: Store, device: str, listener: tasks.Listener, keys: set[str]) -> Result:
    """Adds the store entries that the run used to `keys`, even if it fails."""
    try:
        run = Run(cell.experiment, store)
        run.keys_used = keys
        return Result(tasks.certify(run, cell.settings, device, listener))
    except InputError as error:
        return Result(None, str(error))
    except Exception as error:  # one failed run must not stop the others
        return Result(None, f"{type(error).__name__}: {error}")


def locally(cells: list[Cell], store: Store, device: str, listener: tasks.Listener) -> Iterator[tuple[Cell, Result]]:
    for cell in cells:
        yield cell, run_cell(cell, store, device, listener, set())


def _on_worker(cell: Cell, known: dict[str, bytes], device: str) -> tuple[Result, dict[str, bytes]]:
    """What is known arrives with the task, and what is new goes back with the result."""
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        store.unsaved = dict(known)
        result = run_cell(cell, store, device, lambda _: None, keys := set[str]())
        return result, store.contents({*keys, *store.keys("attempt")} - known.keys())


def _known_for(cell: Cell, store: Store) -> dict[str, bytes]:
    """The cache's entries for a cell's run, as far as reading gets before something is missing."""
    run = Run(cell.experiment, store)
    with contextlib.suppress(MissingError, InputError):
        report(Certificate(run, cell.settings))
    return store.contents({*run.keys_used, *store.keys("attempt")})


def on_cluster(cells: list[Cell], store: Store, device: str, address: str) -> Iterator[tuple[Cell, Result]]:
    """Families run side by side. Within one, cells run in turn, so that each stage is computed once."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from None
    families: dict[str, deque[Cell]] = defaultdict(deque)
    for cell in cells:
        families[cell.family].append(cell)
    known: dict[str, dict[str, bytes]] = defaultdict(dict)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    with client:
        pending, running = as_completed(loop=client.loop), {}

        def submit_next(family: str) -> None:
            cell = families[family].popleft()
            with contextlib.suppress(InputError):  # the worker meets it too, and reports it
                known[family] |= _known_for(cell, store)
            future = client.submit(_on_worker, cell, known[family], device, pure=False)
            running[future] = cell
            pending.add(future)

        for family in families:
            submit_next(family)
        for future in pending:
            cell = running.pop(future)
            try:
                result, entries = future.result()
            except Exception as error:  # Dask has already run it again on other workers
                result, entries = Result(None, f"{type(error).__name__}: {error}"), {}
            for key, content in entries.items():
                store.write(key, content)
            known[cell.family] |= entries
            yield cell, result
            if families[cell.family]:
                submit_next(cell.family)
            else:
                del known[cell.family]
