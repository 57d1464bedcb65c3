"""What a user does with their runs and the cache: list, export, import, delete and clear."""

import contextlib
import io
from pathlib import Path
from typing import Any

from pacviz.common.errors import InputError
from pacviz.runs import format1
from pacviz.runs.runfile import Run, RunFile, read_run
from pacviz.runs.workspace import Workspace


def status(workspace: Workspace, run: Run) -> str:
    if workspace.is_busy(run):
        return "measuring" if run.result else "training"
    if not run.result:
        return "failed" if run.progress == "failed" else "interrupted"
    return "finished" if run.result["prior_status"] == "converged" else str(run.result["prior_status"])


def summary(workspace: Workspace, run: Run) -> dict[str, Any]:
    """A row of `pacviz runs --json`. A certificate counts only while the ledger vouches for it."""
    result, vouched = run.result, set()
    if run.certificates:
        with contextlib.suppress(InputError):
            vouched = {attempt.split_seed for attempt in workspace.ledger.read()}

    def headline(report: dict[str, Any]) -> dict[str, Any]:
        value = report["bounds"][report["bound"]]["value"]
        return {name: report[name] for name in ("bound", "delta", "sigma", "m_d")} | {"value": value}

    return {
        "name": run.name,
        "title": run.title,
        "parameters": run.parameters,
        "preset": run.experiment.preset,
        "seed": run.experiment.seed,
        "data_file": run.data_file,
        "created": run.created.isoformat(timespec="seconds"),
        "status": status(workspace, run),
        "error": run.error or None,
        "result": headline(result) if result else None,
        "certificates": [
            headline(issued.report)
            | {
                "date": issued.date.isoformat(timespec="seconds"),
                "standing": issued.report["standing"] if issued.split_seed in vouched else "not in the ledger",
            }
            for issued in run.certificates
        ],
    }


def export(workspace: Workspace, run: Run) -> bytes:
    """With the ledger's entries on its equations and rows, so that a spent reserve stays spent wherever it goes."""
    if not (file := workspace.library.file(run.id)):
        raise InputError("That run is no longer there.")
    setup, ledger = file.setup(), workspace.ledger
    attempts = list(dict.fromkeys([*ledger.on_problem(setup), *ledger.on_rows(setup)]))
    return RunFile(file.run.replace(attempts=attempts), file.members).encode()


def import_run(workspace: Workspace, content: bytes, what: str) -> tuple[Run, bool]:
    """The run as it is now stored, and whether it is new here. One that is here already gains what it lacked."""
    incoming, library = read_run(io.BytesIO(content), what, thorough=True), workspace.library
    run = incoming.run
    workspace.ledger.add(run.attempts)  # first, so that its reserve is never here unspent
    with library.locked():
        for other in library.everything():
            here = library.file(other.id) if other.key == run.key else None
            if here and here.members.get("prior") == incoming.members.get("prior"):
                known = {issued.split_seed for issued in other.certificates}
                certificates = other.certificates + [each for each in run.certificates if each.split_seed not in known]
                base = other if other.result or not run.result else run.replace(id=other.id, name=other.name)
                merged = RunFile(base.replace(certificates=certificates, attempts=[]), incoming.members | here.members)
                library.write(merged)
                return merged.run, False
        run = run.replace(id=library.free_id(run.id[:30]), name=library.free_name(run.name), attempts=[])
        library.write(RunFile(run, incoming.members))
    return run, True


def delete(workspace: Workspace, run: Run) -> None:
    """The ledger keeps its attempts."""
    workspace.library.require_own(run, "deleted")
    if workspace.is_busy(run):
        raise InputError(f"{run.name} is being trained or measured. Stop that first.")
    try:
        with workspace.library.locked():
            workspace.disk.remove(workspace.library.path(run.id))
    except OSError as error:
        raise InputError(f"Cannot delete {error.filename}: {error.strerror}.") from None


def _disposable(workspace: Workspace) -> list[Path]:
    """An entry of format 1 is so only once the data folder has its copy."""
    old = format1.entries(workspace.cache.folder)
    safe = (path for path in old if path.name.startswith("checkpoint-") or (workspace.archive / path.name).exists())
    return [*workspace.cache.entries(), *safe]


def cache_summary(workspace: Workspace, clear: bool) -> dict[str, Any]:
    try:
        sizes = {path: path.stat().st_size for path in _disposable(workspace)}
        for path in sizes if clear else ():
            workspace.disk.remove(path)
    except OSError as error:
        raise InputError(f"Cannot {'clear' if clear else 'read'} {error.filename}: {error.strerror}.") from None
    folders = {"folder": str(workspace.cache.folder), "data_folder": str(workspace.folder)}
    return {**folders, "entries": len(sizes), "bytes": sum(sizes.values()), "cleared": clear}
