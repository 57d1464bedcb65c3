"""What a user does with their runs and the cache: list, export, import, delete and clear."""

import contextlib
from typing import Any

from pacviz.common.errors import InputError
from pacviz.common.flags import Flags
from pacviz.runs.ledger import Ledger
from pacviz.runs.runfile import Issued, Run
from pacviz.runs.workspace import Workspace


def status(workspace: Workspace, run: Run) -> str:
    if not workspace.library.sound_file(run.id):
        return "damaged"
    if workspace.is_busy(run):
        return "measuring" if run.result else "training"
    if not run.result:
        return "failed" if run.progress == "failed" else "interrupted"
    return "finished" if run.result["prior_status"] == "converged" else str(run.result["prior_status"])


def _standing(issued: Issued, ledger: Ledger) -> str:
    """A certificate counts only while the ledger vouches for it."""
    with contextlib.suppress(InputError):
        for attempt in ledger.read():
            if attempt.split_seed == issued.split_seed:
                return "its reserve was used twice" if ledger.rivals(attempt) else str(issued.report["standing"])
    return "not in the ledger"


def standing_of_result(report: dict[str, Any]) -> str:
    """Only a run's list of certificates says "certified", since that asks the ledger."""
    if report["fresh"]:
        return "fresh split"
    # Earlier releases called any run at its default settings fixed in advance.
    return str(report["standing"]) if "baseline" in report else "exploratory"


def summary(workspace: Workspace, run: Run) -> dict[str, Any]:
    """A row of `pacviz runs --json`."""
    result = run.result

    def headline(report: dict[str, Any]) -> dict[str, Any]:
        bound, names = report["bounds"][report["bound"]], ("bound", "delta", "sigma", "m_d", "fresh", "labels_spent")
        flags = {name: bound.get(name) for name in Flags._fields}  # null in an earlier release's result
        return {name: report[name] for name in names} | {"value": bound["value"]} | flags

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
        "result": headline(result) | {"standing": standing_of_result(result)} if result else None,
        "unfinished_certificates": len(workspace.unfinished(run)),
        "certificates": [
            headline(issued.report)
            | {
                "date": issued.date.isoformat(timespec="seconds"),
                "standing": _standing(issued, workspace.ledger),
            }
            for issued in run.certificates
        ],
    }


def cache_summary(workspace: Workspace, clear: bool) -> dict[str, Any]:
    try:
        sizes = {path: path.stat().st_size for path in workspace.cache.entries()}
        for path in sizes if clear else ():
            path.unlink()
    except OSError as error:
        raise InputError(f"Cannot {'clear' if clear else 'read'} {error.filename}: {error.strerror}.") from None
    folders = {"folder": str(workspace.cache.folder), "data_folder": str(workspace.folder)}
    return {**folders, "entries": len(sizes), "bytes": sum(sizes.values()), "cleared": clear}
