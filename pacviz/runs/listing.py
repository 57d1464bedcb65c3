"""What `pacviz runs`, `pacviz cache` and the Runs page show of a workspace."""

import contextlib
from datetime import datetime
from typing import Any

from pacviz.certificate.as_json import Report
from pacviz.certificate.claims import solution_error
from pacviz.common.errors import InputError
from pacviz.common.flags import Flags
from pacviz.runs.ledger import Ledger
from pacviz.runs.runfile import Issued, Run
from pacviz.runs.workspace import Workspace


def status(workspace: Workspace, run: Run) -> str:
    """A run's state in a word or two, such as "training", "interrupted" or "not converged"."""
    if not workspace.library.sound_file(run.id):
        return "damaged"
    if workspace.is_busy(run):
        return "measuring" if run.result else "training"
    if run.settings.fresh and run.progress != "failed":
        return "waiting to certify"
    if not run.result:
        return "failed" if run.progress == "failed" else "interrupted"
    return "finished" if run.result["prior_status"] == "converged" else str(run.result["prior_status"])


def latest_first(workspace: Workspace) -> list[Run]:
    """The user's runs, by when each was last made, imported or certified."""

    def latest(run: Run) -> datetime:
        return max([run.imported or run.created, *(issued.date for issued in run.certificates)])

    return sorted(workspace.library.own(), key=latest)[::-1]


def standing_of_result(report: Report) -> str:
    """The standing of a run's own result. It is never "certified", since that takes a look at the ledger."""
    return "fresh split" if report["fresh"] else str(report["standing"])


def verdict(report: Report) -> str:
    """Whether the report's solution is "accurate", "inaccurate" or "unknown". An older report does not say."""
    return str((report.get("solution_error") or {}).get("verdict", "unknown"))


def verdict_in_words(report: Report) -> str:
    """Its sentences on the solution's error, as plain text."""
    on_solution = [claim for claim in report.get("claims", []) if claim.get("kind") == solution_error.KIND]
    estimate, *proofs = on_solution or [{"sentence": "The error of the solution has not been estimated yet."}]
    return " ".join(claim["sentence"] for claim in (estimate, *(each for each in proofs if each["value"] is not None)))


def _standing_of_certificate(issued: Issued, ledger: Ledger) -> str:
    """A certificate counts only while the ledger vouches for it."""
    with contextlib.suppress(InputError):
        for attempt in ledger.read():
            if attempt.split_seed == issued.split_seed:
                return "its reserve was used twice" if ledger.rivals(attempt) else str(issued.report["standing"])
    return "not in the ledger"


def _headline(report: Report) -> dict[str, Any]:
    bound = report["bounds"][report["bound"]]
    settings = {name: report[name] for name in ("bound", "delta", "sigma", "m_d", "fresh", "labels_spent")}
    flags = {name: bound.get(name) for name in Flags._fields}  # an older result may lack them
    return settings | {"value": bound["value"]} | flags


def _certificate(issued: Issued, ledger: Ledger) -> dict[str, Any]:
    date = issued.date.isoformat(timespec="seconds")
    return _headline(issued.report) | {"date": date, "standing": _standing_of_certificate(issued, ledger)}


def summary(workspace: Workspace, run: Run) -> dict[str, Any]:
    """One run as `pacviz runs --json` prints it."""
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
        "verdict": verdict(run.result) if run.result else None,
        "solution": verdict_in_words(run.result) if run.result else None,
        "result": _headline(run.result) | {"standing": standing_of_result(run.result)} if run.result else None,
        "unfinished_certificates": len(workspace.unfinished(run)),
        "certificates": [_certificate(issued, workspace.ledger) for issued in run.certificates],
    }


def cache_summary(workspace: Workspace, clear: bool) -> dict[str, Any]:
    """What `pacviz cache --json` prints. With `clear`, the entries that it counts are also deleted."""
    try:
        sizes = {path: path.stat().st_size for path in workspace.cache.entries()}
        if clear:
            for path in sizes:
                path.unlink()
    except OSError as error:
        raise InputError(f"Cannot {'clear' if clear else 'read'} {error.filename}: {error.strerror}.") from None
    folders = {"folder": str(workspace.cache.folder), "data_folder": str(workspace.folder)}
    return folders | {"entries": len(sizes), "bytes": sum(sizes.values()), "cleared": clear}
