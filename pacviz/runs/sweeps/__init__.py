"""Sweeps: a grid of runs, each saved as it finishes, so that running the sweep again resumes it."""

import contextlib
import json
from pathlib import Path
from typing import Any

from pacviz.certificate.as_json import Report
from pacviz.common.errors import InputError
from pacviz.common.files import read_json
from pacviz.common.log import log
from pacviz.common.writing import write_whole, writing_to
from pacviz.experiments.recipes import TRAINER
from pacviz.runs.importer.results import earlier_sweep_keys, trainer_of, upgrade_report
from pacviz.runs.startup import open_workspace
from pacviz.runs.sweeps import runners, tables
from pacviz.runs.sweeps.grid import Cell, read_grid
from pacviz.stages.progress import Listener, Progress

_TABLES = ("results.csv", "summary.csv", "claims.csv", "failed.txt")
_MARKER = ".pacviz-sweep"  # the path of the sweep file that the tables are for, and then the key of each of its runs


def _write(path: Path, text: str) -> None:
    advice = "Close it if a spreadsheet has it open, or choose another folder with --out. Finished runs are kept."
    with writing_to(path, advice):
        write_whole(path, text.encode())


def _saved_report(cell: Cell, folder: Path) -> Report | None:
    """None if the run has not finished, or its report is too damaged to tabulate, or is of a misread problem."""
    for key in (cell.key, *earlier_sweep_keys(cell.experiment, cell.settings, cell.rows)):
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            report = read_json(folder / "runs" / f"{key}.json")
            tables.claim_rows(cell, report, [])
            if tables.bound_rows(cell, report, []) and upgrade_report(report) == report:
                return report
    return None


def _mix_trainers(reports: dict[str, Report]) -> bool:
    return len(set(map(trainer_of, reports.values())) - {None}) > 1


def _may_replace_tables(folder: Path, file: Path, cells: list[Cell]) -> bool:
    """Whether this sweep file wrote a folder's tables, or else has every run that is in them."""
    try:
        written_by, *keys = (folder / _MARKER).read_text(encoding="utf-8").splitlines()
    except (OSError, ValueError):  # earlier releases left no marker, so any sweep may go on in their folders
        return any(folder.glob("runs/cell-*.json"))
    return written_by == file.resolve().as_uri() or {cell.key for cell in cells}.issuperset(keys)


def _take_folder(folder: Path, file: Path, cells: list[Cell], overwrite: bool) -> None:
    tables_there = [folder / name for name in _TABLES if (folder / name).is_file()]
    taken = [path for path in tables_there if path.stat().st_size]
    if taken and not overwrite and not _may_replace_tables(folder, file, cells):
        raise InputError(
            f"{taken[0]} exists, and {file.name} is not known to have written it. "
            "Choose another folder with --out, or replace it with --overwrite."
        )
    _write(folder / _MARKER, "\n".join([file.resolve().as_uri(), *(cell.key for cell in cells)]))


def run_sweep(
    file: Path, folder: Path, scheduler: str | None, device: str, listener: Listener, overwrite: bool = False
) -> dict[str, Any]:
    """Do the runs of a sweep file that `folder` lacks, write its tables there, and return what `--json` prints."""
    cells = read_grid(file)
    workspace = open_workspace()
    reports = {cell.key: report for cell in cells if (report := _saved_report(cell, folder))}
    _take_folder(folder, file, cells, overwrite)
    if _mix_trainers(reports):
        log.warning("Note: Runs of an earlier trainer are done again, so that the tables do not mix trainers.")
        reports = {key: report for key, report in reports.items() if trainer_of(report) in (TRAINER, None)}
    to_do = [cell for cell in cells if cell.key not in reports]
    listener(Progress(stage="Runs", done=len(reports), total=len(cells)))
    if scheduler and to_do:
        results = runners.on_cluster(to_do, workspace, device, scheduler)
    else:
        results = ((cell, runners.run_cell(cell, workspace, device, listener)) for cell in to_do)
    failed = []
    for cell, result in results:
        if isinstance(result, str):
            failed.append(f"{json.dumps(cell.choices)}: {result}")
        else:
            reports[cell.key] = result
            _write(folder / "runs" / f"{cell.key}.json", json.dumps(result))
        listener(Progress(stage="Runs", done=len(reports) + len(failed), total=len(cells)))
    if _mix_trainers(reports):  # the next pass does the earlier runs again
        return run_sweep(file, folder, scheduler, device, listener, overwrite)

    entries = dict.fromkeys(name for cell in cells for name in cell.choices)
    columns = [name for name in entries if name != "seed"]  # the summary averages over seeds
    finished = [(cell, reports[cell.key]) for cell in cells if cell.key in reports]
    rows = [row for cell, report in finished for row in tables.bound_rows(cell, report, columns)]
    claims = [row for cell, report in finished for row in tables.claim_rows(cell, report, columns)]
    summary = tables.summary_rows(rows, columns)
    texts = [*map(tables.as_csv, (rows, summary, claims)), "".join(f"{line}\n" for line in failed)]
    for name, text in zip(_TABLES, texts, strict=True):
        _write(folder / name, text)
    varying = [name for name in columns if name == "problem" or len({row[name] for row in rows}) > 1]
    return {"folder": str(folder), "finished": len(reports), "failed": failed, "varying": varying, "summary": summary}
