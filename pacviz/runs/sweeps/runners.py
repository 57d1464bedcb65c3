"""Where a sweep's runs happen: in this process, or on a Dask cluster that shares no disk with it."""

import contextlib
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pacviz.certificate.as_json import Report
from pacviz.certificate.build import certify
from pacviz.common.errors import InputError, MissingError
from pacviz.common.log import log
from pacviz.runs import tasks
from pacviz.runs.runfile import PRIOR, RunFile
from pacviz.runs.sweeps.grid import Cell
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import Settings
from pacviz.stages.progress import Listener

CONNECT_SECONDS = 15
Result = Report | str  # a run's report, or else why there is none


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _open(cell: Cell, workspace: Workspace) -> tuple[OpenRun, Settings]:
    """A sweep names no headline, so each run has its own default."""
    setup = workspace.setup(cell.experiment, cell.rows)
    settings = cell.settings.replace(bound=setup.default_settings.bound)
    return workspace.find(setup, settings), settings


def run_cell(cell: Cell, workspace: Workspace, device: str, listener: Listener) -> Result:
    """Do one run in this process. It never raises, since one failed run must not stop the others."""
    try:
        return tasks.certify(*_open(cell, workspace), device, listener, confirm=lambda _: False)
    except Exception as error:
        return _cause(error)


def _on_worker(file: RunFile, settings: Settings, device: str) -> tuple[str, RunFile]:
    """Do a run as the client has set it up. Returns any error, and the run with only the members that it gained."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder, "data"), Path(folder))
        workspace.library.write(file)
        failure = ""
        try:
            tasks.certify(workspace.open(file.run.id), settings, device, lambda _: None, confirm=lambda _: False)
        except Exception as error:
            failure = _cause(error)
        done = workspace.library.require_file(file.run.id)
    return failure, RunFile(done.run, {slot: done.members[slot] for slot in done.members.keys() - file.members.keys()})


def _for_worker(cell: Cell, workspace: Workspace) -> tuple[RunFile, Settings]:
    """A cell's run, with any further records that reading finds here before one is missing, and its settings."""
    opened, settings = _open(cell, workspace)
    with contextlib.suppress(MissingError, InputError):
        certify(opened.records, settings.replace(fresh=False))
    return RunFile(opened.run, opened.members()), settings


def _assembled(cell: Cell, workspace: Workspace, failure: str, gained: RunFile) -> Result:
    """Make the run from a worker's records, so that it is the user's and so is its entry in the ledger."""
    for slot, content in gained.members.items():  # even after a failure, since the next run may share them
        workspace.cache.put(gained.run.prior_key if slot == PRIOR else slot, content)
    if failure:
        return failure
    try:
        opened, settings = _open(cell, workspace)
        certify(opened.records, settings)  # only reads, so that nothing is ever trained here instead
        opened.executor.devices.update(gained.run.devices)
        return tasks.certify(opened, settings, "cpu", lambda _: None, confirm=lambda _: False)
    except MissingError:
        return "The Dask worker has another version of pacviz, whose results this one cannot use."
    except Exception as error:
        return _cause(error)


def on_cluster(cells: list[Cell], workspace: Workspace, device: str, address: str) -> Iterator[tuple[Cell, Result]]:
    """Do runs on a Dask cluster, and yield each as it ends. Those that share a prior go in turn, to train it once."""
    try:
        from distributed import Client, as_completed

        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    queues: dict[str, deque[Cell]] = defaultdict(deque)
    for cell in cells:
        queues[cell.prior_group].append(cell)
    running: dict[Any, Cell] = {}
    pending = as_completed(loop=client.loop)

    def require_scheduler() -> None:
        if client.status != "running":
            raise InputError(f"The Dask scheduler at {address} stopped answering. The same command resumes the sweep.")

    def submit_next(group: str) -> Iterator[tuple[Cell, Result]]:
        """Yields any runs that cannot even be set up."""
        while queues[group]:
            cell = queues[group].popleft()
            try:
                file, settings = _for_worker(cell, workspace)
            except InputError as error:
                yield cell, str(error)
                continue
            require_scheduler()
            future = client.submit(_on_worker, file, settings, device, pure=False)
            running[future] = cell
            pending.add(future)
            return

    with client:
        if not client.nthreads():
            log.warning("Warning: the cluster at %s has no workers. The sweep waits until one joins.", address)
        for group in queues:
            yield from submit_next(group)
        for future in pending:
            cell = running.pop(future)
            try:
                failure, gained = future.result()
            except Exception as error:  # Dask has already run it again on other workers
                require_scheduler()
                yield cell, f"{_cause(error)} (Does every Dask worker have this version of pacviz?)"
            else:
                yield cell, _assembled(cell, workspace, failure, gained)
            yield from submit_next(cell.prior_group)
