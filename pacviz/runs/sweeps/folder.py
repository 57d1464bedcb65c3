"""A sweep's output folder: its tables, and under `runs/` the report of each finished run."""

import json
from pathlib import Path

from pacviz.certificate.as_json import Report
from pacviz.common.errors import InputError
from pacviz.common.files import read_json
from pacviz.common.writing import write_whole, writing_to
from pacviz.runs.importer.results import earlier_sweep_keys
from pacviz.runs.sweeps import tables
from pacviz.runs.sweeps.grid import Cell
from pacviz.runs.sweeps.tables import Row

_TABLES = ("results.csv", "summary.csv", "claims.csv", "failed.txt")
_ADVICE = "Close it if a spreadsheet has it open, or choose another folder with --out. Finished runs are kept."


def _write(path: Path, text: str) -> None:
    with writing_to(path, _ADVICE):
        write_whole(path, text.encode())


class ResultsFolder:
    """A folder of results. It belongs to the sweep file that last used it, which its `sweep.json` names."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _report_paths(self, cell: Cell) -> list[Path]:
        keys = [cell.key, *earlier_sweep_keys(cell.experiment, cell.settings, cell.rows)]
        return [self.folder / "runs" / f"{key}.json" for key in keys]

    def _owner(self) -> str | None:
        try:
            return read_json(self.folder / "sweep.json").get("file")
        except InputError:
            return None

    def _holds_only(self, cells: list[Cell]) -> bool:
        """Whether it has finished runs and all are among these, as when the sweep file was moved or renamed."""
        finished = set(self.folder.glob("runs/cell-*.json"))
        return bool(finished) and finished <= {path for cell in cells for path in self._report_paths(cell)}

    def claim(self, file: Path, cells: list[Cell], overwrite: bool) -> None:
        """Make the folder this sweep's. Raises `InputError` if it has another's tables, or cannot be written."""
        owner = str(file.resolve())
        tables_there = [name for name in _TABLES if (self.folder / name).is_file()]
        if tables_there and not (overwrite or self._owner() == owner or self._holds_only(cells)):
            raise InputError(
                f"{self.folder / tables_there[0]} exists, and {file.name} is not known to have written it. "
                "Choose another folder with --out, or replace it with --overwrite."
            )
        _write(self.folder / "sweep.json", json.dumps({"file": owner}))

    def report(self, cell: Cell) -> Report | None:
        """A run's report, or None if it has not finished or the file is too damaged to tabulate."""
        for path in self._report_paths(cell):
            try:
                report = read_json(path)
                tables.claim_rows(cell, report, [])
                if tables.summary_rows(tables.bound_rows(cell, report, []), []):
                    return report
            except (ValueError, LookupError, TypeError, AttributeError):
                continue
        return None

    def save_report(self, cell: Cell, report: Report) -> None:
        _write(self.folder / "runs" / f"{cell.key}.json", json.dumps(report))

    def save_tables(self, results: list[Row], summary: list[Row], claims: list[Row], failed: list[str]) -> None:
        texts = [tables.as_csv(rows) for rows in (results, summary, claims)]
        texts.append("".join(f"{line}\n" for line in failed))
        for name, text in zip(_TABLES, texts, strict=True):
            _write(self.folder / name, text)
