"""Where a sweep's runs happen: in this process, or on a Dask cluster that shares no disk with it."""

import contextlib
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pacviz.certificate.as_json import Report
from pacviz.certificate.build import certify
from pacviz.common.errors import InputError, MissingError
from pacviz.common.log import log
from pacviz.runs import tasks
from pacviz.runs.runfile import OBSERVATIONS, RunFile
from pacviz.runs.sweeps.grid import Cell
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import Settings
from pacviz.stages.progress import Listener

CONNECT_SECONDS = 15
Encoded = dict[str, bytes]  # records by their keys


class Result(NamedTuple):
    """A run's report, or else why there is none."""

    report: Report | None
    error: str = ""


def _failure(error: Exception) -> Result:
    return Result(None, str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")


def _open(cell: Cell, workspace: Workspace) -> tuple[OpenRun, Settings]:
    """A sweep names no headline, so each run has its own default."""
    setup = workspace.setup(cell.experiment, cell.rows)
    settings = cell.settings.replace(bound=setup.default_settings.bound)
    return workspace.find(setup, settings), settings


def run_cell(cell: Cell, workspace: Workspace, device: str, listener: Listener) -> Result:
    """Do one run in this process. It never raises, since one failed run must not stop the others."""
    try:
        opened, settings = _open(cell, workspace)
        return Result(tasks.certify(opened, settings, device, listener, confirm=lambda _: False))
    except Exception as error:
        return _failure(error)


def _on_worker(file: RunFile, settings: Settings, known: Encoded, device: str) -> tuple[str, Encoded]:
    """Do a run as the client has set it up. Returns any error, and the records that were not `known`."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder, "data"), Path(folder))
        for key, content in known.items():
            workspace.cache.put_encoded(key, content)
        failure = ""
        try:
            opened = OpenRun(workspace, file.run, file.setup())
            tasks.certify(opened, settings, device, lambda _: None, confirm=lambda _: False)
        except Exception as error:
            failure = _failure(error).error
        return failure, {path.stem: path.read_bytes() for path in workspace.cache.entries() if path.stem not in known}


def _for_worker(cell: Cell, workspace: Workspace) -> tuple[RunFile, Settings, Encoded]:
    """A draft of a cell's run, its settings, and its records as far as reading gets before one is missing."""
    opened, settings = _open(cell, workspace)
    with contextlib.suppress(MissingError, InputError):
        certify(opened.records, settings.replace(fresh=False))
    known = {key: record.encode() for key, (_, record) in opened.executor.used.items()}
    rows = opened.setup.observations
    draft = opened.run.replace(result=None, certificates=[])
    return RunFile(draft, {OBSERVATIONS: rows.encode()} if rows else {}), settings, known


def _assembled(cell: Cell, workspace: Workspace) -> Result:
    """Make the run from a worker's records, so that it is the user's and so is its entry in the ledger."""
    try:
        opened, settings = _open(cell, workspace)
        certify(opened.records, settings)  # only reads, so that nothing is ever trained here instead
    except MissingError:
        return Result(None, "The Dask worker has another version of pacviz, whose results this one cannot use.")
    except Exception as error:
        return _failure(error)
    return run_cell(cell, workspace, "cpu", lambda _: None)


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
    made: dict[str, Encoded] = defaultdict(dict)  # what workers have sent back, for each group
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
                file, settings, known = _for_worker(cell, workspace)
            except InputError as error:
                yield cell, _failure(error)
                continue
            require_scheduler()
            future = client.submit(_on_worker, file, settings, made[group] | known, device, pure=False)
            running[future] = cell
            pending.add(future)
            return
        made.pop(group, None)

    with client:
        if not client.nthreads():
            log.warning("Warning: the cluster at %s has no workers. The sweep waits until one joins.", address)
        for group in queues:
            yield from submit_next(group)
        for future in pending:
            cell = running.pop(future)
            try:
                failure, records = future.result()
            except Exception as error:  # Dask has already run it again on other workers
                require_scheduler()
                failure = f"{_failure(error).error} (Does every Dask worker have this version of pacviz?)"
                records = {}
            for key, content in records.items():
                workspace.cache.put_encoded(key, content)
            made[cell.prior_group] |= records
            yield cell, Result(None, failure) if failure else _assembled(cell, workspace)
            yield from submit_next(cell.prior_group)
