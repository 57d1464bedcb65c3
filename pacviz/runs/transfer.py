"""Exporting a run as one file, and importing one: as a new run, into the same run, or to repair it."""

import contextlib
import io
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from pacviz.common.errors import InputError
from pacviz.common.record import unpack
from pacviz.common.writing import write_whole
from pacviz.records.known_rows import KnownRows
from pacviz.records.weights import Prior
from pacviz.runs.library import Library
from pacviz.runs.runfile import DOCUMENT, PRIOR, DamagedError, Run, RunFile, read_document, read_run
from pacviz.runs.workspace import Workspace

MAX_BYTES = 1_000_000_000
MAX_DOCUMENT_BYTES = 20_000_000  # as objects, JSON can take thirty times its size
_KNOWN_ROWS = "known-rows"  # a member that only exports have


def export(workspace: Workspace, run: Run) -> bytes:
    """A run's file, with the ledger's entries on its equations and rows, so that a spent reserve stays spent."""
    file = workspace.library.require_file(run.id)
    attempts, rows = workspace.ledger.for_export(file.setup())
    members = file.members | ({_KNOWN_ROWS: rows.encode()} if rows else {})
    return RunFile(file.run.replace(other_attempts=attempts), members).encode()


def is_earlier_export(path: Path, run: Run) -> bool:
    """Whether a file holds a run of the same request and trainer, with no certificate that this one lacks."""
    try:
        with path.open("rb") as file:
            exported = read_document(file, path.name)
    except (OSError, InputError):
        return False
    issued = {certificate.split_seed for certificate in run.certificates}
    is_same = (exported.key, exported.recipe.trainer) == (run.key, run.recipe.trainer)
    return is_same and all(each.split_seed in issued for each in exported.certificates)


def _read_checked(content: bytes, what: str) -> tuple[RunFile, KnownRows | None]:
    """Checksums do not show that pacviz wrote a file, so this also tries what opening the run will need."""
    document_size = 0
    with contextlib.suppress(Exception), zipfile.ZipFile(io.BytesIO(content)) as archive:  # reading names any fault
        document_size = archive.getinfo(DOCUMENT).file_size
    if document_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"The {DOCUMENT} in {what} is larger than the limit of {MAX_DOCUMENT_BYTES / 1e6:g} MB.")
    file = read_run(io.BytesIO(content), what)
    try:
        file.setup()
        for member in file.members.values():
            unpack(member)
        if PRIOR in file.members:
            Prior.decode(file.members[PRIOR])
        rows = file.members.pop(_KNOWN_ROWS, None)
        return file, KnownRows.decode(rows) if rows else None
    except (ValueError, LookupError):
        raise DamagedError(f"{what} is damaged, or is not a pacviz run.") from None


def _merged(base: RunFile, other: RunFile) -> RunFile:
    """One copy of a run, with whatever it lacks of another."""
    ours = base.run
    theirs = other.run
    issued = {certificate.split_seed for certificate in ours.certificates}
    run = ours.replace(
        certificates=ours.certificates + [each for each in theirs.certificates if each.split_seed not in issued],
        attempts=list({each.split_seed: each for each in (*theirs.attempts, *ours.attempts)}.values()),
        devices=sorted({*ours.devices, *theirs.devices}),
    )
    if theirs.result and not ours.result:
        run = run.replace(settings=theirs.settings, result=theirs.result, progress=theirs.progress, error="")
    return RunFile(run, other.members | base.members)


def _are_one_run(here: RunFile, incoming: RunFile) -> bool:
    """Whether two runs for the same request have the same prior. If either has none, whether they began as one."""
    if PRIOR in here.members and PRIOR in incoming.members:
        return here.members[PRIOR] == incoming.members[PRIOR]
    lost_its_prior = here.run.result and PRIOR not in here.members | incoming.members
    return here.run.created == incoming.run.created and not lost_its_prior


def _is_unlistable(library: Library, run_id: str) -> bool:
    try:
        library.salvage(run_id)
    except InputError as error:  # there may also be no such file, or a newer pacviz may have saved it
        return isinstance(error, DamagedError)
    return False


def _to_store(library: Library, incoming: RunFile) -> tuple[RunFile, str]:
    """What an import stores, and a sentence with {} for its name."""
    run = incoming.run
    if _is_unlistable(library, run.id):  # only its file's name still says which run it was
        path = library.path(run.id)
        write_whole(path.with_suffix(".damaged"), path.read_bytes(), durable=True)
        name = run.name if library.is_bundled(run) else library.free_name(run.name)
        return RunFile(run.replace(name=name, imported=None), incoming.members), "Repaired {}."
    for ours in (each for each in library.everything() if each.key == run.key):
        whole = library.sound_file(ours.id)
        here = whole or library.salvage(ours.id)
        if not _are_one_run(here, incoming):
            continue
        if whole:
            return _merged(whole, incoming), "It was here already, as {}."
        # The backup is the base, since what a damaged file says of itself may rest on a member that it has lost.
        backup = run.replace(id=ours.id, name=ours.name, created=ours.created, imported=ours.imported)
        return _merged(RunFile(backup, incoming.members), here), "Repaired {}."
    run = run.replace(id=library.free_id(run.id[:30]), name=library.free_name(run.name))
    return RunFile(run, incoming.members), "Imported as {}."


def import_run(workspace: Workspace, content: bytes, what: str) -> tuple[Run, str]:
    """Add an exported run, from the file called `what`. Returns it as stored, and a sentence on what was done."""
    file, rows = _read_checked(content, what)
    # The ledger comes first, so that the run's reserve is never here unspent.
    workspace.ledger.add_export(file.setup(), file.run.other_attempts + file.run.attempts, rows)
    incoming = RunFile(file.run.replace(imported=datetime.now(UTC), other_attempts=[]), file.members)
    with workspace.library.locked():
        stored, sentence = _to_store(workspace.library, incoming)
        workspace.library.write(stored)
    return stored.run, sentence.format(stored.run.name)
