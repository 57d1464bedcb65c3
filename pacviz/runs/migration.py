"""Opening the user's workspace, and moving into it whatever format 1 left in the cache.

Saved runs become run files. The rest is copied to the data folder as it is: format 1 did not record what a run from
the command line was for, so that becomes a run when its problem or its settings are next given.
"""

import contextlib
from datetime import UTC, datetime
from pathlib import Path

from pacviz import data
from pacviz.certificate.build import certify
from pacviz.common.errors import InputError, MissingError
from pacviz.common.writing import write_whole
from pacviz.runs import format1, tasks
from pacviz.runs.disk import locked, log
from pacviz.runs.workspace import Workspace, folders


def _convert(workspace: Workspace, path: Path) -> None:
    experiment, settings = format1.saved_run(path)
    run_id = path.stem[-6:]  # old links end in this
    if workspace.library.file(run_id):
        return
    opened = workspace.draft(workspace.setup(experiment), settings, run_id)
    opened.run = opened.run.replace(created=datetime.fromtimestamp(path.stat().st_mtime, UTC))
    with contextlib.suppress(MissingError, InputError):  # it may never have finished
        for step in tasks.exploration(opened.records, settings):
            with contextlib.suppress(MissingError, InputError):
                step()
        tasks.note(opened, certify(opened.records, settings, partial=True))
    opened.save()
    with contextlib.suppress(InputError):  # certifying says what is wrong with the ledger
        workspace.ledger.adopt(opened.setup)


def _waiting(workspace: Workspace) -> list[Path]:
    """Saved runs come last, and each is copied once it is converted. So an interrupted migration goes on."""
    copied = {path.name for path in format1.entries(workspace.archive)}
    found = (path for path in format1.entries(workspace.cache.folder) if path.name not in copied)
    wanted = (path for path in found if not path.name.startswith("checkpoint-"))
    return sorted(wanted, key=lambda path: (path.name.startswith("run-"), path.stat().st_mtime))


def migrate(workspace: Workspace) -> None:
    if not _waiting(workspace):
        return
    with locked(workspace.cache.lock_path("migration")):
        if waiting := _waiting(workspace):
            log.warning("Copying what an earlier pacviz stored to %s, where runs are now kept.", workspace.folder)
        for path in waiting:
            if path.name.startswith("run-"):
                try:
                    _convert(workspace, path)
                except ValueError as error:
                    log.warning("The saved run %s could not be converted: %s", path, error)
            if not workspace.disk.unsaved:
                with contextlib.suppress(OSError):  # the original stays, and is read where it is
                    write_whole(workspace.archive / path.name, path.read_bytes(), durable=True)
    for run in workspace.library.bundled:
        with contextlib.suppress(InputError):
            workspace.ledger.adopt(workspace.open(run.id).setup)


def guest_workspace() -> Workspace:
    """The bundled runs as they were shipped: its data folder does not exist, and no guest may start what writes one."""
    return Workspace(data.FOLDER / "guest", folders()[1])


def open_workspace() -> Workspace:
    workspace = Workspace(*folders())
    try:
        migrate(workspace)
    except OSError as error:
        log.warning("What an earlier pacviz stored could not be moved (%s: %s).", error.strerror, error.filename)
    return workspace
