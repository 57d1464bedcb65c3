"""`pacviz sweep`: many runs, each saved as it finishes, so that running it again resumes."""

import json
from pathlib import Path
from typing import Any

from pacviz.common.errors import InputError
from pacviz.common.files import read_json
from pacviz.common.writing import write_whole
from pacviz.runs.importer import format1
from pacviz.runs.startup import open_workspace
from pacviz.runs.sweeps import runners, tables
from pacviz.runs.sweeps.grid import Cell, read_grid
from pacviz.stages.progress import Listener, Progress


def _save(path: Path, text: str) -> None:
    try:
        write_whole(path, text.encode())
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Close it if a spreadsheet has it open, or choose another folder "
            "with --out. Finished runs are kept."
        ) from None


def _finished(cell: Cell, path: Path) -> dict[str, Any] | None:
    """None if it has not been run, or is too damaged to tabulate. It is then bounded again, from its stored run."""
    try:
        report = read_json(path)
        return report if tables.summary_rows(tables.tidy_rows(cell, report, []), []) else None
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def run_sweep(file: Path, folder: Path, scheduler: str | None, device: str, listener: Listener) -> dict[str, Any]:
    cells, workspace, reports, failed = read_grid(file), open_workspace(), {}, []
    _save(folder / "failed.txt", "")  # before any training, in case the folder cannot be written
    for cell in cells:
        for name in (format1.sweep_key(cell.experiment, cell.settings), cell.key):
            if report := _finished(cell, folder / "runs" / f"{name}.json"):
                reports[cell.key] = report
    to_do = [cell for cell in cells if cell.key not in reports]
    listener(Progress(stage="Runs", done=len(reports), total=len(cells)))
    if scheduler and to_do:
        results = runners.on_cluster(to_do, workspace, device, scheduler)
    else:
        results = ((cell, runners.run_cell(cell, workspace, device, listener)) for cell in to_do)
    for cell, result in results:
        if result.report:
            reports[cell.key] = result.report
            _save(folder / "runs" / f"{cell.key}.json", json.dumps(result.report))
        else:
            failed.append(f"{json.dumps(cell.choices)}: {result.error}")
        listener(Progress(stage="Runs", done=len(reports) + len(failed), total=len(cells)))
    columns = tables.choice_columns(cells)
    rows = [row for cell in cells if cell.key in reports for row in tables.tidy_rows(cell, reports[cell.key], columns)]
    summary = tables.summary_rows(rows, columns)
    _save(folder / "results.csv", tables.as_csv(rows))
    _save(folder / "summary.csv", tables.as_csv(summary))
    _save(folder / "failed.txt", "".join(f"{line}\n" for line in failed))
    varying = [name for name in columns if name == "problem" or len({row[name] for row in rows}) > 1]
    return {"folder": str(folder), "finished": len(reports), "failed": failed, "varying": varying, "summary": summary}
