"""From a file's bytes to a table, whatever its format."""

from pacviz.common.errors import InputError
from pacviz.common.files import decode
from pacviz.problems.observations import archives, text, workbooks
from pacviz.problems.observations.choices import SUFFIXES, Choices
from pacviz.problems.observations.roles import Roles
from pacviz.problems.observations.table import Table

_SAVE_AS = f"Save it as one of: {', '.join(SUFFIXES)}"
_OCTAVE = "in one of Octave's own formats. Save it again with save -v7"
_UNREAD_SUFFIXES = (".xls", ".ods", ".npy", ".pkl", ".pickle", ".h5", ".json", ".parquet")
_UNREAD_SIGNATURES = {
    b"MATLAB 7.3": "in MATLAB's v7.3 format. Save it again with save(…, '-v7')",
    b"# Created by Octave": _OCTAVE,
    b"Octave-1-": _OCTAVE,
    b"\x89HDF": f"in HDF5, which is not read. {_SAVE_AS}",
}


def from_content(suffix: str, content: bytes, choices: Choices, roles: Roles) -> Table:
    """The table in a file. Any suffix that is not known is taken for text."""
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(f"{suffix} files are not read. {_SAVE_AS}.")
    for signature, cause in _UNREAD_SIGNATURES.items():
        if content.startswith(signature):
            raise InputError(f"This file is {cause}.")
    answers = choices.answers(roles)
    is_grid = bool(choices.orientation) and len(roles.coordinates) == 2 and not roles.complete(answers)
    if suffix not in (".xlsx", ".xlsm", ".mat", ".npz"):
        return text.to_table(text.from_text(decode(content)), roles, is_grid)
    try:
        if suffix == ".mat":
            return archives.to_table(archives.mat_variables(content), roles)
        if suffix == ".npz":
            return archives.to_table(archives.npz_variables(content), roles)
        sheet = workbooks.from_workbook(content, answers.get("sheet"))
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = str(error)[:100] or type(error).__name__
        raise InputError(f"This is not a readable {suffix} file ({cause}).") from None
    return text.to_table(sheet, roles, is_grid)
