"""What a user does with their runs and the cache: list, export, import, delete and clear."""

import contextlib
import io
from datetime import UTC, datetime
from typing import Any

from pacviz.common.errors import InputError
from pacviz.common.flags import Flags
from pacviz.records.attempt import Attempt
from pacviz.runs.runfile import Issued, Run, RunFile, read_run
from pacviz.runs.workspace import Workspace


def _sound_file(workspace: Workspace, run: Run) -> RunFile | None:
    try:
        return workspace.library.file(run.id)
    except InputError:
        return None


def status(workspace: Workspace, run: Run) -> str:
    if not _sound_file(workspace, run):
        return "damaged"
    if workspace.is_busy(run):
        return "measuring" if run.result else "training"
    if not run.result:
        return "failed" if run.progress == "failed" else "interrupted"
    return "finished" if run.result["prior_status"] == "converged" else str(run.result["prior_status"])


def _standing(issued: Issued, attempts: list[Attempt]) -> str:
    """A certificate counts only while the ledger vouches for it."""
    if not (own := next((attempt for attempt in attempts if attempt.split_seed == issued.split_seed), None)):
        return "not in the ledger"
    if sum(attempt.spent(own.rows, own.measurements) for attempt in attempts) > 1:  # they met through an import
        return "its reserve was used twice"
    return str(issued.report["standing"])


def standing_of_result(report: dict[str, Any]) -> str:
    """Only a run's list of certificates says "certified", since that asks the ledger."""
    if report["fresh"]:
        return "fresh split"
    # Earlier releases called any run at its default settings fixed in advance.
    return str(report["standing"]) if "baseline" in report else "exploratory"


def summary(workspace: Workspace, run: Run) -> dict[str, Any]:
    """A row of `pacviz runs --json`."""
    result, attempts = run.result, []
    if run.certificates:
        with contextlib.suppress(InputError):
            attempts = workspace.ledger.read()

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
        "unfinished_certificates": len(run.unfinished),
        "certificates": [
            headline(issued.report)
            | {
                "date": issued.date.isoformat(timespec="seconds"),
                "standing": _standing(issued, attempts),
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
    return RunFile(file.run.replace(other_attempts=attempts), file.members).encode()


def import_run(workspace: Workspace, content: bytes, what: str) -> tuple[Run, bool]:
    """The run as it is now stored, and whether it is new here. One that is here already gains what it lacked."""
    if content.lstrip().startswith(b"{"):
        raise InputError(f"{what} is JSON, not a run. `pacviz certify --settings` takes settings and certificates.")
    incoming, library = read_run(io.BytesIO(content), what, thorough=True), workspace.library
    run = incoming.run.replace(imported=datetime.now(UTC), other_attempts=[])
    workspace.ledger.add(incoming.run.other_attempts + run.attempts)  # first, so that its reserve is never here unspent
    with library.locked():
        for other in library.everything():
            here = _sound_file(workspace, other) if other.key == run.key else None
            if here and here.members.get("prior") == incoming.members.get("prior"):
                known = {issued.split_seed for issued in other.certificates}
                certificates = other.certificates + [each for each in run.certificates if each.split_seed not in known]
                attempts = list({each.split_seed: each for each in (*run.attempts, *other.attempts)}.values())
                local = {name: getattr(other, name) for name in ("id", "name", "created", "imported")}
                base = other if other.result or not run.result else run.replace(**local)
                merged = RunFile(
                    base.replace(certificates=certificates, attempts=attempts), incoming.members | here.members
                )
                library.write(merged)
                return merged.run, False
        run = run.replace(id=library.free_id(run.id[:30]), name=library.free_name(run.name))
        library.write(RunFile(run, incoming.members))
    return run, True


def cache_summary(workspace: Workspace, clear: bool) -> dict[str, Any]:
    try:
        sizes = {path: path.stat().st_size for path in workspace.cache.entries()}
        for path in sizes if clear else ():
            path.unlink()
    except OSError as error:
        raise InputError(f"Cannot {'clear' if clear else 'read'} {error.filename}: {error.strerror}.") from None
    folders = {"folder": str(workspace.cache.folder), "data_folder": str(workspace.folder)}
    return {**folders, "entries": len(sizes), "bytes": sum(sizes.values()), "cleared": clear}
