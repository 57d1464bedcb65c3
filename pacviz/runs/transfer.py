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
    """Whether a file holds a run that was made for the same request, with no certificate that this one lacks."""
    try:
        with path.open("rb") as file:
            exported = read_document(file, path.name)
    except (OSError, InputError):
        return False
    issued = {certificate.split_seed for certificate in run.certificates}
    return exported.key == run.key and all(each.split_seed in issued for each in exported.certificates)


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


def _merged(here: RunFile, incoming: RunFile) -> RunFile:
    """The run that is here, with whatever it lacks of the other."""
    ours = here.run
    theirs = incoming.run
    issued = {certificate.split_seed for certificate in ours.certificates}
    run = ours.replace(
        certificates=ours.certificates + [each for each in theirs.certificates if each.split_seed not in issued],
        attempts=list({each.split_seed: each for each in (*theirs.attempts, *ours.attempts)}.values()),
        devices=sorted({*ours.devices, *theirs.devices}),
    )
    if theirs.result and not ours.result:
        run = run.replace(settings=theirs.settings, result=theirs.result, progress=theirs.progress, error="")
    return RunFile(run, incoming.members | here.members)


def _repaired(library: Library, incoming: RunFile) -> RunFile | None:
    """A damaged run that the incoming one is a backup of, made whole. It keeps all that is still sound in it."""
    for run in library.own():
        began_as_one = (run.key, run.created) == (incoming.run.key, incoming.run.created)
        if began_as_one and not library.sound_file(run.id):
            merged = _merged(library.salvage(run.id), incoming)
            if PRIOR in merged.members or not merged.run.result:
                return merged
    run = incoming.run
    if library.is_own(run.id):
        try:
            library.salvage(run.id)
        except DamagedError:  # only its file's name still says which run it was
            path = library.path(run.id)
            write_whole(path.with_suffix(".damaged"), path.read_bytes())
            name = run.name if library.is_bundled(run) else library.free_name(run.name)
            return RunFile(run.replace(name=name, imported=None), incoming.members)
        except InputError:  # a newer pacviz saved it
            pass
    return None


def _completed(library: Library, incoming: RunFile) -> RunFile | None:
    """The run here that was made for the same request and has the same prior, with whatever it lacked."""
    for run in library.everything():
        here = library.sound_file(run.id) if run.key == incoming.run.key else None
        if here and here.members.get(PRIOR) == incoming.members.get(PRIOR):
            return _merged(here, incoming)
    return None


def import_run(workspace: Workspace, content: bytes, what: str) -> tuple[Run, str]:
    """Add an exported run, from the file called `what`. Returns it as stored, and a sentence on what was done."""
    file, rows = _read_checked(content, what)
    # The ledger comes first, so that the run's reserve is never here unspent.
    workspace.ledger.add_export(file.setup(), file.run.other_attempts + file.run.attempts, rows)
    incoming = RunFile(file.run.replace(imported=datetime.now(UTC), other_attempts=[]), file.members)
    library = workspace.library
    with library.locked():
        if stored := _repaired(library, incoming):
            sentence = f"Repaired {stored.run.name}."
        elif stored := _completed(library, incoming):
            sentence = f"It was here already, as {stored.run.name}."
        else:
            run = incoming.run.replace(id=library.free_id(file.run.id[:30]), name=library.free_name(file.run.name))
            stored = RunFile(run, incoming.members)
            sentence = f"Imported as {run.name}."
        library.write(stored)
    return stored.run, sentence
