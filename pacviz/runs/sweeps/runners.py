"""Where a sweep's runs happen: in this process, or on a Dask cluster that shares no disk with it."""

import contextlib
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pacviz.certificate.as_json import Report
from pacviz.certificate.build import certify
from pacviz.common.errors import InputError, MissingError
from pacviz.common.log import log
from pacviz.runs import tasks
from pacviz.runs.sweeps.grid import Cell
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import Settings
from pacviz.stages.progress import Listener

CONNECT_SECONDS = 15


class Result(NamedTuple):
    report: Report | None
    error: str = ""


def _open(cell: Cell, workspace: Workspace) -> tuple[OpenRun, Settings]:
    """A sweep names no headline, so each run has its own default."""
    setup = workspace.setup(cell.experiment, cell.rows)
    settings = cell.settings.replace(bound=setup.default_settings.bound)
    return workspace.find(setup, settings), settings


def run_cell(cell: Cell, workspace: Workspace, device: str, listener: Listener) -> Result:
    try:
        opened, settings = _open(cell, workspace)
        return Result(tasks.certify(opened, settings, device, listener, confirm=lambda _: False))
    except InputError as error:
        return Result(None, str(error))
    except Exception as error:  # one failed run must not stop the others
        return Result(None, f"{type(error).__name__}: {error}")


def _on_worker(cell: Cell, known: dict[str, bytes], device: str) -> tuple[str, dict[str, bytes]]:
    """What is known arrives with the task, and new records go back, with the error if there was one."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder, "data"), Path(folder))
        for key, content in known.items():
            workspace.cache.put_encoded(key, content)
        error = run_cell(cell, workspace, device, lambda _: None).error
        return error, {path.stem: path.read_bytes() for path in workspace.cache.entries() if path.stem not in known}


def _known_for(cell: Cell, workspace: Workspace) -> dict[str, bytes]:
    """The records of a cell's run, as far as reading gets before something is missing."""
    opened, settings = _open(cell, workspace)
    with contextlib.suppress(MissingError, InputError):
        certify(opened.records, settings.replace(fresh=False))
    return {key: record.encode() for key, (_, record) in opened.executor.used.items()}


def on_cluster(cells: list[Cell], workspace: Workspace, device: str, address: str) -> Iterator[tuple[Cell, Result]]:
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
        if not client.nthreads():
            log.warning("Warning: the cluster at %s has no workers. The sweep waits until one joins.", address)
        pending, running = as_completed(loop=client.loop), {}

        def require_scheduler() -> None:
            if client.status != "running":
                raise InputError(
                    f"The Dask scheduler at {address} stopped answering. Finished runs are kept, and the same command "
                    "resumes."
                )

        def submit_next(family: str) -> None:
            cell = families[family].popleft()
            with contextlib.suppress(InputError):  # the worker meets it too, and reports it
                known[family] |= _known_for(cell, workspace)
            require_scheduler()
            future = client.submit(_on_worker, cell, known[family], device, pure=False)
            running[future] = cell
            pending.add(future)

        for family in families:
            submit_next(family)
        for future in pending:
            cell = running.pop(future)
            try:
                failure, entries = future.result()
            except Exception as error:  # Dask has already run it again on other workers
                require_scheduler()
                failure, entries = f"{type(error).__name__}: {error}", {}
            for key, content in entries.items():
                workspace.cache.put_encoded(key, content)
            known[cell.family] |= entries
            # The run is put together here, from those records, so that it is the user's and so is its ledger entry.
            yield cell, Result(None, failure) if failure else run_cell(cell, workspace, "cpu", lambda _: None)
            if families[cell.family]:
                submit_next(cell.family)
            else:
                del known[cell.family]
