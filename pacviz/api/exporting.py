"""Writing an export to a file that the user named.

Its last line is a comment with a hash of the rest and of the run. So a later export of that run can replace it
unasked, while one that the user has edited, or that is of another run, is kept.
"""

import hashlib
import os
import tempfile
from pathlib import Path

from pacviz.api.arguments import FileName
from pacviz.certificate import build
from pacviz.common.checks import plain, require
from pacviz.common.errors import InputError
from pacviz.common.writing import check_output, write_whole, writing_to
from pacviz.runs import reopening
from pacviz.runs.runfile import Run
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Settings

_COMMENTS = {".tex": "% {}\n", ".html": "<!-- {} -->\n"}


def _last_line(path: Path, run: Run, content: bytes) -> bytes:
    digest = hashlib.sha256(run.key.encode() + content).hexdigest()[:16]
    return _COMMENTS[path.suffix.lower()].format(f"pacviz export {digest}").encode()


def _is_unedited_export(path: Path, run: Run) -> bool:
    content = path.read_bytes()
    body = content[: -len(_last_line(path, run, b""))]
    return content == body + _last_line(path, run, body)


def check_target(name: FileName, run: Run, overwrite: bool) -> Path:
    """The path, if an export of this run can be written there."""
    require("The file to export to", name, str | os.PathLike, "a path that ends in .tex or .html")
    require("overwrite", plain(overwrite), bool, "True or False")
    path = Path(name)
    if path.suffix.lower() not in _COMMENTS:
        raise InputError(f"Cannot export to {path}. End its name in .tex for a paper, or in .html for a handout.")
    what = f"an unedited export of {run.name}"
    check_output(path, lambda: overwrite or _is_unedited_export(path, run), what, "--overwrite or overwrite=True")
    with writing_to(path):
        tempfile.TemporaryFile(dir=path.parent).close()
    return path


def write_export(path: Path, opened: OpenRun, settings: Settings, quick: bool, overwrite: bool) -> None:
    """Write the run's result at these settings. With `quick`, no bound with weight noise is measured."""
    from pacviz.report import exports, latex

    certificate = build.certify(opened.records, settings, reopening.attempts_for(opened, settings), quick=quick)
    is_latex = path.suffix.lower() == ".tex"
    content = (latex.document(certificate) if is_latex else exports.for_a_paper(opened.records, certificate)).encode()
    check_target(path, opened.run, overwrite)  # again, since the file may have been edited during training
    with writing_to(path):
        write_whole(path, content + _last_line(path, opened.run, content))
